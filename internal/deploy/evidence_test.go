package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestLogHidesEverySecretOfThePod(t *testing.T) {
	l := newFake(t)
	l.succeeds(l.input(secretOf("live", "LIVE: livecanary, PIN: '471', WORD: hunter2")), Options{})
	pod := l.input(`{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main, envFrom: [{secretRef: {name: live}}]}]},
  status: {phase: Failed, containerStatuses: [{name: main, state: {terminated: {exitCode: 1, message: last livecanary}}}]}}`)
	failure := func(mayRead bool, options Options) string {
		options.Wait, options.Timeout = true, time.Second
		return l.through(func(w http.ResponseWriter, r *http.Request, cluster http.Handler) {
			switch {
			case strings.HasSuffix(r.URL.Path, "/log"):
				fmt.Fprintln(w, "live=livecanary pin=471 xhunter2x")
			case !mayRead && strings.Contains(r.URL.Path, "/secrets/"):
				w.WriteHeader(http.StatusForbidden)
			default:
				cluster.ServeHTTP(w, r)
			}
		}).fails(pod, options)
	}
	holds(t, failure(true, Options{}), "live=[redacted] pin=[redacted] x[redacted]x", "last [redacted]")
	blind := failure(false, Options{})
	holds(t, blind, "Secret live cannot be read")
	lacks(t, blind, "live=", "livecanary")
	holds(t, failure(false, Options{ShowLogs: true}), "live=livecanary")
}

func TestRefusalHidesShortValues(t *testing.T) {
	render := func(value string) Input {
		return Input{Objects: objects(t, configMap("c, labels: {a: '"+value+"'}", ""))}
	}
	plan := NewPlan(nil, Input{Objects: render("x!z").Objects, Decrypted: true, Masked: render("masked").Objects}, Options{})
	got := plan.describeCause(plan.items[0], metav1.StatusCause{Field: "metadata.labels", Message: `Invalid value: "x!z": not a label`})
	same(t, "the cause", got, `metadata.labels: Invalid value: "[redacted]": not a label`)
}
