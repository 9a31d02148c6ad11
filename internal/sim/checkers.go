package sim

// The checkers, by the names that their violations carry.
const (
	durable    = "durability"
	recorded   = "recorded-first"
	once       = "no-repeat"
	truthful   = "no-guess"
	replayable = "replay"
	secret     = "secrecy"
	fenced     = "one-writer"
	limited    = "queue-limits"
	live       = "liveness"
)

// checkers each subscribe to what they judge by. None looks inside a node.
var checkers = []func(*world){
	checkDurability, checkRecordedFirst, checkNoRepeat, checkNoGuess, checkReplay, checkSecrecy, checkOneWriter, checkLimits, checkLiveness,
	countBranches,
}

// hooks are all that can be seen from outside.
type hooks struct {
	// What the disk is given.
	written hook[writing]
	landed  hook[landing]
	deleted hook[*log]
	// restored is told once a backup has taken the disk's place.
	restored hook[struct{}]
	// What the provider is sent.
	received hook[*request]
	// What clients and operators are told.
	acknowledged hook[acknowledgement]
	shown        hook[sight]
	told         hook[verdict]
	steered      hook[steering]
	// emitted is any bytes that leave a node, but for the provider.
	emitted hook[emission]
	// calmed is told when the faults stop, and ended once all that it told have returned.
	calmed, ended hook[struct{}]
}

type hook[T any] []func(T)

func (h *hook[T]) add(listener func(T)) { *h = append(*h, listener) }

func (h *hook[T]) tell(event T) {
	for _, listener := range *h {
		listener(event)
	}
}

type writing struct {
	by      *process
	lineage string
}

type acknowledgement struct {
	lineage, id string
	head        uint64
}

// sight is a lineage shown as of a head.
type sight struct {
	lineage string
	head    uint64
}

// verdict is the result that a caller was given.
type verdict struct {
	errand
	succeeded bool
}

// steering is a control that is in force; a concurrency of 0 is a pause. The zero value is none.
type steering struct {
	queue       string
	concurrency int
}

type emission struct {
	place string
	bytes []byte
}
