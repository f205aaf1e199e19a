package cluster

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"sync"

	"landfall/internal/cluster/kube"
	"landfall/internal/manifest"
	"landfall/internal/source"
)

// Live is the source that stands for the cluster of the current context.
const Live = "live"

// Options says which cluster the user named.
type Options struct {
	// Sources are profile names, paths of cluster files, and Live. Later ones add to earlier ones.
	Sources []string
	// Files are what cluster files are read from. The default is the disk.
	Files *source.FS
	// Render returns the objects of a source that is a folder, such as a kustomization. If it is nil, a folder is an error.
	Render func(dir string) ([]manifest.Object, error)
	// Runtime, if set, replaces the profile's.
	Runtime Runtime
	// Connect is called for Live. If it is nil, Live is an error.
	Connect func() (*Connection, error)
}

// Given is what the user said of the cluster, before any root is added.
type Given struct {
	profile   Profile
	why       manifest.Note
	runtime   Runtime
	namespace string // of the live context
	live      *liveObjects
	stored    *layer
	files     []*Member
	names     nameIndex
	snapshots []header
	clues     clues
	stocks    sync.Map // stockKey to *layer
}

// Load reads the sources.
func Load(ctx context.Context, options Options) (*Given, error) {
	g := &Given{runtime: options.Runtime, stored: newLayer(Stored)}
	for _, name := range options.Sources {
		if profile, ok := profileNamed(name); ok {
			g.profile, g.why = profile, manifest.Note{}
			continue
		}
		objects, err := g.objectsOf(ctx, name, options)
		if err != nil {
			return nil, err
		}
		if err := g.add(objects); err != nil {
			return nil, err
		}
		if name == Live {
			g.why = manifest.Note{Text: "the live cluster reports it"}
		}
	}
	return g, nil
}

func (g *Given) objectsOf(ctx context.Context, name string, options Options) ([]manifest.Object, error) {
	if name != Live && options.Render != nil {
		entry, err := cmp.Or(options.Files, source.Disk(nil)).Resolve(source.Resolved(name))
		if err == nil && entry.IsDir() {
			return options.Render(entry.Path)
		}
	}
	text, err := g.read(ctx, name, options)
	if err != nil {
		return nil, err
	}
	objects, err := manifest.ReadObjects(text)
	if err == nil && len(objects) == 0 {
		return nil, manifest.Errorf(text.At(0, 0), "the cluster file holds no object").
			WithHint("write one with `landfall snapshot` or `kubectl get -o yaml`")
	}
	return objects, err
}

func (g *Given) read(ctx context.Context, name string, options Options) (*manifest.Source, error) {
	if name != Live {
		return readFile(options.Files, name)
	}
	if options.Connect == nil {
		return nil, manifest.Errorf(manifest.Position{}, "the live cluster cannot be read here").
			WithHint("save it with `landfall snapshot`, and name that file")
	}
	connection, err := options.Connect()
	if err != nil {
		return nil, err
	}
	client, err := kube.New(connection.Config)
	if err != nil {
		return nil, err
	}
	g.namespace, g.live = connection.Namespace, &liveObjects{server: api{client}}
	snapshot, err := g.live.server.snapshot(ctx, connection.Namespace)
	if err != nil {
		return nil, err
	}
	return manifest.NewSource("<live cluster>", snapshot.Text), nil
}

func readFile(files *source.FS, name string) (*manifest.Source, error) {
	path, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	if manifest.IsPipe(path) { // --cluster <(oc get scc -o yaml)
		return manifest.ReadPipe(name)
	}
	files = cmp.Or(files, source.Disk(nil))
	if _, err := files.Resolve(path); errors.Is(err, fs.ErrNotExist) {
		return nil, unknownSource(name)
	}
	return files.Read(path)
}

func unknownSource(name string) error {
	err := manifest.Errorf(manifest.Position{}, "unknown cluster %q: it is no profile, and no such file exists", name).
		WithHint("name a file, live, or a profile: kubernetes-1.%d to 1.%d, gke, gke-autopilot, openshift-4.%d to 4.%d, openshift-5.0",
			lastWithPSP, newestKubernetes, oldestOpenShift, comingOpenShift)
	spelledOut := strings.NewReplacer("k8s", "kubernetes", "ocp", "openshift", "okd", "openshift").Replace(name)
	if _, ok := profileNamed(spelledOut); ok {
		return err.WithHint("did you mean %s?", spelledOut)
	}
	if name == "autopilot" {
		return err.WithHint("did you mean %s?", Autopilot)
	}
	if nearest, ok := nearestRelease(spelledOut); ok {
		return err.WithHint("the nearest profile is %s", nearest.Name)
	}
	return err.Suggest(spelledOut, append(ProfileNames(), Live))
}

func (g *Given) add(objects []manifest.Object) error {
	for i, object := range objects {
		if isHeader(object) {
			if err := g.addHeader(header{object}, len(objects)-i-1); err != nil {
				return err
			}
		}
	}
	g.stored.add(objects, "default")
	g.files = append(g.files, &Member{Objects: objects})
	g.clues = g.clues.or(findClues(objects))
	return nil
}

func (g *Given) addHeader(h header, following int) error {
	profile, err := h.profile()
	if err != nil {
		return err
	}
	if err := h.checkLength(following); err != nil {
		return err
	}
	g.snapshots = append(g.snapshots, h)
	g.profile, g.why = profile, manifest.Note{At: h.Nearest("platform"), Text: "the snapshot records it"}
	return nil
}

// complete reports whether the cluster files replace the stock policies and grants.
func (g *Given) complete() bool { return len(g.snapshots) > 0 || g.stored.holds(SCC) }
