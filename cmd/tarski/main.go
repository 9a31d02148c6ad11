// Command tarski runs and operates Tarski apps.
package main

import "github.com/tarski/tarski/cli"

func main() { cli.Main() }
