package overlay

import (
	"context"
	"fmt"
	"go/version"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// release is the Go whose runtime has been read for all that it leaves to chance. Patches that apply to another may not be enough.
const release = "go1.26"

// deterministic returns the patches with which Go's runtime runs a synctest bubble the same way
// every time, given GOMAXPROCS=1 and no collection meanwhile. They move no line and
// declare nothing, since other packages know the runtime's declarations by their place.
func deterministic(goroot string) []Patch {
	in := func(name string) string { return filepath.Join(goroot, "src", "runtime", name) }
	// draw steps a generator, whose state is in a field that only the race detector has a use for.
	const draw = "b.timers.raceCtx = b.timers.raceCtx*1664525 + 1013904223 + uintptr(b.now); drawn := uint32(b.timers.raceCtx) >> 16;"
	return []Patch{
		// Every choice of order is drawn from the bubble's own history.
		{in("proc.go"), "if randomizeScheduler && next && randn(2) == 0 {", "if b := gp.bubble; b != nil {" + draw + "next = next && drawn&1 == 0 } else {"},
		{in("select.go"), "j := cheaprandn(uint32(norder + 1))", "j := cheaprandn(uint32(norder + 1)); if b := gp.bubble; b != nil {" + draw + "j = drawn % uint32(norder+1) }"},
		{in("time.go"), "t.rand = cheaprand()", "if b := getg().bubble; b != nil {" + draw + "t.rand = drawn }"},

		// A goroutine runs until it blocks or yields, however long that takes by the real clock.
		{in("proc.go"), "func retake(now int64) uint32 {", "func retake(now int64) uint32 { if gomaxprocs == 1 { return 0 }"},
		{in("proc.go"), "if preempted && sched.gcwaiting.Load() {", "if gp.bubble != nil { runqput(pp, gp, false) } else if preempted && sched.gcwaiting.Load() {"},

		// Time may pass while a goroutine waits for a mutex, and real time does not decide who gets it.
		{in("runtime2.go"), "\twaitReasonSynctestSelect:        true,", "\twaitReasonSynctestSelect: true, waitReasonSyncMutexLock: true, waitReasonSyncRWMutexLock: true, waitReasonSyncRWMutexRLock: true,"},
		{in("sema.go"), "func internal_sync_nanotime() int64 {\n\treturn nanotime()", "func internal_sync_nanotime() int64 {\n\treturn 1"},

		// Maps hash and iterate alike in every process.
		{in("rand.go"), "globalRand.state.Init(*seed)", "globalRand.state.Init([32]byte{})"},
		{in("rand.go"), "func rand() uint64 {", "func rand() uint64 { if getg().bubble != nil { return 0x9e3779b97f4a7c15 }"},
		// So does a context's map of its children, whose keys are addresses.
		{in("alg.go"), "\tt := tab.Type\n\tif t.Equal == nil {", "\tt := tab.Type; if t.Kind() == abi.Pointer { return h }\n\tif t.Equal == nil {"},
	}
}

// compileRuntime returns the linker's line for the patched runtime. Under -overlay, most of the standard
// library would be compiled again. From a GOROOT of links, made at root, the runtime looks the
// same to other packages, and the linker checks that it does.
func compileRuntime(ctx context.Context, root string) (string, error) {
	if version.Lang(runtime.Version()) != release {
		return "", fmt.Errorf("the patches are for %s, and this is %s", release, runtime.Version())
	}
	goroot, err := run(exec.CommandContext(ctx, "go", "env", "GOROOT"))
	if err != nil {
		return "", err
	}
	sources, err := apply(deterministic(goroot))
	if err == nil {
		err = mirror(goroot, root, sources)
	}
	if err != nil {
		return "", err
	}
	list := exec.CommandContext(ctx, filepath.Join(goroot, "bin", "go"), "list", "-export", "-race=false", "-f", archiveLine, "runtime")
	list.Env = append(os.Environ(), "GOROOT="+root, "GOTOOLCHAIN=local")
	return run(list)
}

// mirror makes to a link to from, or as much of a copy as it takes to give some files new text.
func mirror(from, to string, sources map[string]string) error {
	if source, patched := sources[from]; patched {
		return os.WriteFile(to, []byte(source), 0o600)
	}
	within := func(file string) bool { return strings.HasPrefix(file, from+string(filepath.Separator)) }
	if !slices.ContainsFunc(slices.Collect(maps.Keys(sources)), within) {
		return os.Symlink(from, to)
	}
	entries, err := os.ReadDir(from)
	if err == nil {
		err = os.Mkdir(to, 0o700)
	}
	for _, e := range entries {
		if err == nil {
			err = mirror(filepath.Join(from, e.Name()), filepath.Join(to, e.Name()), sources)
		}
	}
	return err
}
