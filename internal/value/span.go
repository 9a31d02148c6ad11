package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a length of time such as 250ms, 30s, 2h, 7d or 1d12h. It is never negative.
func ParseDuration(s string) (time.Duration, error) {
	const day = 24 * time.Hour
	bad := fmt.Errorf("%q is not a duration such as 250ms, 30s, 2h or 7d", s)
	rest := strings.ToLower(strings.ReplaceAll(s, " ", ""))
	var total time.Duration
	if count, after, found := strings.Cut(rest, "d"); found {
		days, err := strconv.ParseFloat(count, 64)
		if err != nil || !(days >= 0 && days < math.MaxInt64/float64(day)) {
			return 0, bad
		}
		if total, rest = time.Duration(days*float64(day)), after; rest == "" {
			return total, nil
		}
	}
	d, err := time.ParseDuration(rest)
	if err != nil || d < 0 || total+d < 0 {
		return 0, bad
	}
	return total + d, nil
}
