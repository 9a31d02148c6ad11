//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

const revision = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`

func toolCall(id int, name, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{%s,"name":%q,"arguments":%s}}`, id, revision, name, arguments)
}

// converse gives "tarski mcp" its whole input, and returns the answers by id. Each line of its output must be one.
func (a *app) converse(messages []string, flags ...string) map[string]fields {
	a.t.Helper()
	answers := map[string]fields{}
	for _, answer := range decodeLines(a.t, a.feed(strings.Join(messages, "\n"), append([]string{"mcp"}, flags...)...).exits(fine).stdout.String()) {
		answers[answer.at("id")] = answer
	}
	return answers
}

// toolError returns the object in a tool error's text.
func toolError(t *testing.T, answer fields) fields {
	t.Helper()
	if answer.at("result.isError") != "true" {
		t.Fatalf("no tool error: %v", answer)
	}
	content := answer["result"].(map[string]any)["content"].([]any)
	return decodeLines(t, fields(content[0].(map[string]any)).at("text"))[0]
}

// agent is a "tarski mcp" whose input stays open.
type agent struct {
	t   *testing.T
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func (a *app) agent(flags ...string) *agent {
	a.t.Helper()
	cmd := exec.CommandContext(a.t.Context(), binary, append([]string{"mcp"}, flags...)...)
	cmd.Dir, cmd.Env = a.dir, a.env
	in, err := cmd.StdinPipe()
	must(a.t, err)
	out, err := cmd.StdoutPipe()
	must(a.t, err)
	must(a.t, cmd.Start())
	hung := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
	a.t.Cleanup(func() { hung.Stop(); _ = cmd.Wait() })
	return &agent{a.t, cmd, in, bufio.NewReader(out)}
}

func (g *agent) send(message string) {
	g.t.Helper()
	_, err := io.WriteString(g.in, message+"\n")
	must(g.t, err)
}

func (g *agent) ask(message string) fields {
	g.t.Helper()
	g.send(message)
	return g.answer()
}

func (g *agent) answer() fields {
	g.t.Helper()
	line, err := g.out.ReadString('\n')
	must(g.t, err)
	return decodeLines(g.t, line)[0]
}

func (g *agent) leave() {
	g.t.Helper()
	must(g.t, g.in.Close())
	must(g.t, g.cmd.Wait())
}
