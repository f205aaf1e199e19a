package schemas

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"landfall/internal/cache"
	"landfall/internal/testenv"
)

var widget = Kind{"example.com", "v1", "Widget"}

const index = "example.com:\n- {apiVersion: example.com/v1, filename: example.com/widget_v1.json, kind: Widget}\n"

// serve serves files on loopback, and tells which were asked for.
func serve(t *testing.T, files map[string]string) (address string, asked func() []string) {
	var mutex sync.Mutex
	var paths []string
	folder := http.FileServer(http.Dir(testenv.Write(t, t.TempDir(), files)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		paths = append(paths, r.URL.Path)
		folder.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Clone(paths)
	}
}

func title(t *testing.T, sources Sources, kind Kind) string {
	t.Helper()
	found, err := sources.Find(kind)
	if err != nil {
		t.Fatal(err)
	}
	if found == nil {
		return ""
	}
	return found.Tree.Get("title").String()
}

func TestTheCatalogueIsAskedOnceAndOnlyForWhatItLists(t *testing.T) {
	address, asked := serve(t, map[string]string{"index.yaml": index, "example.com/widget_v1.json": `{"title": "public"}`})
	options := Options{Catalogue: address, Cache: cache.New(t.TempDir())}
	if got := title(t, New(options).Sources(t.Context(), nil, true), widget); got != "" || asked() != nil {
		t.Fatalf("offline, it found %q and asked for %v", got, asked())
	}
	for _, offline := range []bool{false, false, true} {
		sources := New(options).Sources(t.Context(), nil, offline)
		if title(t, sources, widget) != "public" || title(t, sources, Kind{"secret.example.com", "v1", "Plan"}) != "" {
			t.Errorf("offline=%t: wrong schemas", offline)
		}
		if got := slices.Concat(sources.Kinds()...); !slices.Equal(got, []Kind{widget}) {
			t.Errorf("lists %v", got)
		}
	}
	if got := asked(); !slices.Equal(got, []string{"/index.yaml", "/example.com/widget_v1.json"}) {
		t.Errorf("asked for %v", got)
	}
}

func TestALoginPageIsNotKeptAsTheCatalogue(t *testing.T) {
	address, asked := serve(t, map[string]string{"index.yaml": "<html>Sign in</html>"})
	options := Options{Catalogue: address, Cache: cache.New(t.TempDir())}
	for range 2 {
		if _, err := New(options).Sources(t.Context(), nil, false).Find(widget); !errors.Is(err, ErrCatalogue) {
			t.Errorf("got %v", err)
		}
	}
	if len(asked()) != 2 {
		t.Errorf("asked for %v", asked())
	}
}

func TestTheFirstSourceWithTheKindWins(t *testing.T) {
	folder := testenv.Write(t, t.TempDir(), map[string]string{"example.com/widget_v1.json": "\ufeff{\r\n\"title\": \"folder\"}\r\n"})
	address, _ := serve(t, map[string]string{"example.com/widget_v1.json": `{"title": "url"}`, "example.com/widget_v2.json": `{"title": "url"}`})
	options := Options{Cache: cache.New(t.TempDir())}
	for _, offline := range []bool{false, true} {
		sources := New(options).Sources(t.Context(), []string{folder, address + "/"}, offline)
		for version, want := range map[string]string{"v1": "folder", "v2": "url", "v3": ""} {
			if got := title(t, sources, Kind{"example.com", version, "Widget"}); got != want {
				t.Errorf("offline=%t, %s: got %q, want %q", offline, version, got, want)
			}
		}
	}
}

func TestOpenShiftHasAFolderOfItsOwn(t *testing.T) {
	folder := testenv.Write(t, t.TempDir(), map[string]string{
		"openshift/v4.15-strict/consolelink_console.openshift.io_v1.json": `{"title": "link"}`,
		"openshift/v4.15-strict/route_route.openshift.io_v1.json":         `{"title": "route"}`,
	})
	sources := New(Options{}).Sources(t.Context(), []string{folder}, true)
	if title(t, sources, Kind{"console.openshift.io", "v1", "ConsoleLink"}) != "link" || title(t, sources, Kind{"route.openshift.io", "v1", "Route"}) != "" {
		t.Error("only the kinds that a definition adds are to be found")
	}
}

func TestNothingOutsideAFolderIsRead(t *testing.T) {
	top := testenv.Write(t, t.TempDir(), map[string]string{
		"widget_v1.json": `{"title": "outside"}`, "schemas/example.com/widget_v1.json": "-> ../../widget_v1.json",
	})
	sources := New(Options{}).Sources(t.Context(), []string{filepath.Join(top, "schemas")}, true)
	if found, err := sources.Find(widget); found != nil || err == nil {
		t.Errorf("a link gave %v, %v", found, err)
	}
	if got := title(t, sources, Kind{"..", "v1", "Widget"}); got != "" {
		t.Errorf("a group of dots gave %q", got)
	}
}

func TestABrokenSchemaIsNamed(t *testing.T) {
	for _, text := range []string{"", "[1]", `{"type": `, "apiVersion: apiextensions.k8s.io/v1"} {
		folder := testenv.Write(t, t.TempDir(), map[string]string{"example.com/widget_v1.json": text})
		_, err := New(Options{}).Sources(t.Context(), []string{folder}, true).Find(widget)
		if err == nil || !strings.Contains(err.Error(), "widget_v1.json") {
			t.Errorf("%q gave %v", text, err)
		}
	}
}
