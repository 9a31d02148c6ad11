// Package e2e owns the tests of the built binary. They use it as a user does, through processes,
// signals, files and loopback sockets, but for the damage trials, which are too many to start a process for each.
package e2e
