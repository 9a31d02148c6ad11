package tarski_test

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarski/tarski"
	"github.com/tarski/tarski/internal/app/apptest"
)

func TestASecretIsResolvedInsideAToolAndNeverLeavesIt(t *testing.T) {
	const value = "sk_live_0123456789"
	t.Setenv("VENDOR_KEY", value)
	t.Setenv("OTHER_KEY", value)
	type login struct {
		Key  tarski.Secret `json:"key"`
		Note string        `json:"note" tarski:"secret"`
		Fail bool          `json:"fail"`
	}
	key, seen := tarski.SecretRef("VENDOR_KEY"), make(chan string, 3)
	echo := tarski.NewTool("echo", func(ctx context.Context, in login) (string, error) {
		v, err := in.Key.Value(ctx)
		if seen <- v; err == nil && in.Fail {
			err = errors.New("rejected " + v)
		}
		return v + " " + base64.StdEncoding.EncodeToString([]byte(v)), err
	}, tarski.Declaration{})
	store := filepath.Join(t.TempDir(), "store.db")
	rt := open(t, tarski.Config{Store: store, Register: []tarski.Definition{echo, key}})

	out, err := echo.Call(t.Context(), rt, "main", "", login{Key: key})
	if err != nil || <-seen != value || strings.Contains(out, "sk_live") || strings.Contains(out, "c2tfbGl2ZV8") {
		t.Fatalf("got %q, %v", out, err)
	}
	if _, err = echo.Call(t.Context(), rt, "main", "", login{Key: key, Fail: true}); <-seen != value || !strings.Contains(err.Error(), "rejected") || strings.Contains(err.Error(), value) {
		t.Errorf("got %v", err)
	}
	if _, err = echo.InvokeTransient(t.Context(), rt, login{Key: tarski.SecretRef("OTHER_KEY")}); <-seen != "" || !strings.Contains(err.Error(), "secret.unregistered") {
		t.Errorf("a caller reached another variable: %v", err)
	}
	if _, err = echo.Call(t.Context(), rt, "main", "", login{Note: value}); tarski.ErrorCode(err) != "secret.literal" {
		t.Errorf("got %v", err)
	}
	for _, member := range []string{"key", "NOTE"} {
		if got := askAPI(t, rt, "/v1/tools/echo/call", `{"input":{"`+member+`":"`+value+`"}}`); !strings.Contains(got, "secret.literal") || strings.Contains(got, value) {
			t.Errorf("%s: got %s", member, got)
		}
	}
	if stored := storeBytes(t, store); bytes.Contains(stored, []byte(value)) || !bytes.Contains(stored, []byte("secret:VENDOR_KEY")) {
		t.Error("the store should have the reference, and not the value")
	}
}

func TestOnlyASensitiveValueNeedsAKey(t *testing.T) {
	t.Setenv("TARSKI_KEY", "")
	store := filepath.Join(t.TempDir(), "store.db")
	rt := open(t, tarski.Config{Store: store})
	_, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "quote", Payload: struct {
		Price  int
		Margin int `tarski:"internal"`
	}{100, 37}})
	if got := askAPI(t, rt, "/v1/lineages/main/log", ""); err != nil || !strings.Contains(got, `{"Price":100,"Margin":"[masked]"}`) {
		t.Fatalf("got %s, %v", got, err)
	}
	if _, err := os.Stat(store + ".key"); err == nil {
		t.Fatal("a key was made")
	}

	// With no usable key, a sensitive value is not stored at all.
	must(t, os.WriteFile(store+".key", []byte("short"), 0o600))
	pin := tarski.Observation{Kind: "pin", Payload: struct {
		PIN string `tarski:"sensitive"`
	}{"pin-9731"}}
	if _, err = rt.Append(t.Context(), "main", pin); tarski.ErrorCode(err) != "key.unusable" {
		t.Fatalf("got %v", err)
	}
	must(t, os.Remove(store+".key"))
	if appended, err := rt.Append(t.Context(), "main", pin); err != nil || appended.Head != 3 || bytes.Contains(storeBytes(t, store), []byte("pin-9731")) {
		t.Fatalf("got %+v, %v", appended, err)
	}
}

func TestAGoToolReadsRealValuesWhoeverCallsIt(t *testing.T) {
	var rt *tarski.Runtime
	check := tarski.NewTool("check", func(ctx context.Context, _ struct{}) (bool, error) {
		rows, err := rt.Facts(ctx, "main", "card")
		return len(rows) == 1 && rows[0]["number"] == "4111", err
	}, tarski.Declaration{Mode: tarski.Ambient})
	rt = open(t, tarski.Config{Register: []tarski.Definition{check}, App: apptest.Folder(t, map[string]string{
		"ontology/a.dh": "relation card(number: text)",
		"tarski.toml":   `mappers = [{ kind = "card", relation = "card", columns = { number = "n" }, internal = ["n"] }]`,
	})})
	_, err := rt.Append(t.Context(), "main", tarski.Observation{Kind: "card", Payload: map[string]string{"n": "4111"}})
	if got := askAPI(t, rt, "/v1/tools/check/call", "{}"); err != nil || !strings.Contains(got, "true") {
		t.Fatalf("got %s, %v", got, err)
	}
}
