package api_test

import (
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"github.com/tarski/tarski/internal/surface/api"
)

func TestALengthThatIsOnlyClaimedTakesNoMemory(t *testing.T) {
	handler := api.Handler(openNode(t, notesApp), token)
	r := httptest.NewRequest("POST", observations, strings.NewReader("{"))
	r.Header.Set("Authorization", "Bearer "+token)
	r.Header.Set("Content-Type", "application/json")
	r.ContentLength = api.MaxObservationBytes
	w := httptest.NewRecorder()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	handler.ServeHTTP(w, r)
	runtime.ReadMemStats(&after)
	if took := after.TotalAlloc - before.TotalAlloc; took > api.MaxObservationBytes/8 || !strings.Contains(w.Body.String(), "observation.invalid") {
		t.Errorf("it took %d bytes to answer %s", took, w.Body)
	}
}
