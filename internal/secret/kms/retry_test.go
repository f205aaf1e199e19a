package kms

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/smithy-go"
)

func TestAQuotaIsWaitedOutAndAnOutageIsNot(t *testing.T) {
	refusal := errors.New("refused")
	for name, c := range map[string]struct {
		answer error
		waited bool
	}{
		"429":                 {withStatus(http.StatusTooManyRequests, refusal), true},
		"ThrottlingException": {markAWS(&smithy.GenericAPIError{Code: "ThrottlingException"}, refusal), true},
		"503":                 {withStatus(http.StatusServiceUnavailable, refusal), false},
	} {
		synctest.Test(t, func(t *testing.T) {
			recovery := time.Now().Add(20 * time.Second)
			_, err := newCaller(DefaultTimeout).call(t.Context(), Key{}, func(context.Context) ([]byte, error) {
				if time.Now().Before(recovery) {
					return nil, c.answer
				}
				return nil, nil
			})
			if (err == nil) != c.waited {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestOneRoleWithoutCredentialsLeavesOthersAlone(t *testing.T) {
	c := newCaller(DefaultTimeout)
	_, _ = c.call(t.Context(), Key{ID: "key", Role: "expired"}, func(context.Context) ([]byte, error) { return nil, loginError{errors.New("expired")} })
	for role, fails := range map[string]bool{"expired": true, "other": false} {
		if _, err := c.call(t.Context(), Key{ID: "key", Role: role}, func(context.Context) ([]byte, error) { return nil, nil }); (err != nil) != fails {
			t.Errorf("%s: got %v", role, err)
		}
	}
}
