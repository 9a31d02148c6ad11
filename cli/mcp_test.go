package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/cli"
)

func TestWhatAToolPrintsStaysOutOfTheProtocol(t *testing.T) {
	folder := t.TempDir()
	stdout, err := os.Create(filepath.Join(folder, "stdout"))
	must(t, err)
	defer stdout.Close()
	must(t, os.WriteFile(filepath.Join(folder, "tarski.toml"), nil, 0o600))
	defer func(own *os.File) { os.Stdout = own }(os.Stdout)
	os.Stdout = stdout
	chatty := tarski.NewTool("chatty", func(context.Context, struct{}) (int, error) { return fmt.Println("from a tool") }, tarski.Declaration{})
	var stderr strings.Builder
	status := cli.Run(t.Context(), cli.Process{
		Args: []string{"mcp", "--app", folder}, Stdin: strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"chatty"}}`),
		Stdout: stdout, Stderr: &stderr, Getenv: noEnvironment, Register: []tarski.Definition{chatty},
	})
	written, _ := os.ReadFile(stdout.Name())
	if got := string(written); status != 0 || strings.Count(got, "\n") != 1 || !strings.Contains(got, `"structuredContent":{"output":12}`) {
		t.Errorf("status %d, output %q, errors %q", status, got, &stderr)
	}
}
