package report_test

import (
	"os"

	"github.com/tarski/tarski/bench/internal/report"
)

func ExampleReport() {
	var r report.Report
	speed := report.Metric{Title: "Operations a second", Peer: "tortoise"}
	for _, round := range [][2]float64{{30, 90}, {10, 0}, {20, 50}} {
		r.Add(speed, "tortoise", round[0])
		r.Add(speed, "hare", round[1])
	}
	r.Aim(speed, report.Target{Of: "hare", Over: "tortoise", AtLeast: 3}, report.Target{Of: "tortoise", AtMost: 20},
		report.Target{Of: "hare", Over: "fox", AtLeast: 1})
	_ = r.Print(os.Stdout)
	// Output:
	// Operations a second
	//   tortoise   20                    rounds [30 10 20]
	//   hare       50   2.50× tortoise   rounds [90 0 50]
	//   MISSED hare ÷ tortoise: 2.50, target at least 3
	//   met    tortoise: 20, target at most 20
}
