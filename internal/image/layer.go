package image

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"landfall/internal/retry"
)

// Kinds of cache entry. The number changes with the format, or with what is kept.
const (
	indexKind = "layer-index-3"
	partKind  = "layer-files-2"
)

const (
	// memoryBudget bounds the parts that a store holds in memory, beside the cache.
	memoryBudget = 32 << 20
	// maxAttempts is how often a layer is downloaded if the connection breaks.
	maxAttempts = 3
)

// A Layer is one archive of an image. Images of one store share their layers.
type Layer struct {
	Digest      string
	Annotations map[string]string // from the manifest

	stored v1.Descriptor // whose size is 0 if it is not known
	store  *Store
	source source
	*contents
}

// contents is what has been learnt about one digest.
type contents struct {
	mu     sync.Mutex
	files  index
	parts  map[part][]byte
	spare  *stage           // the parts that the cache cannot be trusted to have
	failed map[*Layer]error // another image may have a sound copy
}

// A part is content that is cached as one entry: a chunk of kept files, or one file that was not kept.
type part struct{ chunk, ordinal uint32 }

func (at location) part() part {
	if at.chunk > 0 {
		return part{chunk: at.chunk}
	}
	return part{ordinal: at.ordinal}
}

// Open returns the layer as a tar stream. The digest is checked as the stream ends:
// only io.EOF from the reader means that the content was right.
func (l *Layer) Open(ctx context.Context) (io.ReadCloser, error) {
	blob, err := l.source.blob(ctx, l.stored.Digest)
	if err != nil {
		return nil, err
	}
	progress := Progress(noProgress{})
	if start := l.store.options.Progress; start != nil {
		progress = start("layer "+short(l.stored.Digest), l.stored.Size)
	}
	return decompress(ctx, blob, l.stored, progress)
}

// indexWithin is index for one layer of many. It adds to the size of those above, which is bounded too.
func (l *Layer) indexWithin(ctx context.Context, size *int) (index, error) {
	files, err := l.index(ctx)
	*size += len(files)
	if *size > maxImageIndex {
		return nil, fmt.Errorf("%w: the limit is %d MiB of names in an image", ErrTooLarge, maxImageIndex>>20)
	}
	return files, err
}

func (l *Layer) index(ctx context.Context) (index, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	shared := l.store.options.Cache
	if l.files == nil {
		l.files, _ = shared.Get(indexKind, l.Digest)
	}
	if l.files != nil {
		return l.files, nil
	}
	files, found, err := l.scan(ctx, nil)
	if err != nil {
		return nil, err
	}
	l.publish(found)
	shared.Put(indexKind, l.Digest, files)
	if _, stored := shared.Get(indexKind, l.Digest); stored {
		found.close()
	} else {
		l.spare = found
	}
	l.files = files
	return files, nil
}

func (l *Layer) read(ctx context.Context, entry *Entry) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := entry.content
	data := l.part(at.part())
	if data == nil {
		if err := l.fetch(ctx, entry); err != nil {
			return nil, err
		}
		data = l.part(at.part())
	}
	end := int64(at.offset) + entry.Size
	if end > int64(len(data)) {
		return nil, fmt.Errorf("layer %s: its index in the cache is wrong; delete the cache", short(l.stored.Digest))
	}
	return data[at.offset:end:end], nil
}

// part returns a part from memory, the spare stage or the cache, or nil.
func (l *Layer) part(name part) []byte {
	if data, ok := l.parts[name]; ok {
		return data
	}
	data := l.spare.get(name)
	if data == nil {
		data, _ = l.store.options.Cache.Get(partKind, l.key(name))
	}
	if data != nil && l.store.held.Add(int64(len(data))) <= memoryBudget {
		l.parts[name] = data
	}
	return data
}

// fetch makes another pass, for a file that was not kept or whose chunk the cache has lost.
// What it finds stays for the whole run, so that no part costs two passes.
func (l *Layer) fetch(ctx context.Context, entry *Entry) error {
	var only *Entry
	if !entry.Kept() {
		only = entry
	}
	_, found, err := l.scan(ctx, only)
	if err != nil {
		return err
	}
	defer found.close()
	l.publish(found)
	if l.spare == nil {
		l.spare = &stage{}
	}
	for name := range found.parts {
		l.spare.add(name, found.get(name))
	}
	return nil
}

func (l *Layer) publish(found *stage) {
	for name := range found.parts {
		if data := found.get(name); data != nil {
			l.store.options.Cache.Put(partKind, l.key(name), data)
		}
	}
}

func (l *Layer) key(name part) string {
	return fmt.Sprintf("%s/%d/%d", l.Digest, name.chunk, name.ordinal)
}

// scan reads the whole layer, and returns its index and the files worth keeping, or only one file.
func (l *Layer) scan(ctx context.Context, only *Entry) (index, *stage, error) {
	if l.failed[l] != nil {
		return nil, nil, l.failed[l]
	}
	var found *stage
	files, err := retry.Do(ctx, func(attempt int) (index, time.Duration, error) {
		found = &stage{}
		files, err := l.scanOnce(ctx, scanner{only: only, keep: found.add})
		if err != nil {
			found.close()
		}
		if errors.Is(err, errDropped) && attempt < maxAttempts {
			return nil, 0, err
		}
		return files, retry.Stop, err
	})
	if err != nil {
		l.failed[l] = fmt.Errorf("layer %s: %w", short(l.stored.Digest), damaged(err))
		return nil, nil, l.failed[l]
	}
	return files, found, nil
}

func (l *Layer) scanOnce(ctx context.Context, pass scanner) (index, error) {
	stream, err := l.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return pass.scan(stream)
}

func short(digest v1.Hash) string {
	return fmt.Sprintf("%s:%.12s", digest.Algorithm, digest.Hex)
}
