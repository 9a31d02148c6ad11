package examples_test

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const stripeKey = "sk_test_stand_in"

// stripe is POST /v1/refunds as documented: it takes a form, and saves each idempotency key's
// answer, a 500 too. It would refund a charge twice under two keys.
type stripe struct {
	books
	refunds []object
	saved   map[string]savedAnswer
	trouble
}

type trouble struct {
	// throttled answers 429 before the key is looked at. The others come after the refund is made.
	throttled, fails, hangsUp bool
	// meanwhile runs between a refund and its answer.
	meanwhile func(refund object)
}

type savedAnswer struct {
	form   string
	status int
	body   object
}

func stripeError(kind string) object { return object{"error": object{"type": kind}} }

func (s *stripe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.Lock()
	defer s.Unlock()
	cents, err := strconv.Atoi(r.PostFormValue("amount"))
	charge, key, form := r.PostFormValue("charge"), r.Header.Get("Idempotency-Key"), r.PostForm.Encode()
	saved, repeat := s.saved[key]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+stripeKey:
		answer(w, http.StatusUnauthorized, stripeError("invalid_request_error"))
	case s.throttled:
		answer(w, http.StatusTooManyRequests, stripeError("invalid_request_error"))
	case r.URL.Path != "/v1/refunds" || err != nil || cents <= 0 || !strings.HasPrefix(charge, "ch_") || len(key) > 255:
		answer(w, http.StatusBadRequest, stripeError("invalid_request_error"))
	case repeat && saved.form != form:
		answer(w, http.StatusBadRequest, stripeError("idempotency_error"))
	case repeat:
		w.Header().Set("Idempotent-Replayed", "true")
		answer(w, saved.status, saved.body)
	default:
		refund := object{
			"id": fmt.Sprint("re_", len(s.refunds)+1), "object": "refund", "amount": cents, "charge": charge, "currency": "usd",
			"metadata": object{"effect": r.PostFormValue("metadata[effect]")}, "status": "succeeded",
		}
		s.refunds = append(s.refunds, refund)
		s.note("%s %d", charge, cents)
		if saved = (savedAnswer{form, http.StatusOK, refund}); s.fails {
			saved.status, saved.body = http.StatusInternalServerError, stripeError("api_error")
		}
		if key != "" {
			s.saved[key] = saved
		}
		if s.meanwhile != nil {
			s.meanwhile(refund)
		}
		if s.hangsUp {
			panic(http.ErrAbortHandler)
		}
		answer(w, saved.status, saved.body)
	}
}

func (s *stripe) have(t trouble) { s.with(func() { s.trouble = t }) }
