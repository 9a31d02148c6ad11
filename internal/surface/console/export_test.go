package console

import "time"

// Session returns the value of a cookie that expires in so many hours.
func Session(token, principal string, hours int) string {
	return issue(token, forSession, principal, time.Duration(hours)*time.Hour)
}
