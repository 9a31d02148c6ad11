package command

import (
	"bufio"
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/surface/api"
	"github.com/tarski/tarski/internal/surface/client"
)

func blobsCommand(e *env) *cobra.Command {
	put := &cobra.Command{
		Use: "put FILE|-", Short: "Store a file's bytes, and print their ref", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error { return e.putBlob(cmd.Context(), args[0]) },
	}
	var output string
	get := &cobra.Command{
		Use: "get REF", Short: "Write a blob's bytes, verified", Args: takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			ref, err := blob.ParseRef(args[0])
			switch {
			case err != nil:
				return err
			case output != "" && output != "-":
				return e.saveBlob(cmd.Context(), ref, output)
			case isTerminal(e.Stdout):
				return usage(cmd, "a blob may hold bytes that a terminal would act on").WithHint("name a file with -o, or use a pipe")
			}
			_, err = e.getBlob(cmd.Context(), ref, e.Stdout)
			return err
		},
	}
	get.Flags().StringVarP(&output, "output", "o", "", "the `file` to write, in place of standard output; it appears whole or not at all")
	return group("blobs", "Store, fetch and delete large bytes by their hash", put, get, blobDeleteCommand(e))
}

func (e *env) putBlob(ctx context.Context, name string) error {
	input := e.Stdin
	if name != "-" {
		f, err := os.Open(name)
		if err != nil {
			return fileError("file.unreadable", name, err)
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Size() > blob.MaxSize {
			return blob.TooLarge().At(diag.Pos{File: name})
		}
		input = f
	}
	// The store is not locked until something comes: it may come from another command on that store.
	content := bufio.NewReader(input)
	if _, err := content.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return fileError("file.unreadable", name, err)
	}
	var stored api.Blob
	ctx, shown := e.begin(ctx, job{doing: "storing", bytes: true, total: sizeOf(input)})
	sent := &watched{from: io.TeeReader(content, shown)}
	err := e.api.Upload(ctx, client.Path("blobs"), nil, sent, &stored)
	if shown.stop(); err != nil {
		if cause := sent.failure(); cause != nil {
			return fileError("file.unreadable", name, cause)
		}
		return err
	}
	return e.printResult(stored, "%s", stored.Ref)
}

// getBlob checks what arrives against the ref, so a download that ends early cannot pass for whole.
func (e *env) getBlob(ctx context.Context, ref blob.Ref, to io.Writer) (int64, error) {
	ctx, shown := e.begin(ctx, job{doing: "fetching", bytes: true})
	defer shown.stop()
	answer, err := e.api.Open(ctx, http.MethodGet, client.Path("blobs", ref.String()), nil, nil)
	if err != nil {
		return 0, err
	}
	content, sum := &watched{from: answer}, sha256.New()
	size, err := io.CopyBuffer(io.MultiWriter(to, sum, shown), content, make([]byte, 256<<10))
	_ = answer.Close() // the hash says whether all of it came
	switch {
	case err != nil && content.failure() == nil:
		return size, unwritable(err)
	case blob.Ref(sum.Sum(nil)) == ref:
		return size, nil
	}
	// An answer that has begun cannot say why it stops.
	if err := e.api.Get(ctx, client.Path("blobs", ref.String(), "check"), nil, new(api.Blob)); err != nil {
		return size, err
	}
	return size, diag.New("blob.incomplete", "the %d bytes that arrived are not %s", size, ref).WithClass(diag.Failed).
		WithHint("the stored blob is intact: get it again")
}

func (e *env) saveBlob(ctx context.Context, ref blob.Ref, name string) error {
	var size int64
	err := writeWhole(name, func(f io.Writer) (err error) {
		size, err = e.getBlob(ctx, ref, f)
		return err
	})
	if err != nil || !e.json {
		return err
	}
	return e.printJSON(api.Blob{Ref: ref.String(), Size: size})
}
