package measure

import (
	"context"
	"runtime"
)

// Intake is Throughput for a contender that sends nothing on: the first warm operations are untimed,
// and only its own records are checked.
func Intake(ctx context.Context, c Contender, callers, warm, total int) (Rate, error) {
	runtime.GC()
	if err := flood(ctx, c, callers, 0, warm); err != nil {
		return Rate{}, err
	}
	rate, err := Time(total-warm, func() error { return flood(ctx, c, callers, warm, total) })
	if err != nil {
		return Rate{}, err
	}
	return rate, c.Verify(ctx, total)
}
