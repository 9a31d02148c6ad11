//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestFollowingWhatInitPrintsDeliversRefundsToAnotherProcess(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		flags  string
		paid   []string
		states []string
	}{
		{"", []string{"o-1", "o-2"}, []string{"succeeded", "succeeded"}},
		{"--template read-back", []string{"o-1", "o-2-lost"}, []string{"succeeded", "succeeded", "failed"}},
	} {
		t.Run(c.flags, func(t *testing.T) {
			t.Parallel()
			a := emptyFolder(t)
			provider, address := a.standIn()
			printed := a.shell(address, `tarski init "it's mine" `+c.flags).exits(fine).says("tarski demo provider").output()
			steps := regexp.MustCompile(`(?m)^  .*\n`).FindAllString(printed, -1)
			followed := a.shell(address, strings.Join(steps, "")).exits(fine)

			var orders, ids []string
			payment := regexp.MustCompile(`paid \d+ cents for order "(.*)" as (\w+)`)
			for _, match := range payment.FindAllStringSubmatch(provider.signal(syscall.SIGINT).exits(fine).output(), -1) {
				orders, ids = append(orders, match[1]), append(ids, match[2])
			}
			same(t, orders, c.paid...)
			followed.says(ids...)
			a.dir = filepath.Join(a.dir, "it's mine")
			same(t, a.facts("refund_issued", "refund_id"), ids...)
			same(t, pick(a.rows("effects", "list", "--intent", "intent.refund"), "state"), c.states...)
			same(t, strings.Fields(a.read(".gitignore")), ".tarski/")
		})
	}
}

func TestFollowingWhatInitPrintsVerifiesAnAppForRealServices(t *testing.T) {
	t.Parallel()
	for _, template := range []string{"refund-agent", "feed-sync", "incident-responder"} {
		a := emptyFolder(t)
		printed := a.run(fine, "init", "mine", "--template", template).says("README.md").output()
		steps := regexp.MustCompile(`(?m)^  .*\n`).FindAllString(printed, -1)
		a.shell("", strings.Join(steps, "")).exits(fine).says("fixtures passed")
	}
}

func TestAForgottenCredentialOrProviderIsNamedAndLosesNothing(t *testing.T) {
	t.Parallel()
	a := emptyFolder(t)
	nobody, release := closedAddress(t)
	a.shell(nobody, "tarski init .").exits(fine)
	a.run(needsOperator, "run", "sample.jsonl").says("http.credential.unresolved", "PAYMENTS_TOKEN")

	a.env = append(a.env, "PAYMENTS_TOKEN=any")
	a.run(fine, "run", "sample.jsonl", "--wait", "0s").says("http.connect.failed", nobody)
	same(t, a.effects("state"), "queued", "queued")

	release()
	a.start("demo", "provider", "--listen", nobody).await(loopbackURL)
	a.work(fine)
	same(t, a.facts("refund_issued", "order"), "o-1", "o-2")
}

func TestInitOverwritesNothing(t *testing.T) {
	t.Parallel()
	for _, mine := range []string{"tarski.toml", "sample.jsonl", "ontology/refunds.dh", "ontology"} {
		a := emptyFolder(t)
		a.write(mine, "mine")
		a.run(badInput, "init", ".").says("init.exists", mine)
		if entries, _ := os.ReadDir(a.dir); len(entries) != 1 || a.read(mine) != "mine" {
			t.Errorf("with %s there, init left %v", mine, entries)
		}
	}
	a := emptyFolder(t)
	a.run(badInput, "init", "new", "--template", "readback").says("init.template.unknown", `"read-back"`)
	a.write("file", "")
	a.run(failed, "init", "file/app").says("init.unwritable")
}

func TestInitKeepsWhatGitAlreadyIgnores(t *testing.T) {
	t.Parallel()
	for before, after := range map[string]string{"*.log": "*.log\n.tarski/\n", "a\n": "a\n.tarski/\n", ".tarski/\r\na\r\n": ".tarski/\r\na\r\n"} {
		a := emptyFolder(t)
		a.write(".gitignore", before)
		a.run(fine, "init", ".")
		same(t, []string{a.read(".gitignore")}, after)
	}
}

func TestTheStandInListensOnlyOnAFreeLoopbackAddress(t *testing.T) {
	t.Parallel()
	a := emptyFolder(t)
	_, taken := a.standIn()
	a.run(failed, "demo", "provider", "--listen", taken).says("demo.listen.failed", taken)
	a.run(badInput, "demo", "provider", "--listen", ":0").says("loopback")
}
