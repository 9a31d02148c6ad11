package app

import (
	"github.com/tarski/tarski/internal/app/manifest"
	"github.com/tarski/tarski/internal/capability/sandbox"
	"github.com/tarski/tarski/internal/effect"
)

const scriptsFolder = "scripts"

func (l *loader) bindSandbox(entry *manifest.Key, intent *Intent) {
	intent.Binder = sandbox.Binding{Job: l.readJob(entry), Columns: intent.Columns}
	l.readPolicies(entry, sandbox.Queue, intent)
}

// evaluate has a tool give its script the caller's input as it is. With no input table, that is any JSON.
func (t *Tool) evaluate(job sandbox.Job, shape effect.Shape) {
	if t.Errors, t.OutputSchema = sandbox.Errors, nil; len(shape) == 0 {
		t.InputSchema = nil
	}
	t.Freeze = func(in effect.Input) (effect.Request, error) {
		if _, err := shape.Members(in.JSON); err != nil && len(shape) > 0 {
			return effect.Request{}, err
		}
		request, err := job.With(in.JSON)
		request.Tool = t.Name
		return request, err
	}
}

func (l *loader) readJob(entry *manifest.Key) sandbox.Job {
	source := l.readFile(entry.Need("script"), scriptsFolder+"/")
	if source.Name != "" {
		l.problems = append(l.problems, sandbox.Check(source)...)
	}
	steps, timeout := entry.Get("steps"), entry.Get("timeout")
	job := sandbox.Job{
		Script: source.Text, Steps: int64(steps.Count(sandbox.DefaultSteps)), TimeoutMS: max(timeout.Duration(sandbox.DefaultTimeout).Milliseconds(), 1),
	}
	if job.Steps > sandbox.MaxSteps {
		steps.Invalid("a script may take at most %d steps", sandbox.MaxSteps)
	}
	if job.TimeoutMS > sandbox.MaxTimeout.Milliseconds() {
		timeout.Invalid("a script may take at most %s", sandbox.MaxTimeout)
	}
	return job
}
