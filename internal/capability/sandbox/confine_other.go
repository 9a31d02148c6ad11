//go:build !linux

package sandbox

import "os"

func executable() (string, error) { return os.Executable() }

// confine leaves memory to the watchdog.
func confine() error { return nil }
