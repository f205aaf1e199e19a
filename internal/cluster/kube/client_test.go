package kube

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

var pods = Resource{GroupVersionKind: schema.FromAPIVersionAndKind("v1", "Pod"), Plural: "pods", Namespaced: true}.In("demo")

// serve returns a client whose server gives the replies in turn.
func serve(t *testing.T, timeout time.Duration, replies ...http.HandlerFunc) *Client {
	t.Helper()
	var next atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		replies[min(int(next.Add(1)), len(replies))-1](w, r)
	}))
	t.Cleanup(server.Close)
	client, err := New(&rest.Config{Host: server.URL, Timeout: timeout})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func text(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

func cutOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "100")
	fmt.Fprint(w, `{"items":[`)
}

func TestWaitsAsLongAsA429Asks(t *testing.T) {
	t.Parallel()
	client := serve(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "2")
		w.WriteHeader(http.StatusTooManyRequests)
	}, text(`{"metadata":{"name":"a"}}`))
	start := time.Now()
	pod, err := client.Get(t.Context(), pods.Named("a"))
	if waited := time.Since(start); err != nil || pod.GetName() != "a" || waited < 2*time.Second {
		t.Errorf("got %v, %v after %v", pod, err, waited)
	}
}

func TestListFollowsPagesAndRepeatsACutReply(t *testing.T) {
	t.Parallel()
	client := serve(t, 0, text(`{"metadata":{"continue":"next"},"items":[{}]}`), cutOff, func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Get("continue") != "next" || query.Get("labelSelector") != "a=b" {
			t.Errorf("asked for %s", r.URL)
		}
		fmt.Fprint(w, `{"items":[{}]}`)
	})
	if listed, err := client.List(t.Context(), pods, metav1.ListOptions{LabelSelector: "a=b"}); err != nil || len(listed) != 2 || listed[1].GetKind() != "Pod" {
		t.Errorf("got %v, %v", listed, err)
	}
}

func TestListStartsOverWhenAPageHasExpired(t *testing.T) {
	t.Parallel()
	expired := func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusGone)
		fmt.Fprint(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Expired","code":410}`)
	}
	client := serve(t, 0, text(`{"metadata":{"continue":"next"},"items":[{"metadata":{"name":"old"}}]}`), expired, text(`{"items":[{"metadata":{"name":"new"}}]}`))
	if items, err := client.List(t.Context(), pods, metav1.ListOptions{}); err != nil || len(items) != 1 || items[0].GetName() != "new" {
		t.Errorf("got %v, %v", items, err)
	}
}

func TestNoFaultIsAnEmptyList(t *testing.T) {
	for name, reply := range map[string]http.HandlerFunc{
		"cut off":  cutOff,
		"not JSON": text("<html>"),
		"no list":  text("{}"),
		"endless":  text(`{"metadata":{"continue":"same"},"items":[]}`),
		"silent":   func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if _, err := serve(t, 300*time.Millisecond, reply).List(t.Context(), pods, metav1.ListOptions{}); err == nil || Answered(err) {
				t.Errorf("the error is %v", err)
			}
		})
	}
}

func TestAReplyWithNoEndIsCutOff(t *testing.T) {
	t.Parallel()
	client := serve(t, 0, func(w http.ResponseWriter, _ *http.Request) {
		for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
			_, err = w.Write(chunk)
		}
	})
	if _, err := client.Version(t.Context()); !errors.Is(err, errTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestAListWithNoEndIsCutOff(t *testing.T) {
	t.Parallel()
	client := serve(t, 0, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"metadata": {"continue": "%sx"}, "items": []}`, r.URL.Query().Get("continue"))
	})
	if _, err := client.List(t.Context(), pods, metav1.ListOptions{}); !errors.Is(err, errEndlessList) {
		t.Errorf("got %v", err)
	}
}
