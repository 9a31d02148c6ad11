package node

import (
	"context"
	"slices"
	"strings"

	"github.com/tarski/tarski/internal/app"
	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/classify"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/workflow"
)

// drive gives the lineage's workflow function what is new for it. Like rules it runs whether or
// not the node executes effects, but a node that only looks on, and lacks the code, leaves the run be.
func (t *turn) drive() {
	n, run := t.node, t.state.Run()
	if run == nil || t.state.Detached() || n.catalog.workflows[run.Workflow] == nil && !n.executing.Load() {
		return
	}
	if t.instance == nil {
		t.instance = workflow.New(n.catalog, t.state)
	}
	t.instance.Drive(n.now())
}

// rest lets a function's goroutine go, unless a step is about to answer.
func (h *handle) rest() {
	if h.instance != nil {
		h.awake.Store(len(h.running) > 0 || h.instance.Rest())
	}
}

// Start is a request to start a workflow.
type Start struct {
	Workflow string
	// Lineage names the run. Starting it again with the same workflow and input changes nothing.
	Lineage string
	// Input is JSON.
	Input []byte
	Actor string
	// Trusted marks input that is known to be well formed.
	Trusted bool
	// Class is what the caller knows of the input, beside what the workflow declares.
	Class classify.Class
}

func (n *Node) checkStart(ctx context.Context, s *Start) error {
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Start, Subject: s.Workflow, Lineage: s.Lineage}); err != nil {
		return err
	}
	s.Actor = actorOf(ctx, s.Actor)
	definition, err := n.catalog.Workflow(s.Workflow)
	if err == nil {
		err = lineage.CheckName(s.Lineage)
	}
	if err == nil {
		err = effect.CheckSize(s.Input)
	}
	if err == nil && !s.Trusted {
		s.Input, err = vet(s.Input, definition.CheckInput)
	}
	if err == nil {
		err = definition.Secrets.CheckSecrets(s.Input)
	}
	return err
}

func (n *Node) startRunHere(ctx context.Context, s Start) (view lineage.RunView, err error) {
	if err := n.checkStart(ctx, &s); err != nil {
		return view, err
	}
	return n.changeRun(ctx, s.Lineage, func(l *lineage.Lineage) error {
		return n.beginRun(l, s, nil)
	})
}

func (n *Node) runToEndHere(ctx context.Context, s Start) ([]byte, error) {
	if err := n.checkStart(ctx, &s); err != nil {
		return nil, err
	}
	return n.awaitRun(ctx, s.Lineage, false, func(l *lineage.Lineage) error {
		return n.beginRun(l, s, nil)
	})
}

func (n *Node) awaitRunHere(ctx context.Context, name, workflow string) ([]byte, error) {
	if err := authorise(ctx, access.Read, name); err != nil {
		return nil, err
	}
	if err := lineage.CheckName(name); err != nil {
		return nil, err
	}
	return n.awaitRun(ctx, name, true, func(l *lineage.Lineage) error {
		if run := l.Run(); run == nil || run.Workflow != workflow {
			return lineage.NoSuchRun(name)
		}
		return nil
	})
}

func (n *Node) awaitRun(ctx context.Context, name string, patient bool, first func(*lineage.Lineage) error) (output []byte, err error) {
	var ending error
	var class classify.Class
	err = n.await(ctx, name, func(t *turn) (string, error) { return "", first(t.state) }, func(h *handle) bool {
		run := h.state.Run()
		output, ending, class = run.Finished.Data, nil, h.state.Class()
		switch {
		case run.Failure != nil:
			ending = run.Failure
		case run.Finished.Head != 0:
			return true
		case h.state.Detached():
			ending = diag.New("workflow.detached", "%q is a fork or import, in which nothing runs", name).WithClass(diag.Conflict)
		case patient:
		case run.Stall != nil:
			ending = diag.New(run.Stall.Code, "the run %q has stalled: %s", name, run.Stall.Message).WithClass(diag.Conflict)
			diag.From(ending).Classified = class != classify.Public
		default:
			if step := h.state.StuckStep(); step != nil {
				ending = stuckAt(h, step.ID()).shownTo(ctx)
			}
		}
		return ending != nil
	})
	if err != nil {
		return nil, err
	}
	return answered(ctx, nil, class, output, ending)
}

func (n *Node) signalHere(ctx context.Context, name string, signal lineage.Observation, actor string) (result lineage.Appended, err error) {
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Resume, Subject: signal.Kind, Lineage: name}); err != nil {
		return result, err
	}
	if !app.CallableName.MatchString(signal.Kind) || len(signal.ID) > maxKeyLength {
		return result, diag.New("workflow.signal.invalid", "a signal's name is up to 128 letters, digits, _ . and -, and its id up to %d bytes", maxKeyLength)
	}
	if signal.Payload, err = vet(signal.Payload, nil); err != nil {
		return result, err
	}
	if n.signals != nil {
		signal.Fields = signal.Fields.With(n.signals(signal.Kind))
	}
	if err := signal.Fields.CheckSecrets(signal.Payload); err != nil {
		return result, err
	}
	_, err = n.changeRun(ctx, name, func(l *lineage.Lineage) (err error) {
		result, err = l.Signal(signal, actorOf(ctx, actor), n.now())
		return err
	})
	return result, err
}

func (n *Node) cancelRunHere(ctx context.Context, name string, by lineage.Operator) (lineage.RunView, error) {
	if err := n.authoriseJournaled(ctx, access.Need{Verb: access.Cancel, Lineage: name}); err != nil {
		return lineage.RunView{}, err
	}
	by.Actor = actorOf(ctx, by.Actor)
	return n.changeRun(ctx, name, func(l *lineage.Lineage) error { return l.CancelRun(by, n.now()) })
}

func (n *Node) changeRun(ctx context.Context, name string, change func(*lineage.Lineage) error) (view lineage.RunView, err error) {
	if err := lineage.CheckName(name); err != nil {
		return view, err
	}
	if err := n.enter(ctx); err != nil {
		return view, err
	}
	defer n.leave()
	err = n.write(name, func(t *turn) (err error) {
		t.caller = ctx
		// A deadline that passed while nothing ran comes before what arrives now.
		if t.state.Run() != nil {
			t.state.Wake(n.now())
			t.drive()
		}
		if err = change(t.state); err == nil {
			t.drive()
			view, err = t.state.RunView()
		}
		return err
	})
	return view, err
}

// RunInspection is a run with its steps.
type RunInspection struct {
	lineage.RunView
	Effects []lineage.EffectView `json:"effects"`
}

// Run shows one run.
func (n *Node) Run(ctx context.Context, name string) (inspection RunInspection, err error) {
	if err := n.enterToRead(ctx, name); err != nil {
		return inspection, err
	}
	defer n.leave()
	err = n.read(name, func(h *handle) (err error) {
		inspection.RunView, err = h.state.RunView()
		inspection.Effects = slices.AppendSeq([]lineage.EffectView{}, h.state.Effects(lineage.Filter{}, h.isRunning))
		return err
	})
	return inspection, err
}

// RunsQuery selects runs. An empty field selects all.
type RunsQuery struct {
	Workflow string
	// State is one of lineage.RunStates.
	State  string
	Cursor string
	Limit  int
	// Within, unless 0, ends the page after so many lineages, however few of them were selected.
	Within int
}

// RunsPage is runs in order of name.
type RunsPage struct {
	Runs []lineage.RunView `json:"runs"`
	// Cursor asks for the next page, and is empty after the last.
	Cursor     string       `json:"cursor"`
	Unreadable []Unreadable `json:"unreadable,omitempty"`
}

// Runs lists runs. A page may be short, and still have a cursor.
func (n *Node) Runs(ctx context.Context, q RunsQuery) (page RunsPage, err error) {
	if err := authorise(ctx, access.Read, ""); err != nil {
		return page, err
	}
	among := journal.Query{After: q.Cursor}
	switch i := slices.Index(lineage.RunStates, q.State); {
	case i < 0 && q.State != "":
		return page, diag.New("workflow.state.unknown", "%.40q is not one of the states %s", q.State, strings.Join(lineage.RunStates, ", "))
	case i == 0 || i == 1:
		among.Only = journal.Open
	}
	if err := n.enter(ctx); err != nil {
		return page, err
	}
	defer n.leave()
	page.Runs = []lineage.RunView{}
	search := searchOf(among.Only, q.Limit, q.Within)
	page.Unreadable, err = n.survey(ctx, "", among, func(name string) (bool, error) {
		if search.over(name) {
			page.Cursor = search.last
			return false, nil
		}
		err := n.read(name, func(h *handle) error {
			if v, err := h.state.RunView(); err == nil && (q.Workflow == "" || q.Workflow == v.Workflow) && (q.State == "" || q.State == v.State) {
				if page.Runs = append(page.Runs, v); len(page.Runs) == q.Limit {
					page.Cursor = name
				}
			}
			return nil
		})
		return page.Cursor == "", err
	})
	return page, err
}
