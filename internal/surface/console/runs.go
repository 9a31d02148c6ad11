package console

import (
	"cmp"
	"crypto/rand"
	"slices"

	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

type runsPage struct {
	node.RunsPage
	State  string
	States []string
}

func showRuns(v *visit) (_ any, err error) {
	const all = "all"
	page := runsPage{State: cmp.Or(v.Query("state"), lineage.RunStates[0]), States: append(slices.Clone(lineage.RunStates), all)}
	q := node.RunsQuery{State: page.State, Cursor: v.Query("cursor"), Limit: pageSize, Within: within}
	if q.State == all {
		q.State = ""
	}
	page.RunsPage, err = v.Node.Runs(v.ctx(), q)
	return page, err
}

type runPage struct {
	node.RunInspection
	// Earlier counts the steps that are left out.
	Earlier int
	// Once tells this showing of the signal form from others.
	Once string
}

func showRun(v *visit) (any, error) {
	const most = 200
	if err := lineage.CheckName(v.Query("lineage")); err != nil {
		return nil, err
	}
	run, err := v.Node.Run(v.ctx(), v.Query("lineage"))
	earlier := max(0, len(run.Effects)-most)
	run.Effects = run.Effects[earlier:]
	return runPage{run, earlier, rand.Text()}, err
}

func changeRun(v *visit) (string, error) {
	switch name := v.Query("lineage"); v.field("do") {
	case "signal":
		signal := lineage.Observation{Kind: v.field("name"), Payload: []byte(v.field("payload"))}
		// The id makes a form that is sent twice one signal.
		signal.ID = "console-" + digest(v.field("once"), signal.Kind, signal.Payload)
		_, err := v.Node.Signal(v.ctx(), name, signal, v.Principal.Name)
		return "The signal is recorded.", err
	case "cancel":
		by, err := v.accountable()
		if err == nil {
			_, err = v.Node.CancelRun(v.ctx(), name, by)
		}
		return "The run has been asked to stop.", err
	}
	return "", invalid("the form asks for nothing that can be done to a run")
}
