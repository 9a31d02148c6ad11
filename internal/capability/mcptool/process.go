package mcptool

import (
	"bufio"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/tarski/tarski/internal/capability/credential"
)

const (
	// grace is how long a process has to exit, first once its input is closed and then once it is asked to.
	grace = time.Second
	// At most logLines of what a process prints are logged in a minute, each cut to logWidth bytes.
	logLines = 50
	logWidth = 1 << 10
)

// environment is all that a command is given.
type environment struct {
	variables []string
	secrets   []*credential.Secret
	stamp     string
}

func (r *remote) environment() (environment, error) {
	env := environment{variables: []string{}} // nil would inherit ours
	for _, name := range r.Inherit {
		if text := r.client.Getenv(name); text != "" {
			env.variables = append(env.variables, name+"="+text)
		}
	}
	for name, text := range r.Env {
		env.variables = append(env.variables, name+"="+text)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Secrets)) {
		secret, err := r.client.secrets.Resolve(r.Secrets[name], "")
		if err != nil {
			return env, err
		}
		env.variables, env.secrets = append(env.variables, name+"="+secret.Header("")), append(env.secrets, secret)
		env.stamp += secret.Stamp()
	}
	return env, nil
}

func (e environment) scrub(text string) string {
	for _, secret := range e.secrets {
		text = secret.Scrub(text)
	}
	return text
}

// process is a running command. It is an mcp.Transport, and its own connection.
type process struct {
	remote *remote
	env    environment
	cmd    *exec.Cmd

	stdin, stdout *os.File
	lines         *bufio.Scanner
	exited        chan struct{}
	stop          func()
	// writing has room for one, so that waiting to write can be given up.
	writing chan struct{}

	mu      sync.Mutex
	waiting map[jsonrpc.ID]*tap
	// logged counts the lines since logStart.
	logged   int
	logStart time.Time
}

func (r *remote) start(env environment) (*process, error) {
	p := &process{remote: r, env: env, exited: make(chan struct{}), writing: make(chan struct{}, 1), waiting: map[jsonrpc.ID]*tap{}}
	p.cmd = exec.Command(r.Command[0], r.Command[1:]...) //nolint:gosec,noctx // the manifest names it, and halt ends it
	p.cmd.Dir, p.cmd.Env = r.client.Dir, env.variables
	isolate(p.cmd)

	// The pipes are ours and not exec's, which would close them at the exit, perhaps on an unread answer.
	theirIn, stdin, inErr := os.Pipe()
	stdout, theirOut, outErr := os.Pipe()
	stderr, theirErr, errErr := os.Pipe()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = theirIn, theirOut, theirErr
	err := errors.Join(inErr, outErr, errErr)
	if err == nil {
		err = p.cmd.Start()
	}
	if closeAll(theirIn, theirOut, theirErr); err != nil {
		closeAll(stdin, stdout, stderr)
		return nil, err
	}
	p.stdin, p.stdout, p.lines, p.stop = stdin, stdout, bufio.NewScanner(stdout), sync.OnceFunc(p.halt)
	p.lines.Buffer(nil, maxMessage)
	go p.logErrors(stderr)
	go func() {
		_ = p.cmd.Wait() // ProcessState has how it ended
		kill(p.cmd.Process)
		close(p.exited)
	}()
	return p, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close() // nothing is buffered
	}
}

// halt ends the process as the protocol asks, and with it every process that it started.
func (p *process) halt() {
	closeAll(p.stdin)
	for _, signal := range []func(*os.Process){terminate, kill} {
		if !p.exits() {
			signal(p.cmd.Process)
		}
	}
	<-p.exited
	closeAll(p.stdout)
}

func (p *process) exits() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

func (p *process) logErrors(stderr *os.File) {
	defer closeAll(stderr)
	lines := bufio.NewReaderSize(stderr, 64*logWidth)
	for first := true; ; {
		// Far more is scrubbed than is shown, so that the cut cannot leave half a secret.
		line, more, err := lines.ReadLine()
		if err != nil {
			return
		}
		if first {
			p.log(p.env.scrub(string(line)))
		}
		first = !more
	}
}

func (p *process) log(line string) {
	p.mu.Lock()
	if time.Since(p.logStart) > time.Minute {
		p.logStart, p.logged = time.Now(), 0
	}
	p.logged++
	logged := p.logged
	p.mu.Unlock()
	switch log := p.remote.client.Log; {
	case logged <= logLines:
		log.Info("an MCP server printed", "resource", p.remote.Name, "line", line[:min(len(line), logWidth)])
	case logged == logLines+1:
		log.Warn("an MCP server prints too much; the rest of this minute is dropped", "resource", p.remote.Name)
	}
}
