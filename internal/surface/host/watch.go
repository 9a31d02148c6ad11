package host

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"maps"
	"time"

	"github.com/tarski/tarski/internal/app"
)

// watchEvery is how often an app's folder is read. Reading it as a load would is right for every
// editor, link and disk, and an app is small.
const watchEvery = 200 * time.Millisecond

type reading struct {
	files app.Files
	err   error
}

func (r reading) same(other reading) bool {
	return fmt.Sprint(r.err) == fmt.Sprint(other.err) && maps.EqualFunc(r.files, other.files, bytes.Equal)
}

// Edits yields an app's files, or why they cannot be read, each time that they have changed and
// then stayed the same for a moment. It ends with ctx.
func Edits(ctx context.Context, dir string, from app.Files) iter.Seq2[app.Files, error] {
	return func(yield func(app.Files, error) bool) {
		told := reading{files: from}
		for last := told; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(watchEvery):
			}
			var now reading
			now.files, now.err = app.Read(dir)
			if now.same(last) && !now.same(told) {
				if told = now; !yield(now.files, now.err) {
					return
				}
			}
			last = now
		}
	}
}
