// Package e2e owns the tests of the built binary. They use it as a user does, through processes,
// signals, files and loopback sockets, and call none of its packages.
package e2e
