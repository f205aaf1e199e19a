package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"landfall/internal/manifest"
)

const (
	pageSize = "500"
	// requestTimeout holds where the user sets none, so that a silent server ends the run.
	requestTimeout = time.Minute
	// listAttempts bounds how often a list starts over because its next page expired.
	listAttempts = 3
)

// Connection says how to reach a live cluster.
type Connection struct {
	Config *rest.Config
	// Namespace is that of -n, else the context's, else "default".
	Namespace string
}

// An api reads from the server. Its client retries when it is told to slow down.
type api struct {
	client rest.Interface
	host   string
}

func newAPI(connection *Connection) (api, error) {
	config := dynamic.ConfigFor(connection.Config)
	config.Timeout = cmp.Or(config.Timeout, requestTimeout)
	config.QPS = -1 // the server paces its clients itself
	config.WarningHandler = rest.NoWarnings{}
	client, err := rest.UnversionedRESTClientFor(config)
	return api{client, config.Host}, err
}

// get takes the query as pairs of name and value.
func (a api) get(ctx context.Context, path string, query ...string) (*manifest.Node, error) {
	request := a.client.Get().AbsPath(path).SetHeader("Accept", "application/json")
	for i := 0; i < len(query); i += 2 {
		if query[i+1] != "" {
			request.Param(query[i], query[i+1])
		}
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, fmt.Errorf("read %s from %s: %w", path, a.host, err)
	}
	body, _ := result.Raw() // its error is the one above
	documents, err := manifest.Parse(manifest.NewSource(path, body))
	if err != nil || len(documents) != 1 || !documents[0].Is(manifest.Map) {
		return nil, fmt.Errorf("read %s from %s: the answer is not a whole JSON object", path, a.host)
	}
	return documents[0], nil
}

// list returns the items of every page.
func (a api) list(ctx context.Context, path string) ([]*manifest.Node, error) {
	var items []*manifest.Node
	for next, attempt := "", 1; ; {
		page, err := a.get(ctx, path, "limit", pageSize, "continue", next)
		if apierrors.IsResourceExpired(err) && attempt < listAttempts {
			items, next, attempt = nil, "", attempt+1
			continue
		}
		if err != nil && next != "" {
			// Unwrapped, so that a lost page cannot pass for a kind that does not exist.
			return nil, errors.New(err.Error())
		}
		if err != nil {
			return nil, err
		}
		previous := next
		next = page.Get("metadata", "continue").String()
		if page.Get("items") == nil || next != "" && next == previous {
			return nil, fmt.Errorf("read %s from %s: the answer is not the next page of a list", path, a.host)
		}
		items = append(items, page.Get("items").Items()...)
		if next == "" {
			return items, nil
		}
	}
}
