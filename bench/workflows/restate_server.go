package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const restatePackage = "@restatedev/restate-server@1.8.1"

// restateConfig differs from the defaults in its one partition, which is fastest on a small machine,
// and in keeping to this host. Its log is synced as by default.
const restateConfig = `
default-num-partitions = 1
disable-telemetry = true
log-filter = "warn"
listen-mode = "tcp"
bind-ip = "127.0.0.1"
advertised-host = "127.0.0.1"
bind-address = %q

[admin]
bind-address = %q

[ingress]
bind-address = %q
`

// findRestate returns the server's program if it is in the cache, and in any case its folder there.
func findRestate() (program, folder string, err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", "", err
	}
	folder = filepath.Join(cache, "tarski-bench", filepath.Base(restatePackage))
	found, _ := filepath.Glob(filepath.Join(folder, "node_modules/@restatedev/restate-server-*/bin/restate-server")) // none is the error
	if len(found) == 0 {
		return "", folder, fmt.Errorf("no Restate server in %s: the case restate installs it", folder)
	}
	return found[0], folder, nil
}

func installRestate(ctx context.Context) (string, error) {
	program, folder, err := findRestate()
	if err == nil || folder == "" {
		return program, err
	}
	install := exec.CommandContext(ctx, "npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", restatePackage)
	if out, err := install.CombinedOutput(); err != nil {
		return "", fmt.Errorf("installing %s: %w\n%s", restatePackage, err, out)
	}
	program, _, err = findRestate()
	return program, err
}

// restateServer is a throwaway Restate, which listens on loopback.
type restateServer struct {
	admin, ingress string

	folder  string
	process *os.Process
	exited  chan struct{}
	log     bytes.Buffer
}

func (s *restateServer) start(ctx context.Context, parent string) error {
	program, err := installRestate(ctx)
	if err != nil {
		return err
	}
	if s.folder, err = os.MkdirTemp(parent, "restate-"); err != nil {
		return err
	}
	addresses, err := freeAddresses(3)
	if err != nil {
		return err
	}
	s.admin, s.ingress = "http://"+addresses[1], "http://"+addresses[2]
	config := filepath.Join(s.folder, "restate.toml")
	if err := os.WriteFile(config, fmt.Appendf(nil, restateConfig, addresses[0], addresses[1], addresses[2]), 0o600); err != nil {
		return err
	}
	cmd := exec.Command(program, "--config-file", config, "--base-dir", s.folder, "--no-logo")
	// The environment would override the file.
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = s.folder, []string{}, &s.log, &s.log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.process, s.exited = cmd.Process, make(chan struct{})
	go func() {
		_ = cmd.Wait() // its log says more than its status
		close(s.exited)
	}()
	return nil
}

func freeAddresses(n int) (addresses []string, err error) {
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}

// await tries a request until the server has come up far enough to take it.
func (s *restateServer) await(ctx context.Context, try func() error) error {
	for {
		err := try()
		if err == nil {
			return nil
		}
		select {
		case <-s.exited:
			return fmt.Errorf("the Restate server exited:\n%s", &s.log)
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (s *restateServer) stop() error {
	if s.process != nil {
		_ = s.process.Kill() // it fails only if the server has gone
		<-s.exited
	}
	return os.RemoveAll(s.folder)
}
