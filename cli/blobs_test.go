package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/tarski/tarski/cli"
)

// blobApp is the folder of an empty app.
type blobApp string

func newBlobApp(t *testing.T) blobApp {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tarski.toml"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return blobApp(dir)
}

func (a blobApp) run(ctx context.Context, in io.Reader, out, problems io.Writer, args ...string) int {
	return cli.Run(ctx, cli.Process{
		Args: append(args, "--app", string(a)), Stdin: in, Stdout: out, Stderr: problems, Getenv: func(string) string { return "" },
	})
}

// blobs runs a command that must end with the status, and say what is wanted on standard error.
func (a blobApp) blobs(t *testing.T, in io.Reader, status int, want string, args ...string) []byte {
	t.Helper()
	var out, problems bytes.Buffer
	if got := a.run(t.Context(), in, &out, &problems, append([]string{"blobs"}, args...)...); got != status || !strings.Contains(problems.String(), want) {
		t.Fatalf("%q: got status %d and %q, want %d and %q", args, got, &problems, status, want)
	}
	return out.Bytes()
}

func (a blobApp) withAndWithoutAServer(t *testing.T, test func(t *testing.T)) {
	t.Run("in process", test)
	said, out := io.Pipe()
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		a.run(ctx, nil, out, io.Discard, "serve", "--listen", "127.0.0.1:0")
		out.Close()
	}()
	if _, err := bufio.NewReader(said).ReadString('\n'); err != nil {
		t.Error("the server did not start")
	}
	t.Run("served", test)
	stop()
	_, _ = io.Copy(io.Discard, said)
}

func blobOf(size int) (content []byte, ref string) {
	content = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	copy(content, "\xef\xbb\xbf\r\n") // what a reader of text would change
	return content, fmt.Sprintf("sha256:%x", sha256.Sum256(content))
}

func TestBlobsGoInAndOutUnchanged(t *testing.T) {
	a := newBlobApp(t)
	a.withAndWithoutAServer(t, func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "copy")
		for _, size := range []int{0, 5, 256 << 10, 1<<20 + 1} {
			content, ref := blobOf(size)
			printed := a.blobs(t, bytes.NewReader(content), 0, "", "put", "-")
			a.blobs(t, nil, 0, "", "get", ref, "-o", file)
			again := a.blobs(t, nil, 0, "", "put", file, "--json")
			if string(printed) != ref+"\n" || string(again) != fmt.Sprintf("{\"ref\":%q,\"size\":%d}\n", ref, size) {
				t.Errorf("%d bytes: got %s and %s", size, printed, again)
			}
			if !bytes.Equal(a.blobs(t, nil, 0, "", "get", ref), content) {
				t.Errorf("%d bytes: the content differs", size)
			}
		}
		half, ref := blobOf(600_000)
		a.blobs(t, io.MultiReader(bytes.NewReader(half), iotest.ErrReader(io.ErrUnexpectedEOF)), 2, "file.unreadable", "put", "-")
		a.blobs(t, nil, 2, "blob.missing", "get", ref)
		a.blobs(t, nil, 2, "blob.ref.invalid", "get", "sha256:12")
		a.blobs(t, nil, 2, "file.unreadable", "put", t.TempDir())
	})
}

func TestADownloadThatMeetsDamageFailsAndLeavesNoFile(t *testing.T) {
	a := newBlobApp(t)
	content, ref := blobOf(1 << 20)
	a.blobs(t, bytes.NewReader(content), 0, "", "put", "-")
	db, err := sql.Open("sqlite", filepath.Join(string(a), ".tarski", "store.db"))
	if err == nil {
		_, err = db.Exec("UPDATE chunks SET data = x'00' WHERE rowid = 200")
		db.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	a.withAndWithoutAServer(t, func(t *testing.T) {
		if got := a.blobs(t, nil, 1, "store.corrupt", "get", ref); len(got) == 0 || !bytes.HasPrefix(content, got) {
			t.Errorf("the %d bytes before the damage are not the blob's start", len(got))
		}
		dir := t.TempDir()
		a.blobs(t, nil, 1, "store.corrupt", "get", ref, "-o", filepath.Join(dir, "copy"))
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			t.Errorf("it left %v", left)
		}
	})
}
