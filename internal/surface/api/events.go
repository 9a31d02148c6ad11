package api

import (
	"cmp"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
	"github.com/tarski/tarski/internal/value"
)

// The names of server-sent events.
const (
	// EventRecord has a Record.
	EventRecord = "record"
	// EventSnapshot has a Snapshot.
	EventSnapshot = "snapshot"
	// EventChange has a Change.
	EventChange = "change"
	// EventEnd has a Problem, and is the last.
	EventEnd = "end"
)

// LiveComment is the line that follows what was already on disk.
const LiveComment = ": live"

const (
	// heartbeat is well within the minute after which proxies commonly drop a silent connection.
	heartbeat = 15 * time.Second
	eventPart = 64 << 10
)

// Snapshot is all of a relation's rows, in place of any that came before.
type Snapshot struct {
	Head    uint64            `json:"head"`
	Columns []Column          `json:"columns"`
	Rows    []json.RawMessage `json:"rows"`
}

// Change is what one head did to a relation.
type Change struct {
	Head    uint64            `json:"head"`
	Removed []json.RawMessage `json:"removed"`
	Added   []json.RawMessage `json:"added"`
}

func eventRoutes() []route {
	return []route{{
		method: http.MethodGet, path: "/v1/lineages/{name}/events", query: []string{"relation", "after", "last_event_id"}, serve: serveEvents,
		summary: "Follow the records, or one relation's rows and changes, as server-sent events",
	}}
}

func serveEvents(c *call) error {
	q := node.FollowQuery{
		Lineage: c.r.PathValue("name"), Relation: c.query.Get("relation"), Heartbeat: heartbeat,
		// A client that reconnects by itself repeats its first URL, so the header comes first.
		After: cmp.Or(c.r.Header.Get("Last-Event-ID"), c.query.Get("last_event_id"), c.query.Get("after")),
	}
	if q.Relation == "" && c.query.Has("relation") {
		return diag.New(codeRequest, "relation is empty").WithHint("leave it out to follow the records")
	}
	s := eventStream{call: c, checked: time.Now()}
	for e, err := range c.node.Follow(c.ctx(), q) {
		if err == nil {
			err = s.checkToken()
		}
		if err != nil && !s.begun {
			return err
		}
		if !s.begun {
			s.open()
		}
		if err == nil {
			err = s.add(e)
		}
		if err != nil {
			s.end(err)
		}
		if s.over {
			break
		}
	}
	return nil
}

// eventStream writes events, and holds back less than one part.
type eventStream struct {
	*call
	pending           []byte
	begun, live, over bool
	// news is true if there has been an event since the last flush.
	news    bool
	checked time.Time
}

func (s *eventStream) open() {
	_ = http.NewResponseController(s.w).SetReadDeadline(time.Time{}) // only a socket has one
	s.w.Header().Set("Cache-Control", "no-store")
	s.w.Header().Set("X-Accel-Buffering", "no")
	s.begin(http.StatusOK, "text/event-stream")
	s.begun, s.over = true, s.r.Method == http.MethodHead
}

// checkToken keeps a stream from outliving its token.
func (s *eventStream) checkToken() error {
	if time.Since(s.checked) < time.Second {
		return nil
	}
	s.checked = time.Now()
	p, err := s.authenticate()
	if err == nil && p.Name != s.principal {
		return diag.New("auth.token.invalid", "the token is now another principal's").WithClass(diag.Unauthorized)
	}
	return err
}

func (s *eventStream) add(e node.Event) error {
	switch e.Kind {
	case node.QuietEvent:
		if !s.live {
			s.text(LiveComment, "\n\n")
		} else if !s.news {
			s.text(":\n\n")
		}
		s.live = true
		s.flush()
		return nil
	case node.RecordEvent:
		line, err := e.Encoded(recordLine)
		if err != nil {
			return err
		}
		s.text("event: ", EventRecord, "\nid: ", e.ID, "\ndata: ")
		s.shared(line)
		s.text("\n")
	case node.SnapshotEvent:
		columns, _ := json.Marshal(columnsOf(e.Columns)) // it has only strings
		s.text("event: ", EventSnapshot, "\nid: ", e.ID, "\ndata: ", `{"head":`, strconv.FormatUint(e.Head, 10), `,"columns":`, string(columns))
		s.rows("rows", e.Columns, e.Added)
		s.text("}\n\n")
	case node.ChangeEvent:
		s.text("event: ", EventChange, "\nid: ", e.ID, "\ndata: ", `{"head":`, strconv.FormatUint(e.Head, 10))
		s.rows("removed", e.Columns, e.Removed)
		s.rows("added", e.Columns, e.Added)
		s.text("}\n\n")
	}
	s.news = true
	return nil
}

func recordLine(e *record.Entry) ([]byte, error) { return Marshal(recordOf(*e)) }

// shared writes a long line without copying it.
func (s *eventStream) shared(line []byte) {
	if len(line) < eventPart {
		s.pending = append(s.pending, line...)
		return
	}
	s.send()
	s.over = s.over || !s.write(line)
}

func (s *eventStream) rows(member string, columns []value.Column, rows []value.Row) {
	s.text(`,"`, member, `":[`)
	names, comma := value.ColumnNames(columns), ""
	for _, row := range rows {
		s.text(comma)
		s.pending, comma = value.AppendObject(s.pending, names, row), ","
	}
	s.text("]")
}

func (s *eventStream) end(cause error) {
	line, _ := Marshal(problemOf(cause)) // it has only strings and numbers
	s.text("event: ", EventEnd, "\ndata: ", string(line), "\n")
	s.flush()
	s.over = true
}

func (s *eventStream) text(parts ...string) {
	for _, part := range parts {
		s.pending = append(s.pending, part...)
	}
	if len(s.pending) >= eventPart {
		s.send()
	}
}

func (s *eventStream) send() {
	s.over = s.over || !s.write(value.Portable(s.pending))
	if s.pending = s.pending[:0]; cap(s.pending) > 4*eventPart {
		s.pending = nil
	}
}

func (s *eventStream) flush() {
	s.send()
	s.news = false
	_ = http.NewResponseController(s.w).Flush() // a pipe needs none, and a broken socket fails the next write
}
