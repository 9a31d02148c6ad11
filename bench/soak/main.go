// Soak keeps one server under full load, and compares its last stretch with its first.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/tarski/tarski/bench/internal/command"
	"github.com/tarski/tarski/bench/internal/everything"
	"github.com/tarski/tarski/bench/internal/report"
	"github.com/tarski/tarski/bench/internal/suite"
	"github.com/tarski/tarski/cli"
)

const stretches = 10

type options struct {
	suite.Options
	callers int
	length  time.Duration
	retain  string
}

func main() {
	serveIfAsked()
	o := new(options)
	suite.Size(&o.callers, "callers", 64, "concurrent callers")
	flag.DurationVar(&o.length, "for", 10*time.Minute, "how long the load lasts")
	flag.StringVar(&o.retain, "retain", "", "delete finished lineages after this long, such as 5s; by default all are kept")
	suite.Main(&o.Options, o.run)
}

// sinkFile is in the app's folder, and tells the server's Go code where to post.
const sinkFile = "sink.url"

// serveIfAsked makes this program the server, when it is run as the app's tarski command.
func serveIfAsked() {
	if filepath.Base(os.Args[0]) != "tarski" {
		return
	}
	url, err := os.ReadFile(sinkFile)
	if err != nil {
		panic(err)
	}
	cli.Main(everything.NewCode(string(url)).Definitions()...)
	os.Exit(0)
}

func (o *options) run(ctx context.Context, out io.Writer) error {
	o.Rounds = 1
	return o.Run(ctx, []suite.Case{{Name: "soak", Run: o.soak}}, out)
}

func (o *options) soak(ctx context.Context, r *report.Report) (err error) {
	folder, err := os.MkdirTemp(o.Folder, "tarski-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	l := newLoad(o.length)
	defer l.provider.Close()
	if err := o.write(folder, l.provider.URL); err != nil {
		return err
	}
	server, err := command.Start(ctx, folder)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()
	token, err := os.ReadFile(filepath.Join(folder, ".tarski", "token"))
	if err != nil {
		return err
	}
	return l.run(ctx, server.URL, string(token), o.callers, func(ctx context.Context) error { return o.watch(ctx, r, l, server.PID, folder) })
}

func (o *options) write(folder, sinkURL string) error {
	var settings string
	if o.retain != "" {
		settings = fmt.Sprintf("\n[retention]\nfinished = %q\nlineages = [\"order:*\"]\n", o.retain)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return errors.Join(
		everything.Write(folder, sinkURL, sinkURL, settings),
		os.WriteFile(filepath.Join(folder, sinkFile), []byte(sinkURL), 0o600),
		os.Symlink(self, filepath.Join(folder, "tarski")))
}
