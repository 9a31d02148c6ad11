package httpfetch

import (
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarski/tarski/internal/diag"
	"github.com/tarski/tarski/internal/effect"
)

// The codes of a credential that cannot be used.
const (
	codeUnresolved = "http.credential.unresolved"
	codeRejected   = "http.credential.rejected"
)

// outcomes is what a provider promises about statuses.
type outcomes map[int]effect.Outcome

var classes = []string{string(effect.Done), string(effect.Refused), string(effect.NotTaken), string(effect.Unknown)}

// parseOutcomes lays a table over inherited entries.
func parseOutcomes(p *problems, inherited outcomes, table map[string]string) outcomes {
	merged := outcomes{}
	maps.Copy(merged, inherited)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		status, err := strconv.Atoi(key)
		switch class := table[key]; {
		case err != nil || len(key) != 3 || status < 300 || status > 499:
			p.add("outcomes."+key, "%q is not a status from 300 to 499", key).hint("a 2xx is always done, and a 5xx always unknown")
		case !slices.Contains(classes, class):
			p.keep("outcomes."+key, diag.New(p.code, "%q is not one of %s", class, strings.Join(classes, ", ")).Suggest(class, classes))
		default:
			merged[status] = effect.Outcome(class)
		}
	}
	return merged
}

// OutcomeOf returns the class of a status as the answer to a request. The zero request is a plain write.
func OutcomeOf(req effect.Request, status int) effect.Outcome {
	sent, _ := decodeRequest(req.Input)
	return classify(&sent, req.Safety, status, "").Outcome
}

// classify puts a status in its class. The stamp is that of the credential that was sent.
func classify(req *request, safety effect.Safety, status int, stamp string) effect.Result {
	promised := req.outcomes[status]
	if status/100 == 2 || promised == effect.Done {
		return effect.Result{Outcome: effect.Done}
	}
	result := effect.Result{
		Outcome: effect.Unknown,
		Code:    "http.status." + strconv.Itoa(status),
		Detail:  strings.TrimSpace(fmt.Sprintf("the provider answered %d %s", status, http.StatusText(status))),
	}
	switch {
	case promised != "":
		result.Outcome = promised
	case status == http.StatusUnauthorized:
		result.Outcome, result.Code, result.Rejected = effect.Refused, codeRejected, stamp
	case status == http.StatusRequestTimeout || status == http.StatusTooEarly || status == http.StatusTooManyRequests:
		result.Deferred = true
	case status == http.StatusConflict && req.key != "":
		result.Detail += "; an earlier request with this idempotency key may still be running"
	case status/100 == 4:
		result.Outcome = effect.Refused
	case status/100 == 3:
		result.Detail += "; redirects are not followed"
		if safety.Read {
			result.Outcome = effect.Refused
		}
	}
	return result
}

// retryAfter returns the longest wait that the headers ask for, or 0 if they make no sense.
func retryAfter(header http.Header, now time.Time) time.Duration {
	// Model providers give a finer wait beside the standard one. Junk reads as 0.
	wait, _ := time.ParseDuration(header.Get("Retry-After-Ms") + "ms")
	wait = max(wait, 0)
	for _, text := range header["Retry-After"] {
		if text = strings.TrimSpace(text); strings.Trim(text, "0123456789.") == "" {
			// Junk reads as 0, and too many digits as infinity.
			seconds, _ := strconv.ParseFloat(text, 64)
			if seconds >= float64(math.MaxInt64/time.Second) {
				return math.MaxInt64
			}
			wait = max(wait, time.Duration(math.Ceil(seconds*float64(time.Second))))
		} else if at, ok := parseDate(text); ok {
			wait = max(wait, at.Sub(now))
			// The date is on the provider's clock, which may be behind ours.
			if theirs, ok := parseDate(header.Get("Date")); ok {
				wait = max(wait, at.Sub(theirs))
			}
		}
	}
	return wait
}

func parseDate(text string) (time.Time, bool) {
	for _, layout := range []string{"Mon, _2 Jan 2006 15:04:05 MST", time.RFC850, time.ANSIC, time.RFC1123Z, time.RFC3339} {
		if at, err := time.ParseInLocation(layout, text, time.UTC); err == nil {
			return at, true
		}
	}
	return time.Time{}, false
}
