package command

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/journal/sqlite"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

// followPause is the wait before a server is tried again, or an unserved store is looked at.
const followPause = 200 * time.Millisecond

// errEnough, from a follower's each, ends the command with success.
var errEnough = errors.New("enough has been printed")

// follower prints a lineage's events, across dropped streams and restarts.
type follower struct {
	*env
	relation string
	// last is the id of the last event.
	last string
	each func(name string, data []byte) error
	// table returns where each puts its rows, or nil.
	table func() *table

	// met is true once a stream has opened, and lost while none will.
	met, lost bool
}

func (f *follower) run(ctx context.Context) error {
	for ctx.Err() == nil {
		seen := f.storeStamp()
		err := f.stream(ctx)
		switch {
		case ctx.Err() != nil || errors.Is(err, errEnough):
			return f.flush()
		case diag.Code(err) == node.CodeSlow:
			continue
		case err != nil && (!f.met || diag.From(err).Class != diag.Unavailable && diag.Code(err) != "store.locked"):
			return errors.Join(err, f.flush())
		case err != nil && !f.lost:
			f.lost = true
			f.remark("the stream has ended (%s), and will go on when it can", diag.Code(err))
		}
		// Holding an unserved store would keep out every command that could change it.
		if err := errors.Join(f.flush(), f.release()); err != nil {
			return err
		}
		for pause(ctx) && err == nil && !f.location().Shared() && f.storeStamp() == seen {
			continue
		}
	}
	return nil
}

func pause(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(followPause):
		return true
	}
}

// storeStamp changes when the store's files do, or a server takes them.
func (f *follower) storeStamp() string {
	path := f.location().StorePath()
	holder, _ := sqlite.Holder(path)
	stamp := []byte(holder.URL)
	for _, file := range []string{path, path + "-wal"} {
		if info, err := os.Stat(file); err == nil && info.Size() > 0 {
			stamp = fmt.Append(stamp, " ", info.Size(), " ", info.ModTime())
		}
	}
	return string(stamp)
}

// stream returns nil only if this process has the store, and all that is in it has been printed.
func (f *follower) stream(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	answer, err := f.api.Open(ctx, http.MethodGet, client.Path("lineages", f.oneLineage(), "events"), client.Query{"relation": f.relation, "last_event_id": f.last}, nil)
	if err != nil {
		cancel()
		return err
	}
	defer answer.Close()
	defer cancel() // first, since Close waits for a handler in this process
	f.met, f.lost = true, false
	lines := bufio.NewReaderSize(answer, 64<<10)
	var name, id string
	for live := false; ; {
		if live && lines.Buffered() == 0 {
			if err := f.flush(); err != nil {
				return err
			}
		}
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return diag.New("server.interrupted", "the stream was cut short: %w", err).WithClass(diag.Unavailable)
		}
		line = bytes.TrimRight(line, "\r\n")
		if live = live || string(line) == api.LiveComment; live && f.held != nil {
			return nil
		}
		// The server puts data last, and on one line.
		switch field, text, _ := bytes.Cut(line, []byte(": ")); string(field) {
		case "event":
			name = string(text)
		case "id":
			id = string(text)
		case "data":
			if err := f.handle(name, text); err != nil {
				return err
			}
			f.last = id
		}
	}
}

func (f *follower) handle(name string, data []byte) error {
	if name != api.EventEnd {
		return f.each(name, data)
	}
	var problem api.Problem
	if err := json.Unmarshal(data, &problem); err != nil {
		return err
	}
	return problem.Err()
}

func (f *follower) flush() error {
	if t := f.table(); t != nil && t.rows > 0 { // flushing an empty table would lose its header
		t.flush()
	}
	return f.out.Flush()
}
