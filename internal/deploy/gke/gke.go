// Package gke finds a Google Kubernetes Engine cluster through the GKE API, as
// `gcloud container clusters get-credentials` does. A cluster's name and a
// token source go in, and a rest.Config comes out.
package gke

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"

	"landfall/internal/cluster/kube"
	"landfall/internal/retry"
)

// DefaultAPI is the address of the GKE API.
const DefaultAPI = "https://container.googleapis.com/"

const (
	requestTimeout = 30 * time.Second
	attempts       = 4
	maxReply       = 8 << 20
)

// Scopes returns the OAuth scopes that the token needs. Without the second,
// the cluster knows a service account by number, and RBAC bindings miss it.
func Scopes() []string {
	return []string{"https://www.googleapis.com/auth/cloud-platform", "https://www.googleapis.com/auth/userinfo.email"}
}

// Cluster names a cluster.
type Cluster struct {
	Project string
	// Location is a region or a zone.
	Location string
	Name     string
	// InternalIP picks the control plane's private address, and DNSEndpoint its DNS name.
	InternalIP, DNSEndpoint bool
	// API replaces DefaultAPI.
	API string
}

// Context returns the name that gcloud gives to the cluster's context.
func (c Cluster) Context() string {
	return "gke_" + c.Project + "_" + c.Location + "_" + c.Name
}

// description is the part of the API's Cluster resource that locates it.
type description struct {
	Endpoint   string
	Status     string
	MasterAuth struct {
		ClusterCACertificate []byte
	}
	PrivateClusterConfig struct {
		PrivateEndpoint string
	}
	ControlPlaneEndpointsConfig struct {
		IPEndpointsConfig *struct {
			Enabled         bool
			PrivateEndpoint string
		}
		DNSEndpointConfig struct {
			Endpoint string
		}
	}
}

// Connect returns the configuration for the cluster's API server, which renews
// its token from tokens, and the cluster's status, such as RUNNING.
func (c Cluster) Connect(ctx context.Context, tokens oauth2.TokenSource) (config *rest.Config, status string, err error) {
	tokens = oauth2.ReuseTokenSource(nil, tokens)
	found, err := c.describe(ctx, oauth2.NewClient(ctx, tokens))
	if err == nil {
		config, err = found.config(c.InternalIP, c.DNSEndpoint)
	}
	if err != nil {
		return nil, "", fmt.Errorf("GKE cluster %s in %s of project %s: %w", c.Name, c.Location, c.Project, err)
	}
	config.Wrap(func(base http.RoundTripper) http.RoundTripper { return &oauth2.Transport{Source: tokens, Base: base} })
	return config, found.Status, nil
}

func (d description) config(internalIP, byName bool) (*rest.Config, error) {
	endpoints := d.ControlPlaneEndpointsConfig
	host, authority := d.Endpoint, d.MasterAuth.ClusterCACertificate
	switch onlyDNS := endpoints.IPEndpointsConfig != nil && !endpoints.IPEndpointsConfig.Enabled; {
	case internalIP && onlyDNS:
		return nil, errors.New("its IP endpoints are turned off, so it has no internal address")
	case internalIP:
		host = d.PrivateClusterConfig.PrivateEndpoint
		if host == "" && endpoints.IPEndpointsConfig != nil {
			host = endpoints.IPEndpointsConfig.PrivateEndpoint
		}
		if host == "" {
			return nil, errors.New("it has no internal address")
		}
	case byName && endpoints.DNSEndpointConfig.Endpoint == "":
		return nil, errors.New("it has no DNS endpoint")
	case (byName || onlyDNS) && endpoints.DNSEndpointConfig.Endpoint != "":
		// This endpoint has a public certificate, which the system's roots verify.
		return &rest.Config{Host: "https://" + endpoints.DNSEndpointConfig.Endpoint}, nil
	}
	if host == "" {
		return nil, fmt.Errorf("it has no endpoint yet (its status is %s)", d.Status)
	}
	if len(authority) == 0 {
		return nil, errors.New("the GKE API gave no certificate to verify it with")
	}
	return &rest.Config{Host: "https://" + host, TLSClientConfig: rest.TLSClientConfig{CAData: authority}}, nil
}

func (c Cluster) describe(ctx context.Context, client *http.Client) (description, error) {
	address, err := url.JoinPath(cmp.Or(c.API, DefaultAPI), "v1", "projects", url.PathEscape(c.Project),
		"locations", url.PathEscape(c.Location), "clusters", url.PathEscape(c.Name))
	if err != nil {
		return description{}, err
	}
	return retry.Do(ctx, func(attempt int) (found description, pause time.Duration, err error) {
		code, body, err := get(ctx, client, address)
		pause = retry.Stop
		if attempt < attempts && (code == http.StatusTooManyRequests || code >= http.StatusInternalServerError || kube.IsDropped(err)) {
			pause = 250 * time.Millisecond << attempt
		}
		switch {
		case err != nil:
			return found, pause, err
		case code != http.StatusOK:
			return found, pause, refusal(code, body)
		}
		err = json.Unmarshal(body, &found)
		return found, retry.Stop, err
	})
}

func get(ctx context.Context, client *http.Client, address string) (code int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return 0, nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxReply))
	return response.StatusCode, body, err
}

func refusal(code int, body []byte) error {
	var reply struct{ Error struct{ Message string } }
	_ = json.Unmarshal(body, &reply) // a proxy's page has no message
	message := cmp.Or(reply.Error.Message, http.StatusText(code))
	switch code {
	case http.StatusForbidden:
		message += " (the account needs the role Kubernetes Engine Developer, roles/container.developer)"
	case http.StatusNotFound:
		message += " (a zonal cluster is found by its zone, and a regional one by its region)"
	}
	return fmt.Errorf("the GKE API answered %d: %s", code, message)
}
