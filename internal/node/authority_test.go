package node_test

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/app/access"
	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/lineage"
	"github.com/tarski/tarski/internal/node"
)

// Any surface gets its authorisation from this: no way into the node is without a check.
func TestEveryMethodRefusesAPrincipalThatHasNothing(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	ctx := node.As(t.Context(), &access.Principal{Name: "nobody"})
	refused := func(name string, err error) {
		if err == nil || diag.From(err).Class != diag.Forbidden {
			t.Errorf("%s: %v", name, err)
		}
	}
	for method, call := range reflect.ValueOf(w.Node).Methods() {
		takes := call.Type()
		// A webhook's sender proves itself, and is no principal.
		if takes.NumIn() == 0 || takes.In(0) != reflect.TypeFor[context.Context]() || method.Name == "Receive" {
			continue
		}
		args := []reflect.Value{reflect.ValueOf(ctx)}
		for i := 1; i < takes.NumIn(); i++ {
			args = append(args, reflect.Zero(takes.In(i)))
			if r, ok := reflect.TypeAssert[lineage.Resolution](args[i]); ok {
				r.Outcome = "failed"
				args[i] = reflect.ValueOf(r)
			}
		}
		results := call.Call(args)
		last := results[len(results)-1]
		if last.Kind() == reflect.Func {
			for _, second := range last.Seq2() {
				last = second
				break
			}
		}
		err, _ := reflect.TypeAssert[error](last)
		refused(method.Name, err)
	}
	_, err := w.Blobs().Put(ctx, strings.NewReader("x"))
	refused("Put", err)
	_, _, err = w.Blobs().Open(ctx, blob.Ref{})
	refused("Open", err)
}

func TestDenialsAreRecordedAtABoundedRateAndCounted(t *testing.T) {
	t.Parallel()
	w := startWorld(t, jobs{binding: post})
	deny := func(principal string) {
		_, err := w.CancelRun(node.As(t.Context(), &access.Principal{Name: principal}), strings.Repeat("x", 1<<20), lineage.Operator{})
		if diag.Code(err) != "effect.denied" {
			t.Fatal(err)
		}
	}
	for range node.DenialBurst + 50 {
		deny("noisy")
	}
	deny("other")
	w.pass(node.DenialInterval)
	deny("noisy")
	deny("noisy")
	w.restart()
	var denials []lineage.Denial
	for entry, err := range w.Log(t.Context(), lineage.Denials, 1) {
		w.must(err)
		var d lineage.Denial
		if w.must(json.Unmarshal(entry.Payload, &d)); len(entry.Payload) > 512 {
			t.Fatalf("a denial has %d bytes", len(entry.Payload))
		}
		denials = append(denials, d)
	}
	if len(denials) != node.DenialBurst+2 || denials[node.DenialBurst].Principal != "other" || denials[node.DenialBurst+1].Unrecorded != 50 {
		t.Errorf("%d denials, ending in %+v", len(denials), denials[len(denials)-2:])
	}
}
