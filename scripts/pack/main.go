// Command pack makes an archive of each folder in STAGE, and their checksums, in DIST. It is for scripts/release:
// unlike tar and zip, it writes the same bytes on every system. It builds nothing.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: pack STAGE DIST UNIX-TIME")
	}
	seconds, err := strconv.ParseInt(os.Args[3], 10, 64)
	if err == nil {
		err = pack(os.DirFS(os.Args[1]), os.Args[2], time.Unix(seconds, 0).UTC())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func pack(stage fs.FS, dist string, at time.Time) error {
	folders, err := fs.ReadDir(stage, ".")
	if err != nil {
		return err
	}
	var sums []byte
	for _, folder := range folders {
		name, write := folder.Name()+".tar.gz", writeTar
		if strings.Contains(name, "_windows_") {
			name, write = folder.Name()+".zip", writeZip
		}
		files, err := read(stage, folder.Name())
		if err != nil {
			return err
		}
		var archive bytes.Buffer
		if err := write(&archive, files, at); err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dist, name), archive.Bytes(), 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archive.Bytes()), name)
	}
	return os.WriteFile(filepath.Join(dist, "SHA256SUMS"), sums, 0o644)
}

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
}

// read returns a folder's files in order of name, with modes that owe nothing to the umask.
func read(stage fs.FS, folder string) (files []file, err error) {
	err = fs.WalkDir(stage, folder, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f := file{name: name, mode: 0o644}
		if strings.TrimSuffix(name, ".exe") == folder+"/tarski" {
			f.mode = 0o755
		}
		f.content, err = fs.ReadFile(stage, name)
		files = append(files, f)
		return err
	})
	return files, err
}

func writeTar(to io.Writer, files []file, at time.Time) error {
	packed := gzip.NewWriter(to)
	archive := tar.NewWriter(packed)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: at}); err != nil {
			return err
		}
		if _, err := archive.Write(f.content); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), packed.Close())
}

func writeZip(to io.Writer, files []file, at time.Time) error {
	archive := zip.NewWriter(to)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: at}
		header.SetMode(f.mode)
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f.content)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
