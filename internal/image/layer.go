package image

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// Kinds of cache entry. The number changes with the format, or with what is kept.
const (
	indexKind = "layer-index-1"
	chunkKind = "layer-files-1"
)

// memoryBudget bounds the kept files that a store holds in memory, beside the cache.
const memoryBudget = 32 << 20

// A Layer is one archive of an image. Images of one store share their layers.
type Layer struct {
	Digest      string
	Size        int64             // as stored
	Annotations map[string]string // from the manifest

	store *Store
	blob  func(context.Context) (io.ReadCloser, error)
	*contents
}

// contents is what has been learnt about one digest.
type contents struct {
	mu       sync.Mutex
	files    index
	chunks   map[uint32][]byte
	uncached *stage
	failed   map[*Layer]error // another image may have a sound copy
}

func (l *Layer) index(ctx context.Context) (index, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.files == nil {
		if cached, ok := l.store.options.Cache.Get(indexKind, l.Digest); ok {
			l.files = cached
		} else if _, err := l.scan(ctx, nil); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

func (l *Layer) read(ctx context.Context, entry *Entry) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	at := entry.content
	chunk, ok := l.chunks[at.chunk]
	if !ok && at.chunk > 0 {
		if l.uncached != nil {
			chunk = l.uncached.get(at.chunk)
		} else {
			chunk, _ = l.store.options.Cache.Get(chunkKind, l.chunkKey(at.chunk))
		}
		if chunk != nil && l.store.held.Add(int64(len(chunk))) <= memoryBudget {
			l.chunks[at.chunk] = chunk
		}
	}
	if end := int64(at.offset) + entry.Size; end <= int64(len(chunk)) {
		return chunk[at.offset:end:end], nil
	}
	return l.scan(ctx, entry)
}

func (l *Layer) chunkKey(number uint32) string {
	return fmt.Sprintf("%s/%d", l.Digest, number)
}

// scan reads the whole layer, fills the cache, and returns the content of want.
func (l *Layer) scan(ctx context.Context, want *Entry) (content []byte, err error) {
	if err := l.failed[l]; err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("layer %s: %w", shortDigest(l.Digest), err)
			l.failed[l] = err
		}
	}()
	stream, err := l.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	// Until the digest has been checked, the chunks are not known to be this layer's.
	staged := &stage{chunks: map[uint32]stagedChunk{}}
	pass := scanner{want: want, keep: staged.add}
	files, err := pass.scan(stream)
	if err != nil {
		staged.close()
		return nil, damaged(err)
	}
	l.keep(files, staged)
	return pass.got, nil
}

// keep moves what a pass found to the cache, or holds on to it if the cache does not take it.
func (l *Layer) keep(files index, staged *stage) {
	shared := l.store.options.Cache
	for number := range staged.chunks {
		if chunk := staged.get(number); chunk != nil {
			shared.Put(chunkKind, l.chunkKey(number), chunk)
		}
	}
	shared.Put(indexKind, l.Digest, files)
	l.files = files
	if _, stored := shared.Get(indexKind, l.Digest); stored || l.uncached != nil {
		staged.close()
	} else {
		l.uncached = staged
	}
}

func shortDigest(digest string) string {
	return digest[:min(len(digest), len("sha256:")+12)]
}
