package measure

import (
	"context"
	"runtime"
	"time"
)

// Intake is Throughput for a contender that sends nothing on: the first warm operations are untimed,
// and only its own records are checked.
func Intake(ctx context.Context, c Contender, callers, warm, total int) (Rate, error) {
	runtime.GC()
	if err := flood(ctx, c, callers, 0, warm); err != nil {
		return Rate{}, err
	}
	began, used := time.Now(), cpuTime()
	if err := flood(ctx, c, callers, warm, total); err != nil {
		return Rate{}, err
	}
	rate := Rate{PerSecond: float64(total-warm) / time.Since(began).Seconds(), CPU: (cpuTime() - used) / time.Duration(total-warm)}
	return rate, c.Verify(ctx, total)
}
