package remotes_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

const serveCommand = "serve-stdio"

// serveStdio is a server that misbehaves as its tool's name says. It notes its start and each call in a file.
func serveStdio() {
	diary, _ := os.OpenFile("diary", os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	fmt.Fprint(diary, "start ")
	fmt.Println("a banner, where only messages belong")
	fmt.Println(`{"level":30,"msg":"and a line of a log"}`)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		m := gjson.Parse(lines.Text())
		if m.Get("method").Str == "server/discover" && os.Getenv("BRITTLE") != "" {
			os.Exit(1)
		}
		tool := m.Get("params.name").Str
		if tool == "" {
			if m.Get("id").Exists() {
				fmt.Println(handshake(m, "fine", "die", "hang", "garble", "stammer", "flood", "chatter", "spawn"))
			}
			continue
		}
		switch fmt.Fprint(diary, tool+" "); tool {
		case "die":
			os.Exit(3)
		case "hang":
			continue
		case "garble":
			fmt.Println(reply(m, `"result":{`))
		case "stammer":
			fmt.Println(`{"id":`)
		case "flood":
			fmt.Println(reply(m, huge))
		case "chatter":
			fmt.Fprint(os.Stderr, os.Getenv("KEY")+strings.Repeat("x", 1<<20)+strings.Repeat("\nmore", 1000))
		case "spawn":
			// The child keeps the test's socket open for as long as it lives.
			conn, _ := net.Dial("tcp", m.Get("params.arguments.address").Str)
			socket, _ := conn.(*net.TCPConn).File()
			child := exec.Command("/bin/sleep", "600")
			child.ExtraFiles = []*os.File{socket}
			if child.Start() != nil {
				os.Exit(1)
			}
		}
		fmt.Println(reply(m, fine))
	}
}

func stdio(t *testing.T, more string) *world {
	self, err := os.Executable()
	must(t, err)
	return open(t, "[resources.mcp.local]\ncommand = ['"+self+"', '"+serveCommand+"']\nretry.max_attempts = 1\n"+
		"env.GORACE = 'atexit_sleep_ms=0'\n"+more, "")
}

func (w *world) diary() string {
	diary, _ := os.ReadFile(filepath.Join(w.dir, "diary"))
	return strings.TrimSpace(string(diary))
}

// command runs the command line on the world's store, which it closes first.
func (w *world) command(args ...string) int {
	must(w.t, w.Close())
	status, _ := run(w.t, w.dir, "", args...)
	return status
}

func run(t *testing.T, dir, stdin string, args ...string) (int, string) {
	var out notes
	status := cli.Run(t.Context(), cli.Process{
		Args: append(args, "--app", dir), Stdin: strings.NewReader(stdin), Stdout: &out, Stderr: t.Output(), Getenv: func(string) string { return "" },
	})
	return status, out.String()
}

func TestACommandStartsOnDemandAndAgainAfterEachFault(t *testing.T) {
	t.Parallel()
	w := stdio(t, "")
	same(t, w.diary(), "")
	for tool, code := range map[string]string{"die": "mcp.connection.lost", "garble": "mcp.response.malformed", "stammer": "mcp.response.malformed", "flood": "mcp.response.too_large"} {
		same(t, w.call("local."+tool, "{}"), "reconcile_required "+code)
		same(t, w.call("local.fine", "{}"), fineOutput)
		same(t, strings.Count(w.diary(), tool), 1)
	}
	same(t, strings.Count(w.diary(), "start"), 5)
}

func TestACallThatHangsParksAndTheCommandGoesOn(t *testing.T) {
	t.Parallel()
	w := stdio(t, `timeout = "2s"`)
	same(t, w.call("local.hang", "{}"), "reconcile_required mcp.timeout")
	same(t, w.call("local.fine", "{}"), fineOutput)
	same(t, w.diary(), "start hang fine")
}

func TestACommandThatDiesOfTheNewerHandshakeGetsTheOlder(t *testing.T) {
	w := stdio(t, `env.BRITTLE = "yes"`)
	contains(t, w.call("local.fine", "{}"), "exhausted mcp.")
	same(t, w.call("local.fine", "{}"), fineOutput)
}

func TestACommandThatCannotStartIsNotTaken(t *testing.T) {
	w := open(t, `resources.mcp.absent = { command = ["./no-such-program"], retry.max_attempts = 1 }
resources.mcp.keyless = { command = ["./no-such-program"], secret_env.KEY = "UNSET_TOKEN" }`, "")
	same(t, w.call("absent.act", "{}"), "exhausted mcp.command.failed")
	same(t, w.call("keyless.act", "{}"), "blocked mcp.credential.unresolved")
}

func TestWhatACommandPrintsIsLoggedScrubbedAndBounded(t *testing.T) {
	w := stdio(t, `secret_env.KEY = "REMOTE_TOKEN"`)
	same(t, w.call("local.chatter", "{}"), fineOutput)
	until(t, "the rest is dropped", func() bool { return strings.Contains(w.logs.String(), "prints too much") })
	contains(t, w.logs.String(), "[redacted]xxx")
	if logged := w.logs.String(); strings.Contains(logged, secret) || len(logged) > 16<<10 {
		t.Errorf("%d bytes were logged: %.200s", len(logged), logged)
	}
}

func TestClosingEndsACommandAndItsChildren(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no process groups")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	w := stdio(t, "")
	same(t, w.call("local.spawn", `{"address":"`+listener.Addr().String()+`"}`), fineOutput)
	conn, err := listener.Accept()
	must(t, err)
	defer conn.Close()
	must(t, w.Close())
	_, err = io.ReadAll(conn) // it ends when no process has the socket
	must(t, err)
}

func TestCheckStartsNothingAndStoresNothing(t *testing.T) {
	dir := write(t, `resources.mcp.local.command = ["touch", "started"]`, "")
	status, _ := run(t, dir, "", "check")
	same(t, status, 0)
	entries, err := os.ReadDir(dir)
	must(t, err)
	same(t, len(entries), 2)
}

func TestMistakesInARemoteDoNotLoad(t *testing.T) {
	const local, rules = "[resources.mcp.local]\ncommand = [\"server\"]\n", "relation intent.act(n: int)\nrule intent.act(1)."
	bound := func(binding string) string { return "\n[capabilities.intents.\"intent.act\"]\n" + binding }
	invoke := bound("capability = \"mcp.invoke\"\nresource = \"local\"\ntool = \"act\"\n")
	for manifest, want := range map[string]string{
		"[resources.mcp.local]\ncommand = \"server --flag\"" + invoke:                                                            "no shell reads it",
		local + `base_url = "https://example.com"` + invoke:                                                                      "not both",
		local + `inherit_env = ["TARSKI_TOKEN"]` + invoke:                                                                        "mcp.env.secret",
		local + "secret_env.KEY = \"A\"\n[principals.a]\ntoken_ref = \"A\"\nallow = [\"read\"]" + invoke:                         "mcp.env.secret",
		local + "inherit_env = [\"A\"]\n[resources.http.a]\nbase_url = \"https://example.com\"\ncredential_ref = \"A\"" + invoke: "mcp.env.secret",
		local + `allowed_tools = ["other"]` + invoke:                                                                             "mcp.tool.denied",
		local + `tools.act.mode = "ambient"` + invoke:                                                                            "effect.mode.violation",
		local + `tools.act.mode = "ambient"` + bound("capability = \"tool.call\"\ntool = \"local.act\""):                         "effect.mode.violation",
		local + invoke + `arguments = { n = "$m" }`:                                                                              "tarski.toml:8",
		"[resources.a2a.peer]" + bound("capability = \"tool.call\"\ntool = \"peer\""):                                            "base_url",
		invoke: "binding.resource.unknown",
	} {
		_, err := tarski.Open(t.Context(), tarski.Config{App: write(t, manifest, rules)})
		contains(t, fmt.Sprint(err), want)
	}
}
