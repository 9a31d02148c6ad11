package lineage

import (
	"crypto/sha256"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// Every field of the state is either held by a snapshot, or not: made again by loading, given by
// the node, or of use only during a command.
var snapshotFields = []struct {
	of        reflect.Type
	held, not string
}{
	{
		reflect.TypeFor[Lineage](),
		"name tenant detached position db keyed replaced seen marked effects identities waived covered backfill unmappable run inflow holds",
		"Trace program stored restore rested sequels taint backfillRows suspects proposed pending steered timers revealed watched now undo written touched logs changes appeared",
	},
	{reflect.TypeFor[position](), "head time latest order activated stamped outside runaway restoration everWaived", "class activating cause open active troubled parked"},
	{reflect.TypeFor[restoration](), "id from until pending heard foreseen", "unchecked"},
	{reflect.TypeFor[register](), "entries count", "slots indexed"},
	{reflect.TypeFor[fact](), "relation row", ""},
	{reflect.TypeFor[holds](), "current", "wide chain lapsing raised"},
	{reflect.TypeFor[hold](), "id code detail scope", "invariant violation derivations effects"},
	{reflect.TypeFor[unmappable](), "count first hold", ""},
	{reflect.TypeFor[identity](), "sent", "id binding derived generations settled stale"},
	{reflect.TypeFor[Effect](), "id terms row request status asked head causedBy trail depth generation time since order due repeats", "identity partition touched"},
	{reflect.TypeFor[trail](), "last gaps", ""},
	{reflect.TypeFor[asked](), "input actor receipt settled", ""},
	{reflect.TypeFor[Run](), "Workflow Parent Started Cancelled Finished Failure Stall Stalled Commands Signals", "Driven"},
	{reflect.TypeFor[Event](), "Head Time Data", ""},
	{reflect.TypeFor[Command](), "Name Tool Effect", ""},
}

// heldInFormat has a digest of the held fields for each format.
var heldInFormat = map[int]string{1: "807d3d6d", 2: "ce8e2cc5", 3: "6763e8dd"}

func TestEveryFieldIsKnownToBeInASnapshotOrNot(t *testing.T) {
	digest := sha256.New()
	for _, fields := range snapshotFields {
		decided := strings.Fields(fields.held + " " + fields.not)
		for field := range fields.of.Fields() {
			if !slices.Contains(decided, field.Name) {
				t.Errorf("%s.%s is new: if records fill it, carry it in snapshot.go; then list it here", fields.of.Name(), field.Name)
			}
		}
		for _, name := range decided {
			if _, exists := fields.of.FieldByName(name); !exists {
				t.Errorf("%s has no field %s", fields.of.Name(), name)
			}
		}
		fmt.Fprintln(digest, fields.held)
	}
	if got := fmt.Sprintf("%.4x", digest.Sum(nil)); got != heldInFormat[SnapshotFormat] {
		t.Errorf("a snapshot holds other fields than format %d did: raise SnapshotFormat, and add %q for it here", SnapshotFormat, got)
	}
}
