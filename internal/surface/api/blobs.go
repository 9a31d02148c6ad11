package api

import (
	"bufio"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/tarski/tarski/internal/capability/blob"
	"github.com/tarski/tarski/internal/diag"
)

// blobPart is how much of a blob is written at a time.
const blobPart = 256 << 10

// Blob describes stored bytes.
type Blob struct {
	Ref  string `json:"ref"`
	Size int64  `json:"size"`
}

func blobRoutes() []route {
	return []route{
		answering(http.MethodPost, "/v1/blobs", "Store the body, whatever its bytes, as a blob", putBlob),
		{method: http.MethodGet, path: "/v1/blobs/{ref}", summary: "Download a blob's bytes", serve: getBlob},
		get("/v1/blobs/{ref}/check", "Verify a whole blob without sending it", checkBlob),
	}
}

func putBlob(c *call) (Blob, error) {
	if c.r.ContentLength > blob.MaxSize {
		return Blob{}, blob.TooLarge()
	}
	info, err := c.node.Blobs().Put(c.ctx(), upload{c})
	return Blob{Ref: info.Ref.String(), Size: info.Size}, err
}

// upload is a body that may take any time, so long as it keeps coming.
type upload struct{ *call }

func (u upload) Read(p []byte) (int, error) {
	_ = http.NewResponseController(u.w).SetReadDeadline(time.Now().Add(writeTimeout)) // only a socket has one
	n, err := u.r.Body.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = diag.New(codeRequest, "the body cannot be read: %w", err)
	}
	return n, err
}

func (c *call) openBlob() (Blob, io.Reader, error) {
	ref, err := blob.ParseRef(c.r.PathValue("ref"))
	if err != nil {
		return Blob{}, nil, err
	}
	content, size, err := c.node.Blobs().Open(c.ctx(), ref)
	return Blob{Ref: ref.String(), Size: size}, content, err
}

// getBlob states the length first, so that any client can tell an answer that ends early.
func getBlob(c *call) error {
	found, stored, err := c.openBlob()
	if err != nil {
		return err
	}
	content := bufio.NewReaderSize(stored, blobPart)
	part, err := content.Peek(blobPart)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	c.w.Header().Set("Content-Length", strconv.FormatInt(found.Size, 10))
	c.begin(http.StatusOK, "application/octet-stream")
	for c.write(part) && err == nil {
		_, _ = content.Discard(len(part)) // it is in the buffer
		part, err = content.Peek(blobPart)
	}
	return nil
}

func checkBlob(c *call) (Blob, error) {
	found, content, err := c.openBlob()
	if err == nil {
		_, err = io.Copy(io.Discard, content)
	}
	return found, err
}
