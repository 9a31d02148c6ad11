package remotes_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/cli"
	"github.com/tarski/tarski/examples"
)

// gateway starts the example, in front of the reference server, as an agent's host would.
func gateway(t *testing.T) (dir string, agent *mcp.ClientSession) {
	dir = t.TempDir()
	must(t, examples.Write("mcp-gateway", dir))
	path := filepath.Join(dir, "tarski.toml")
	manifest, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, regexp.MustCompile(`"npx", "-y", "[^"]*"`).ReplaceAllLiteral(manifest, []byte(nodeCommand(t, "server-filesystem"))), 0o600))

	stdin, toGateway := io.Pipe()
	fromGateway, stdout := io.Pipe()
	ended := make(chan int)
	go func() {
		ended <- cli.Run(t.Context(), cli.Process{
			Args: []string{"mcp", "--app", dir, "--principal", "agent"}, Stdin: stdin, Stdout: stdout, Stderr: t.Output(), Getenv: func(string) string { return "" },
		})
	}()
	agent, err = mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(t.Context(), &mcp.IOTransport{Reader: fromGateway, Writer: toGateway}, nil)
	must(t, err)
	t.Cleanup(func() {
		agent.Close()
		<-ended
	})
	return dir, agent
}

func TestTheGatewayLetsAnAgentReadAndAskButNeitherWriteNorApprove(t *testing.T) {
	t.Parallel()
	dir, agent := gateway(t)
	call := func(tool, arguments string) (text string, failed bool) {
		result, err := agent.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: raw(arguments)})
		if err != nil {
			return err.Error(), true
		}
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}
	ask := func(path string) (request string) {
		text, _ := call("request_write", `{"path":"`+path+`","content":"ship it"}`)
		return gjson.Get(text, "head").Raw
	}
	becomes := func(request, status string) {
		t.Helper()
		until(t, "request "+request+" is "+status, func() bool {
			text, _ := call("writes", `{}`)
			return strings.HasPrefix(gjson.Get(text, `rows.#(request==`+request+`).status`).Str, status)
		})
	}

	var listed string
	until(t, "the server's tools are listed", func() bool {
		listed = ""
		for tool, err := range agent.Tools(t.Context(), nil) {
			must(t, err)
			listed += tool.Name + " "
		}
		return strings.Contains(listed, "files.")
	})
	same(t, listed, "files.list_directory files.read_text_file request_write writes ")
	text, _ := call("files.list_directory", `{"path":"."}`)
	same(t, text, "[DIR] drafts")

	becomes(ask("drafts/idea.txt"), "written")
	request := ask("plan.txt")
	const write = `{"path":"plan.txt","content":"mine"}`
	for tool, arguments := range map[string]string{
		"files.write_file": write, "mcp.invoke": `{"resource":"files","tool":"write_file","arguments":` + write + `}`,
		"files.move_file": `{"source":"drafts/idea.txt","destination":"plan.txt"}`, "files.read_text_file": `{"path":"../tarski.toml"}`,
	} {
		if text, failed := call(tool, arguments); !failed {
			t.Errorf("%s went through: %s", tool, text)
		}
	}
	becomes(request, "awaiting approval")
	_, err := os.Stat(filepath.Join(dir, "workspace", "plan.txt"))
	same(t, os.IsNotExist(err), true)

	status, _ := run(t, dir, `{"kind": "write.approved", "payload": {"request": `+request+`}}`, "append", "-")
	same(t, status, 0)
	becomes(request, "written")
	text, _ = call("files.read_text_file", `{"path":"plan.txt"}`)
	same(t, text, "ship it")
	_, proof := run(t, dir, "", "why", "intent.write("+request+", _, _)")
	contains(t, proof, "write.approved")

	request = ask("drafts/no/such/folder.txt")
	becomes(request, "unknown")
	becomes(ask("drafts/other.txt"), "written")
	_, parked := run(t, dir, "", "reconcile", "inspect", "--json")
	status, _ = run(t, dir, "", "reconcile", "resolve", gjson.Get(parked, "attempt_id").Str, "--outcome", "failed")
	same(t, status, 0)
	becomes(request, "failed")
}
