package chunk

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/journal"
)

const (
	// A pin lists the chunks of one transaction of an upload that is under way. Its key is pinPrefix,
	// the Unix time at which the upload began, a random name and a number, with slashes between.
	pinPrefix = "upload/"
	// abandoned is the age at which an upload is taken to have died with its process.
	abandoned = 7 * 24 * time.Hour
)

// pins are those of one upload.
type pins struct {
	store  journal.Store
	upload string
	keys   []string
}

// add stores chunks, pinned.
func (p *pins) add(ctx context.Context, chunks []journal.Chunk) error {
	if p.upload == "" {
		p.upload = fmt.Sprint(pinPrefix, time.Now().Unix(), "/", rand.Text(), "/")
	}
	pin := journal.Entry{Key: p.upload + strconv.Itoa(len(p.keys))}
	for _, c := range chunks {
		pin.Value = append(pin.Value, c.ID[:]...)
	}
	p.keys = append(p.keys, pin.Key)
	return p.store.PutChunks(ctx, chunks, pin)
}

// check fails if a collection has given the upload up.
func (p *pins) check(ctx context.Context) error {
	if p.keys == nil {
		return nil
	}
	first, err := p.store.Get(ctx, p.keys[0])
	if first == nil && err == nil {
		return journal.Unavailable("the upload took more than %d days, and was given up", abandoned/(24*time.Hour))
	}
	return err
}

func (p *pins) remove(ctx context.Context) {
	if p.keys != nil {
		_ = p.store.Remove(context.WithoutCancel(ctx), p.keys...) // or they go as abandoned
	}
}

// pinnedChunks returns the chunks of the uploads under way, and removes the pins of abandoned ones.
func pinnedChunks(ctx context.Context, store journal.Store, now time.Time) (map[journal.Hash]bool, error) {
	pinned, dead := map[journal.Hash]bool{}, pins{store: store}
	for pin, err := range journal.Entries(ctx, store, pinPrefix) {
		if err != nil {
			return nil, err
		}
		digits, _, _ := strings.Cut(pin.Key[len(pinPrefix):], "/")
		began, err := strconv.ParseInt(digits, 10, 64)
		if err != nil || len(pin.Value)%idSize != 0 {
			return nil, journal.Corrupt("%q is malformed", pin.Key)
		}
		if now.Sub(time.Unix(began, 0)) > abandoned {
			dead.keys = append(dead.keys, pin.Key)
			continue
		}
		for id := range slices.Chunk(pin.Value, idSize) {
			pinned[journal.Hash(id)] = true
		}
	}
	if dead.keys == nil {
		return pinned, nil
	}
	return pinned, store.Remove(ctx, dead.keys...)
}
