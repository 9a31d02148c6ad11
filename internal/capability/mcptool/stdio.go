package mcptool

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/effect"
)

func (p *process) Connect(context.Context) (mcp.Connection, error) { return p, nil }
func (p *process) SessionID() string                               { return "" }

func (p *process) Close() error {
	p.stop()
	return nil
}

func (p *process) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	select {
	case p.writing <- struct{}{}:
		defer func() { <-p.writing }()
	case <-ctx.Done():
		return ctx.Err()
	}
	t := &tap{} // only a call has anyone to tell
	if call, ok := message.(*jsonrpc.Request); ok && call.IsCall() {
		t = tapOf(ctx)
		if err := t.begin(); err != nil {
			return err
		}
		p.expect(ctx, call.ID, t)
	}
	_ = p.stdin.SetWriteDeadline(time.Now().Add(p.remote.Timeout)) // where pipes have none, the process is ended instead
	n, err := p.stdin.Write(append(line, '\n'))
	if err != nil {
		closeAll(p.stdin) // half a line must not run into the next
		if n == 0 {
			t.end(nil, failure(effect.NotTaken, codeLost, "%s no longer reads its input", p.remote.Name))
		}
	}
	return err
}

func (p *process) expect(ctx context.Context, id jsonrpc.ID, t *tap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiting[id] = t
	context.AfterFunc(ctx, func() { p.claim(id) })
}

func (p *process) claim(id jsonrpc.ID) *tap {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.waiting[id]
	delete(p.waiting, id)
	return t
}

func (p *process) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		line := p.env.scrub(p.lines.Text())
		message, err := jsonrpc.DecodeMessage([]byte(line))
		if err != nil && meantAsMessage(line) {
			return nil, p.abandon(failure(effect.Unknown, codeMalformed, "%s printed a message that is not well formed", p.remote.Name))
		}
		if err != nil {
			p.log(line) // many servers print a banner
			continue
		}
		if answer, ok := message.(*jsonrpc.Response); ok {
			if t := p.claim(answer.ID); t != nil {
				t.end(answer, nil)
			}
		}
		return message, nil
	}
	how := "closed its output"
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, p.abandon(failure(effect.Unknown, codeTooLarge, "%s printed a line of more than 10 MiB", p.remote.Name))
	} else if p.exits() {
		how = "ended with " + p.cmd.ProcessState.String()
	}
	return nil, p.abandon(failure(effect.Unknown, codeLost, "%s %s before it answered", p.remote.Name, how))
}

// meantAsMessage tells a broken message from a banner, or from a line of a log in JSON.
func meantAsMessage(line string) bool {
	if strings.Contains(line, `"jsonrpc"`) {
		return true
	}
	object := gjson.Parse(line)
	return object.IsObject() && (!gjson.Valid(line) || object.Get("id").Exists() && (object.Get("result").Exists() || object.Get("error").Exists()))
}

// abandon ends every call under way, since it cannot be told which one the fault belongs to.
func (p *process) abandon(why *effect.Result) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, t := range p.waiting {
		t.end(nil, why)
	}
	clear(p.waiting)
	return io.EOF
}
