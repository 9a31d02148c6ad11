package lineage_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/capability/httpfetch"
	"github.com/tarski/tarski/internal/diag/diagtest"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/record"
)

var (
	epoch    = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	operator = lineage.Operator{Actor: "operator"}
	lost     = effect.Result{Outcome: effect.Unknown, Code: "http.timeout"}
	notTaken = effect.Result{Outcome: effect.NotTaken, Code: "http.connect"}
	rejected = effect.Result{Outcome: effect.Refused, Code: "http.credential.rejected", Rejected: "old"}
)

func openGates(_, _, _ string) effect.Gate { return effect.Gate{} }
func allRunning(string) bool               { return true }
func noneRunning(string) bool              { return false }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// rig is a lineage with a clock and a stored log.
type rig struct {
	*lineage.Lineage
	t     diagtest.T
	name  string
	now   time.Time
	log   bytes.Buffer
	calls map[string]effect.Call
	// programs has each that the log may activate, by digest.
	programs map[string]*lineage.Program
}

func newRig(t diagtest.T, s source) *rig { return namedRig(t, s.program(), "main") }

func namedRig(t diagtest.T, p *lineage.Program, name string) *rig {
	r := &rig{t: t, name: name, now: epoch, calls: map[string]effect.Call{}, programs: map[string]*lineage.Program{}}
	r.Lineage = lineage.New(p, name)
	r.ok(r.load(p))
	return r
}

func (r *rig) ok(err error) { r.t.Helper(); diagtest.Must(r.t, err) }

func (r *rig) same(got, want any) {
	r.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		r.t.Fatalf("\n got %v\nwant %v", got, want)
	}
}

func (r *rig) fails(err error, code string) { r.t.Helper(); diagtest.Fails(r.t, err, code) }

func (r *rig) stored() []byte {
	for _, written := range r.Written() {
		written.Encode(&r.log)
	}
	return r.log.Bytes()
}

func (r *rig) records() (records []*record.Record) {
	for rec, err := range record.Decode(r.stored(), 1) {
		records = append(records, must(rec, err))
	}
	return records
}

func (r *rig) kinds() (kinds []string) {
	for _, rec := range r.records() {
		kinds = append(kinds, rec.Kind)
	}
	return kinds
}

func (r *rig) load(p *lineage.Program) error {
	l := lineage.New(p, r.name)
	if err := l.Load(record.Decode(r.stored(), 1)); err != nil {
		return err
	}
	r.Lineage, r.programs[p.Digest] = l, p
	return nil
}

// deploy restarts under a program, which cuts short the attempts in flight.
func (r *rig) deploy(p *lineage.Program) {
	r.t.Helper()
	r.ok(r.load(p))
	r.Resume(noneRunning, r.now)
}

func (r *rig) restart()             { r.t.Helper(); r.deploy(r.Program()) }
func (r *rig) wait(d time.Duration) { r.now = r.now.Add(d) }

func (r *rig) try(observations ...lineage.Observation) ([]lineage.Appended, error) {
	if err := r.Program().Check(observations); err != nil {
		return nil, err
	}
	return r.Append(lineage.Batch{Observations: observations}, r.now)
}

func (r *rig) add(observations ...lineage.Observation) {
	r.t.Helper()
	r.ok(second(r.try(observations...)))
}

func second[T any](_ T, err error) error { return err }

func (r *rig) effects() []lineage.EffectView {
	return slices.Collect(r.Effects(lineage.Filter{}, allRunning))
}

func (r *rig) id(n int) string { return r.effects()[n].ID }

// expect checks every effect, each as "values state code", with "!" for a conflict.
func (r *rig) expect(want ...string) {
	r.t.Helper()
	brief := strings.NewReplacer(`{"order":`, "", `,"cents":`, "", `,"after":`, "+", `"`, "", "}", "")
	var got []string
	for _, e := range r.effects() {
		got = append(got, strings.TrimSpace(brief.Replace(string(e.Values))+" "+e.State+" "+e.Code)+map[bool]string{true: "!"}[e.Conflict])
	}
	r.same(strings.Join(got, ", "), strings.Join(want, ", "))
}

func (r *rig) facts(name string) (facts []string) {
	relation := must(r.Program().Relation(name))
	for row := range r.Facts(relation).Sorted(relation, nil) {
		facts = append(facts, row.Fact(""))
	}
	return facts
}

func (r *rig) holds() (codes []string) {
	for _, h := range r.Holds() {
		codes = append(codes, h.Code)
	}
	return codes
}

func (r *rig) waive(n int) {
	r.t.Helper()
	h := r.Holds()[n]
	r.ok(second(r.Waive(h.ID, h.Token, operator, r.now)))
}

func (r *rig) start(id string) bool {
	call, started := r.Start(id, 1, openGates, r.now)
	if started {
		r.calls[id] = call
	}
	return started
}

func (r *rig) finish(id string, result effect.Result) {
	r.Finish(id, r.calls[id].Attempt, result, r.now)
}

// answer is a response to the effect's last attempt.
func (r *rig) answer(id string, status int, body string, retryAfter ...string) effect.Result {
	return httpfetch.Answer(r.calls[id].Request, status, http.Header{"Retry-After": retryAfter}, []byte(body), r.now)
}

// begin waits for an effect's retry time, and starts it.
func (r *rig) begin(id string) {
	r.t.Helper()
	if at := r.Work(id).NotBefore; at.After(r.now) {
		r.now = at
	}
	r.same(r.start(id), true)
}

func (r *rig) attempt(id string, result effect.Result) {
	r.t.Helper()
	r.begin(id)
	r.finish(id, result)
}

func (r *rig) respond(id string, status int, body string, retryAfter ...string) {
	r.t.Helper()
	r.begin(id)
	r.finish(id, r.answer(id, status, body, retryAfter...))
}

func (r *rig) operate(action lineage.Action, id string) error {
	return second(r.Operate(action, id, operator, r.now))
}

func (r *rig) resolve(id string, verdict lineage.Verdict) (lineage.EffectView, error) {
	return r.Resolve(must(r.Effect(id, allRunning)).AttemptID, lineage.Resolution{Operator: operator, Outcome: verdict}, r.now)
}

// oneEffect returns a lineage with one queued effect, and its id.
func oneEffect(t diagtest.T, s source) (*rig, string) {
	r := newRig(t, s)
	r.add(ask("a", 1))
	return r, r.id(0)
}
