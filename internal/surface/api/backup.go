package api

import (
	"context"
	"io"
	"net/http"
	"os"
	"strconv"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/node"
)

// Restorer replaces a server's store with a backup, and its node with one on that.
type Restorer func(ctx context.Context, backup io.Reader) (node.Restored, error)

type restorerKey struct{}

// WithRestorer returns a context whose requests may restore. A node cannot replace itself.
func WithRestorer(ctx context.Context, restore Restorer) context.Context {
	return context.WithValue(ctx, restorerKey{}, restore)
}

// RestorePath takes a backup to restore.
const RestorePath = "/v1/restore"

func backupRoutes() []route {
	return []route{
		{method: http.MethodGet, path: "/v1/backup", summary: "Download a backup of the whole store, as a SQLite file", serve: getBackup},
		answering(http.MethodPost, RestorePath, "Replace the store with the backup in the body", restoreBackup),
		get(RestorePath, "Say whether a restore is pending, and count what it has parked and blocked", func(c *call) (node.Restoration, error) {
			return c.node.Restoration(c.ctx())
		}),
		post(RestorePath+"/end", "End a restore, so that new admissions go out again", func(c *call, in Why) (node.Restoration, error) {
			return c.node.EndRestore(c.ctx(), c.operator(in.Reason))
		}),
	}
}

func getBackup(c *call) error {
	draft, err := c.node.Backup(c.ctx())
	if err != nil {
		return err
	}
	defer draft.Discard()
	f, err := os.Open(draft.Path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Length", strconv.FormatInt(info.Size(), 10))
	c.w.Header().Set("Cache-Control", "no-store")
	c.begin(http.StatusOK, "application/vnd.sqlite3")
	for part := make([]byte, blobPart); ; {
		if n, err := f.Read(part); err != nil || !c.write(part[:n]) {
			return nil // the stated length tells of an answer that ends early
		}
	}
}

func restoreBackup(c *call) (node.Restored, error) {
	restore, can := c.ctx().Value(restorerKey{}).(Restorer)
	if !can {
		return node.Restored{}, diag.New("restore.unsupported", "only `tarski serve` can have its store replaced while it runs").WithClass(diag.Conflict).
			WithHint("stop this program, or let it finish, and then run `tarski restore FILE`")
	}
	return restore(c.ctx(), upload{c})
}
