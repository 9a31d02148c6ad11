package sim

// Fault is a kind of thing that goes wrong, or that an operator does.
type Fault int

// The faults.
const (
	Crash Fault = iota
	FailedCommit
	AmbiguousCommit
	SlowCommit
	FailedRead
	FullDisk
	ClockForward
	ClockBack
	Freeze
	CutOff
	LostLease
	RefusedConnection
	ResetConnection
	ServerError
	Throttled
	DroppedAnswer
	LateAnswer
	RejectedCredential
	Redeploy
	Rollback
	Restore
	Resolve
	Retry
	Cancel
	Unblock
	Pause
	Set
	Waive
	Delete
	faultKinds
)

func (f Fault) String() string {
	return [faultKinds]string{
		Crash: "crash", FailedCommit: "commit fails", AmbiguousCommit: "commit lands and reports failure", SlowCommit: "commit stalls",
		FailedRead: "read fails", FullDisk: "write meets a full disk", ClockForward: "clock jumps forward", ClockBack: "clock jumps back",
		Freeze: "node freezes", CutOff: "node is cut off from the store", LostLease: "live node loses its lease",
		RefusedConnection: "connection refused", ResetConnection: "connection reset after sending", ServerError: "provider answers 500",
		Throttled: "provider answers 429", DroppedAnswer: "answer dropped", LateAnswer: "answer late", RejectedCredential: "credential rejected",
		Redeploy: "redeploy", Rollback: "rollback", Restore: "restore", Resolve: "operator resolves", Retry: "operator retries", Cancel: "operator cancels",
		Unblock: "operator unblocks", Pause: "operator pauses", Set: "operator sets concurrency", Waive: "operator waives", Delete: "operator deletes",
	}[f]
}

// Tally counts what runs did.
type Tally struct {
	Runs   int
	Faults [faultKinds]int
	// Reached counts the rare branches, in the order of Branches.
	Reached [len(Branches)]int
	// Acknowledged observations, and the Lost among them.
	Acknowledged, Lost int
	// Unsafe writes that the provider carried out, and those that it was sent again.
	Unsafe, Repeated int
}

// Add counts other in.
func (t *Tally) Add(other Tally) {
	t.Runs += other.Runs
	for i, count := range other.Faults {
		t.Faults[i] += count
	}
	for i, count := range other.Reached {
		t.Reached[i] += count
	}
	t.Acknowledged, t.Lost = t.Acknowledged+other.Acknowledged, t.Lost+other.Lost
	t.Unsafe, t.Repeated = t.Unsafe+other.Unsafe, t.Repeated+other.Repeated
}

// Total is the count of all faults.
func (t *Tally) Total() (total int) {
	for _, count := range t.Faults {
		total += count
	}
	return total
}
