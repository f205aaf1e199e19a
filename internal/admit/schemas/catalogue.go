package schemas

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"landfall/internal/manifest"
	"landfall/internal/render/remote"
)

// PublicCatalogue is datreeio/CRDs-catalog, at the commit that this release was tested with.
const PublicCatalogue = "https://raw.githubusercontent.com/datreeio/CRDs-catalog/7b1e26ef9deea49293714d204c1a2270aab1178f"

// ErrCatalogue marks a failure to read the catalogue, which the user did not ask for.
var ErrCatalogue = errors.New("the public catalogue cannot be read")

const cacheKind = "schemas"

// fromCatalogue asks only for a kind that the index lists, so that no private name leaves the machine.
func (s Sources) fromCatalogue(kind Kind) (*Schema, error) {
	listed, err := s.index()
	same := func(other Kind) bool {
		return other.Group == kind.Group && other.Version == kind.Version && strings.EqualFold(other.Name, kind.Name)
	}
	if err != nil || !slices.ContainsFunc(listed, same) {
		return nil, err
	}
	return s.library.files.Do(place{file: kind.file(), offline: s.offline}, func() (*Schema, error) {
		read := func(data []byte) (*Schema, error) {
			return parse(manifest.NewSource(kind.file(), data), "the public catalogue")
		}
		data, err := s.pinned(kind.file(), func(data []byte) ([]byte, error) {
			_, err := read(data)
			return data, err
		})
		if data == nil {
			return nil, err
		}
		return read(data)
	})
}

func (s Sources) index() ([]Kind, error) {
	if s.library.options.Catalogue == "" {
		return nil, nil
	}
	return s.library.lists.Do(place{offline: s.offline}, func() (kinds []Kind, err error) {
		data, err := s.pinned("index.yaml", condenseIndex)
		if data == nil {
			return nil, err
		}
		err = json.Unmarshal(data, &kinds)
		return kinds, err
	})
}

// pinned returns what vet makes of a file of the catalogue, which is fetched only once. Offline, it may return nothing.
func (s Sources) pinned(file string, vet func([]byte) ([]byte, error)) ([]byte, error) {
	address, cache := strings.TrimSuffix(s.library.options.Catalogue, "/")+"/"+file, s.library.options.Cache
	if data, cached := cache.Get(cacheKind, address); cached || s.offline {
		return data, nil
	}
	data, err := remote.Download(s.ctx, http.DefaultClient, address)
	if err == nil {
		data, err = vet(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrCatalogue, err)
	}
	cache.Put(cacheKind, address, data)
	return data, nil
}

// condenseIndex turns the index into a list of kinds, which is much quicker to read.
func condenseIndex(data []byte) ([]byte, error) {
	documents, err := manifest.Parse(manifest.NewSource("index.yaml", data))
	if err != nil {
		return nil, err
	}
	var kinds []Kind
	for _, document := range documents {
		for _, group := range document.Fields() {
			for _, entry := range group.Items() {
				kind, ok := kindOfFile(entry.Get("filename").String())
				if written := entry.Get("kind").String(); strings.EqualFold(written, kind.Name) {
					kind.Name = written
				}
				if ok {
					kinds = append(kinds, kind)
				}
			}
		}
	}
	if len(kinds) == 0 {
		return nil, errors.New("index.yaml lists no schema")
	}
	return json.Marshal(kinds)
}
