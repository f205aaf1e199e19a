// Package gketest stands in for the GKE API, in tests. The real gcloud is run
// against it too, so that it cannot drift from what the service answers.
package gketest

import (
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"
)

// Cluster is the JSON of the API's Cluster resource.
type Cluster = map[string]any

// Start serves clusters, by their names of the form
// projects/P/locations/L/clusters/C, to the bearer of a token. It returns the API's address.
func Start(t testing.TB, token string, clusters map[string]Cluster) string {
	api := http.NewServeMux()
	api.HandleFunc("GET /v1/{name...}", func(w http.ResponseWriter, r *http.Request) {
		if cluster, found := clusters[r.PathValue("name")]; found {
			reply(w, http.StatusOK, cluster)
		} else {
			refuse(w, http.StatusNotFound, "Not found: "+r.PathValue("name")+".")
		}
	})
	server := httptest.NewServer(requireToken(token, api))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// ControlPlane puts an API server behind an endpoint with its own certificate
// and a token check, and returns the cluster that leads there.
func ControlPlane(t testing.TB, token string, apiServer http.Handler) Cluster {
	server := httptest.NewUnstartedServer(requireToken(token, apiServer))
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a client may exit with spare connections half open
	server.StartTLS()
	t.Cleanup(server.Close)
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return Cluster{"status": "RUNNING", "endpoint": server.Listener.Addr().String(), "masterAuth": map[string]any{"clusterCaCertificate": authority}}
}

func requireToken(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+token {
			refuse(w, http.StatusUnauthorized, "Request had invalid authentication credentials.")
			return
		}
		r.Header.Del("Authorization")
		next.ServeHTTP(w, r)
	})
}

func refuse(w http.ResponseWriter, code int, message string) {
	reply(w, code, map[string]any{"error": map[string]any{"code": code, "message": message}})
}

func reply(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}
