package sandbox

import (
	"encoding/gob"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"syscall"
	"time"
)

const (
	// workerName, as a process's whole command line, makes it a worker.
	workerName = "tarski-sandbox"
	// greeting ends whatever other packages printed as they were initialised.
	greeting = workerName + " is ready\n"
	// outOfMemory is what the Go runtime says too.
	outOfMemory = "out of memory"
)

// A worker is this same executable, taken over before main, so any program that has the package can be one.
func init() {
	if len(os.Args) == 1 && os.Args[0] == workerName {
		fmt.Fprintln(os.Stderr, work())
		os.Exit(1)
	}
}

func work() error {
	// A signal to the whole process group asks the parent to wait for its attempts, and this is one.
	signal.Ignore(os.Interrupt, syscall.SIGTERM)
	runtime.GOMAXPROCS(2) // one for the script, and one for what watches it
	debug.SetMemoryLimit(maxMemory * 3 / 4)
	debug.SetMaxStack(maxMemory / 4)
	if err := confine(); err != nil {
		return err
	}
	jobs, answers := make(chan Job), gob.NewEncoder(os.Stdout)
	go receive(jobs)
	_, err := os.Stdout.WriteString(greeting)
	for err == nil {
		err = answers.Encode(watched(<-jobs))
	}
	return err
}

// receive reads even while a script runs: the pipe ends when the parent does, however it dies.
func receive(jobs chan<- Job) {
	for from := gob.NewDecoder(os.Stdin); ; {
		var j Job
		if from.Decode(&j) != nil {
			os.Exit(1)
		}
		jobs <- j
	}
}

// watched evaluates a job, and ends the process if that takes too much memory. Nothing less would
// stop a built-in function that is allocating.
func watched(j Job) answer {
	done := make(chan answer)
	go func() { done <- evaluate(j) }()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for {
		select {
		case a := <-done:
			a.Spent = checkMemory() > maxMemory/4
			return a
		case <-tick.C:
			checkMemory()
		}
	}
}

// checkMemory returns all that the process has mapped.
func checkMemory() uint64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"}}
	if metrics.Read(samples); samples[0].Value.Uint64() > maxMemory {
		fmt.Fprintln(os.Stderr, outOfMemory)
		os.Exit(1)
	}
	return samples[1].Value.Uint64()
}
