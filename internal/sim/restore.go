package sim

import (
	"context"
	"sync"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/history"
	"github.com/tarski/tarski/internal/journal"
	"github.com/tarski/tarski/internal/node"
	"github.com/tarski/tarski/internal/record"
)

type backup struct {
	*disk
	taken time.Time
}

// backUpOrRestore takes a backup, or the next time restores it, as the manual says to. The lost time
// has no deploy in it: a run that starts again under other code cannot know what its first life did.
func (w *world) backUpOrRestore() {
	switch {
	case w.restoring || !w.deployed():
	case w.backup == nil:
		w.note("a backup is taken")
		w.backup = &backup{w.disk.copy(), w.clock.wall()}
	case w.chance(0.5):
		w.inject(Restore)
		for _, m := range w.machines {
			m.process.kill()
		}
		must(history.MarkRestored(context.Background(), w.backup, w.backup.taken, w.backup.taken))
		w.disk, w.backup, w.restoring = w.backup.disk, nil, true
		w.on.restored.tell(struct{}{})
		w.client(0, w.endRestore)
	}
}

// endRestore has clients send again all that they had sent, and then says that whatever comes is new.
func (w *world) endRestore() {
	var senders sync.WaitGroup
	for _, again := range w.deliveries {
		senders.Go(again)
	}
	senders.Wait()
	err := w.insist(func(ctx context.Context, n *node.Node) error {
		_, err := n.EndRestore(ctx, operator)
		return err
	})
	if diag.Code(err) != "restore.not_pending" { // a try that reported failure has ended it
		w.expect(err)
	}
	w.note("the restore is ended")
	w.restoring = false
}

// copy returns a disk with the same contents, and no members.
func (d *disk) copy() *disk {
	ctx, twin := context.Background(), newDisk(d.w)
	for s, err := range journal.AllLineages(ctx, d, journal.Query{}) {
		must(err)
		var tip journal.Tip
		for f, err := range journal.Read(ctx, d, s) {
			must(err)
			must(twin.Append(ctx, []journal.Write{{Lineage: s.Name, Prev: tip, Frame: f, Status: s.Status}}))
			tip = f.Tip()
			for r, err := range record.Decode(f.Data, f.First) {
				must(err)
				twin.fold(twin.log(s.Name), r)
			}
		}
	}
	for name, l := range d.logs {
		if twin.log(name).deleted = l.deleted; l.deleted {
			must(twin.Delete(ctx, []journal.Deletion{{Tombstone: journal.Tombstone{Lineage: name, Actor: operator.Actor}}}))
		}
	}
	for id, e := range twin.effects {
		e.hidden = d.effects[id].hidden
	}
	keys, err := d.Keys(ctx, "")
	must(err)
	for _, key := range keys {
		value, err := d.Get(ctx, key)
		must(err)
		must(twin.Put(ctx, key, value))
	}
	twin.chunks = append(twin.chunks, d.chunks...)
	must(twin.PutChunks(ctx, d.chunks))
	return twin
}

// must is for the disk itself, which never fails.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
