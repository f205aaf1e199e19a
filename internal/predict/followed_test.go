package predict_test

import (
	"strings"
	"testing"
)

func TestHowFarAContainerIsFollowed(t *testing.T) {
	c := checker(writeImage(t, nil))
	for script, want := range map[string]string{
		`mkdir /tmp/a`:                      "end",
		`mkdir /a`:                          "end",
		`exec memcached`:                    "known-program memcached",
		`unknown; exec memcached`:           "known-program memcached unknown",
		`exec unknown`:                      "unknown-program unknown",
		`unknown & sleep infinity`:          "unknown-program unknown",
		`npm start`:                         "unknown-program npm",
		`[ -n "$NAME" ] || exit 2; sleep 1`: "partway",
		`if then`:                           "none",
	} {
		f := run(t, c, scenario{security: asApp, script: script}.manifests()).Pods[0].Followed[0]
		if got := strings.TrimSpace(strings.Join(append([]string{string(f.Extent), f.Program}, f.PassedOver...), " ")); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
	}
}
