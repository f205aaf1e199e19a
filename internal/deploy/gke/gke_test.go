package gke

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"landfall/internal/deploy/gke/gketest"
	"landfall/internal/testenv"
)

const prefix = "projects/demo/locations/europe-west1/clusters/"

func token(value string) oauth2.TokenSource {
	return oauth2.StaticTokenSource(&oauth2.Token{AccessToken: value})
}

func startAPI(t *testing.T) string {
	authority := map[string]any{"clusterCaCertificate": []byte("authority")}
	endpoints := func(ip any) map[string]any {
		return map[string]any{
			"ipEndpointsConfig": map[string]any{"enabled": ip, "privateEndpoint": "10.0.0.2"},
			"dnsEndpointConfig": map[string]any{"endpoint": "gke-1.europe-west1.gke.test", "allowExternalTraffic": true},
		}
	}
	clusters := map[string]gketest.Cluster{}
	for name, cluster := range map[string]gketest.Cluster{
		"public":     {"status": "RUNNING", "endpoint": "192.0.2.1", "masterAuth": authority, "controlPlaneEndpointsConfig": endpoints(true), "privateClusterConfig": map[string]any{"privateEndpoint": "10.0.0.2"}},
		"dns":        {"status": "RUNNING", "endpoint": "gke-1.europe-west1.gke.test", "masterAuth": authority, "controlPlaneEndpointsConfig": endpoints(false)},
		"unsaid":     {"status": "RUNNING", "endpoint": "192.0.2.1", "masterAuth": authority, "controlPlaneEndpointsConfig": endpoints(nil)},
		"upgrading":  {"status": "RECONCILING", "endpoint": "192.0.2.1", "masterAuth": authority},
		"new":        {"status": "PROVISIONING"},
		"unverified": {"status": "RUNNING", "endpoint": "192.0.2.1"},
	} {
		cluster["name"], cluster["zone"], cluster["location"] = name, "europe-west1", "europe-west1"
		clusters[prefix+name] = cluster
	}
	return gketest.Start(t, "token", clusters)
}

// endpoints are what gcloud writes into a kubeconfig for the clusters of startAPI.
var endpoints = []struct {
	name            string
	flag            string
	host, authority string
}{
	{"public", "", "https://192.0.2.1", "authority"},
	{"public", "--dns-endpoint", "https://gke-1.europe-west1.gke.test", ""},
	{"public", "--internal-ip", "https://10.0.0.2", "authority"},
	{"dns", "", "https://gke-1.europe-west1.gke.test", ""},
	{"unsaid", "", "https://gke-1.europe-west1.gke.test", ""},
	{"upgrading", "", "https://192.0.2.1", "authority"},
}

func TestEndpoints(t *testing.T) {
	api := startAPI(t)
	for _, want := range endpoints {
		config, _, err := Cluster{"demo", "europe-west1", want.name, want.flag == "--internal-ip", want.flag == "--dns-endpoint", api}.Connect(t.Context(), token("token"))
		if err != nil || config.Host != want.host || string(config.CAData) != want.authority || config.Insecure {
			t.Errorf("%+v: got %v, %v", want, config, err)
		}
	}
}

// The lab has no route out, so gcloud can reach only the test server.
func TestLabGcloudFindsTheSameEndpoints(t *testing.T) {
	testenv.Lab(t, "1.34")
	gcloud, api := testenv.Tool(t, "gcloud"), startAPI(t)
	for _, want := range endpoints {
		home := t.TempDir()
		kubeconfig := filepath.Join(home, "kubeconfig")
		cmd := exec.CommandContext(t.Context(), gcloud, "container", "clusters", "get-credentials", want.name, "--region=europe-west1")
		if want.flag != "" {
			cmd.Args = append(cmd.Args, want.flag)
		}
		cmd.Env = []string{
			"PATH=" + filepath.Dir(gcloud) + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + home, "KUBECONFIG=" + kubeconfig,
			"CLOUDSDK_CORE_PROJECT=demo", "CLOUDSDK_AUTH_ACCESS_TOKEN=token", "CLOUDSDK_API_ENDPOINT_OVERRIDES_CONTAINER=" + api,
			"CLOUDSDK_CORE_CHECK_GCE_METADATA=false", "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING=true", "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK=true",
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		written, err := clientcmd.LoadFromFile(kubeconfig)
		if err != nil {
			t.Fatal(err)
		}
		got := written.Clusters[Cluster{Project: "demo", Location: "europe-west1", Name: want.name}.Context()]
		if got == nil || got.Server != want.host || !bytes.Equal(got.CertificateAuthorityData, []byte(want.authority)) {
			t.Errorf("%+v: gcloud wrote %+v", want, got)
		}
	}
}

func TestRefusals(t *testing.T) {
	api := startAPI(t)
	for _, c := range []struct{ name, token, want string }{
		{"absent", "token", "404: Not found"},
		{"public", "expired", "401: Request had invalid"},
		{"new", "token", "no endpoint yet"},
		{"unverified", "token", "no certificate"},
	} {
		_, _, err := Cluster{Project: "demo", Location: "europe-west1", Name: c.name, API: api}.Connect(t.Context(), token(c.token))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: the error is %v", c.name, err)
		}
	}
}

// expiring gives a new token at each call, and each has expired already.
type expiring struct{ given int }

func (e *expiring) Token() (*oauth2.Token, error) {
	e.given++
	return &oauth2.Token{AccessToken: fmt.Sprint("token-", e.given), Expiry: time.Now()}, nil
}

func TestTheTokenIsRenewed(t *testing.T) {
	plane := gketest.ControlPlane(t, "token-2", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	api := gketest.Start(t, "token-1", map[string]gketest.Cluster{prefix + "c": plane})
	config, _, err := Cluster{Project: "demo", Location: "europe-west1", Name: "c", API: api}.Connect(t.Context(), &expiring{})
	if err != nil {
		t.Fatal(err)
	}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		t.Fatal(err)
	}
	if code, _, err := get(t.Context(), client, config.Host); code != http.StatusOK {
		t.Errorf("the control plane answered %d, %v", code, err)
	}
}
