package sim

import (
	"bytes"
	"encoding/base64"
)

const (
	// canary is the credential. JSON and URL encoding change its ends, and leave its core as it is.
	canary     = `sk/` + canaryCore + `+"=`
	canaryCore = "c4n4ry7f3a9b1e5d20"
	cookie     = "c00k1e8e2b6d4f"
)

// checkSecrecy holds the fifth promise: the credential reaches only the provider, which echoes it.
func checkSecrecy(w *world) {
	forbidden := [][]byte{[]byte(canaryCore), []byte(cookie), []byte(base64.StdEncoding.EncodeToString([]byte(canary))[:24])}
	w.on.emitted.add(func(e emission) {
		for _, text := range forbidden {
			if bytes.Contains(e.bytes, text) {
				w.violate(secret, "%s holds %s", e.place, text)
			}
		}
	})
}
