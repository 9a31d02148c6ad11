package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/tarski/tarski/internal/diag"
)

// maxOpen bounds the requests that are being answered. Past it, the next waits to be read.
const maxOpen = 256

// maxAsks bounds how often a message is sent to servers that die before they answer it.
const maxAsks = 3

const codeInterrupted = "server.interrupted"

// Post sends one message to an Endpoint, and is called concurrently.
type Post func(ctx context.Context, header http.Header, message []byte) (*http.Response, error)

// relay is the stdio transport. An Endpoint has no sessions, so each line can go to whichever
// process has the store at that moment.
type relay struct {
	post  Post
	slots chan struct{}
	calls sync.WaitGroup

	mu  sync.Mutex
	out io.Writer
	// revision is what initialize settled on, for clients that do not name it in each request.
	revision string
	open     map[string]context.CancelFunc
}

// Relay answers the messages in each line of in. It takes no more once in or ctx has ended, and
// returns when those that it took are answered.
func Relay(ctx context.Context, in io.Reader, out io.Writer, post Post) error {
	r := &relay{post: post, out: out, slots: make(chan struct{}, maxOpen), open: map[string]context.CancelFunc{}}
	defer r.calls.Wait()
	lines, ended := make(chan []byte), make(chan error, 1)
	go func() { ended <- readLines(ctx, diag.Text(in), lines) }()
	for {
		select {
		case line := <-lines:
			r.take(context.WithoutCancel(ctx), line)
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		}
	}
}

// readLines keeps only enough of a long line to show that it is too long.
func readLines(ctx context.Context, in io.Reader, lines chan<- []byte) error {
	reader := bufio.NewReaderSize(in, 64<<10)
	for {
		var line []byte
		err := bufio.ErrBufferFull
		for errors.Is(err, bufio.ErrBufferFull) {
			var part []byte
			if part, err = reader.ReadSlice('\n'); len(line) <= maxMessage {
				line = append(line, part...)
			}
		}
		select {
		case lines <- line:
		case <-ctx.Done():
			return nil
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (r *relay) take(ctx context.Context, line []byte) {
	if len(line) > maxMessage {
		r.write(refusal(line, jsonrpc.CodeInvalidRequest, tooLarge()))
		return
	}
	if line = bytes.TrimSpace(line); len(line) == 0 {
		return
	}
	if number, err := checkMessage(line); err != nil {
		r.write(refusal(line, number, err))
		return
	}
	message := gjson.ParseBytes(line)
	switch id, method := message.Get("id"), message.Get("method").Str; {
	case method == "notifications/cancelled":
		r.cancel(message.Get("params.requestId").Raw)
	case method != "" && !id.Exists(), method == "" && (message.Get("result").Exists() || message.Get("error").Exists()):
		// A server with no sessions has no use for other notifications, and asks nothing.
	case method == "initialize":
		r.forward(ctx, r.header(message), line)
	default:
		r.start(ctx, id.Raw, r.header(message), line)
	}
}

func (r *relay) start(ctx context.Context, id string, header http.Header, line []byte) {
	r.slots <- struct{}{}
	ctx, cancel := context.WithCancel(ctx)
	r.mu.Lock()
	r.open[id] = cancel
	r.mu.Unlock()
	r.calls.Go(func() {
		defer cancel()
		r.forward(ctx, header, line)
		r.mu.Lock()
		delete(r.open, id)
		r.mu.Unlock()
		<-r.slots
	})
}

// cancel ends the wait for an answer. A call that has been admitted goes on.
func (r *relay) cancel(id string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if cancel := r.open[id]; cancel != nil {
		cancel()
	}
}

// header says what HTTP wants said of a message outside it.
func (r *relay) header(message gjson.Result) http.Header {
	header := http.Header{"Accept": {"application/json, text/event-stream"}, "Content-Type": {"application/json"}}
	revision := message.Get(`params._meta.io\.modelcontextprotocol/protocolVersion`)
	if !revision.Exists() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.revision != "" {
			header.Set("Mcp-Protocol-Version", r.revision)
		}
		return header
	}
	header.Set("Mcp-Protocol-Version", revision.Str)
	header.Set("Mcp-Method", message.Get("method").Str)
	name := message.Get("params.name").Str + message.Get("params.uri").Str
	header.Set("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString([]byte(name))+"?=")
	return header
}

func (r *relay) forward(ctx context.Context, header http.Header, line []byte) {
	header.Set(keyHeader, rand.Text())
	answers, err := r.exchange(ctx, header, line)
	lost := diag.Code(err) == codeInterrupted
	for asked := 1; diag.Code(err) == codeInterrupted && asked < maxAsks; asked++ {
		header.Set(againHeader, "true")
		answers, err = r.exchange(ctx, header, line)
	}
	switch {
	case ctx.Err() != nil:
		return
	case err != nil && lost && gjson.GetBytes(line, "method").Str == "tools/call":
		answers = [][]byte{unanswered(line, header.Get(keyHeader))}
	case err != nil:
		answers = [][]byte{refusal(line, jsonrpc.CodeInternalError, err)}
	}
	for _, answer := range answers {
		if gjson.GetBytes(line, "method").Str == "initialize" {
			r.mu.Lock()
			r.revision = gjson.GetBytes(answer, "result.protocolVersion").Str
			r.mu.Unlock()
		}
		r.write(answer)
	}
}

// unanswered tells the client of a call whose server went, with none to take over, how to ask for itself.
func unanswered(call []byte, key string) []byte {
	key = cmp.Or(gjson.GetBytes(call, "params.arguments."+keyMember).Str, key)
	f := failure{
		Code: codeInterrupted, Detail: "the server stopped before it answered, and the call may have been made", Pending: true, Key: key,
		Hint: fmt.Sprintf("Do not repeat this call as a new one: that could be a second effect. Later, send the same arguments, with idempotency_key %q if the tool takes one.", key),
	}
	result := map[string]any{"resultType": "complete", "isError": true, "content": text(marshal(f))}
	return marshal(object{"jsonrpc": marshal("2.0"), "id": []byte(cmp.Or(gjson.GetBytes(call, "id").Raw, "null")), "result": marshal(result)})
}

func (r *relay) exchange(ctx context.Context, header http.Header, line []byte) (answers [][]byte, err error) {
	response, err := r.post(ctx, header, line)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, diag.New(codeInterrupted, "the answer was cut short, and the call may have been made: %w", err)
	}
	// Only a subscription is answered as a stream, and with nothing to announce it ends at once.
	streamed := strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream")
	for line := range bytes.Lines(body) {
		if answer, isData := bytes.CutPrefix(bytes.TrimSpace(line), []byte("data: ")); isData || !streamed {
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

func (r *relay) write(message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, _ = r.out.Write(append(slices.Clip(message), '\n')) // a client that has gone also ends the input
}
