package chunk_test

import (
	"os"
	"os/exec"
	"testing"
	"testing/synctest"

	"github.com/tarski/tarski/internal/journal/memory"
)

// A user's tests may open a runtime inside a synctest bubble, and then outside it or in another.
func TestAProcessMayFirstUseChunksInsideABubble(t *testing.T) {
	if os.Getenv("FIRST_USE") == "" {
		fresh := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		fresh.Env = append(os.Environ(), "FIRST_USE=1")
		if output, err := fresh.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	use := func(t *testing.T) {
		store, content := memory.New(), noise(7, 9<<20) // enough for chunks of several blocks
		put(t, store, content)
		holds(t, store, content)
	}
	synctest.Test(t, use)
	use(t)
	synctest.Test(t, use)
}
