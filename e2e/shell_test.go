//go:build unix

package e2e

import (
	"net"
	"strings"
	"testing"
)

// standIn starts "tarski demo provider" on a free port, and returns it with its address.
func (a *app) standIn() (*process, string) {
	a.t.Helper()
	p := a.start("demo", "provider", "--listen", "127.0.0.1:0")
	return p, strings.TrimPrefix(strings.TrimSpace(p.await(loopbackURL)), "http://")
}

// closedAddress returns a loopback address that refuses connections. It is the near end of a
// connection, so no listener can be given its port until it is released.
func closedAddress(t *testing.T) (address string, release func()) {
	// A port that is bound first is this connection's alone. One that connecting picks may be shared with others.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", newProvider(t, accept).Listener.Addr().String())
	must(t, err)
	must(t, conn.(*net.TCPConn).SetLinger(0))
	release = func() { conn.Close() }
	t.Cleanup(release)
	return conn.LocalAddr().String(), release
}

// prelude has commands run as they are written, except that no fixed port is used: a new app is
// pointed at $PROVIDER, where the test has started the stand-in, and a server picks its own port.
const prelude = `
tarski() {
	case "$1 $2" in
	"demo provider") ;;
	"init "*)
		command tarski "$@"
		for manifest in tarski.toml */tarski.toml; do
			[ -f "$manifest" ] || continue
			text=$(sed "s/127.0.0.1:8788/$PROVIDER/" "./$manifest")
			printf '%s\n' "$text" > "./$manifest"
		done ;;
	"serve "*)
		mkfifo .ready
		env tarski "$@" --listen 127.0.0.1:0 > .ready &
		head -n 1 .ready
		kill $!
		wait $!
		rm .ready ;;
	*) command tarski "$@" ;;
	esac
}
`

// shell runs lines as a user would type them, and stops at the first that fails.
func (a *app) shell(provider, lines string) *process {
	a.t.Helper()
	return startProcess(a.t, a.dir, append(a.env, "PROVIDER="+provider), "", "sh", "-ec", "exec 2>&1"+prelude+lines)
}
