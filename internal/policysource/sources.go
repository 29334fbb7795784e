package policysource

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/internal/awserr"
	"holdfast/internal/drift"
	"holdfast/internal/parallel"
	"holdfast/internal/policy"
)

// sourcesFolder is beside the root. One listing of it says which sources have changed.
const sourcesFolder = "sources"

// maxPublishedSize is lower than the root's limit, so that no team can use up the memory that the guardrails need.
const maxPublishedSize = policy.MaxFileSize

// SourceOf gives the object that holds one of the root's sources. Those that the follow function writes are in a
// folder of their own, so that it needs no right to write a team's.
func (o *Object) SourceOf(spec *policy.SourceSpec) *Object {
	key := o.sourcesPrefix() + spec.Name + ".zip"
	if spec.IsFollowed() {
		key = o.sourcesPrefix() + "followed/" + spec.Name + ".zip"
	}
	return &Object{API: o.API, Bucket: o.Bucket, Key: key}
}

// SourcesPrefix is where the sources of the root with this key are.
func SourcesPrefix(rootKey string) string {
	folder, _ := path.Split(rootKey)
	return folder + sourcesFolder + "/"
}

func (o *Object) sourcesPrefix() string { return SourcesPrefix(o.Key) }

// cachedSource is what the object with this ETag gave under the current root. A source without an object has no ETag.
type cachedSource struct {
	etag   string
	loaded *policy.LoadedSource
}

// WithSources adds to a root, which need not be the published one, the sources that are beside this object.
func (o *Object) WithSources(ctx context.Context, root *policy.Policy) *policy.Policy {
	if len(root.Sources) == 0 {
		return root
	}
	return root.With(loadedOf(o.refreshSources(ctx, root, nil)))
}

func loadedOf(cached []cachedSource) []*policy.LoadedSource {
	loaded := make([]*policy.LoadedSource, len(cached))
	for i := range cached {
		loaded[i] = cached[i].loaded
	}
	return loaded
}

// refreshSources reads only what has changed since known. Sources fail apart, so it has no error of its own.
func (o *Object) refreshSources(ctx context.Context, root *policy.Policy, known []cachedSource) []cachedSource {
	etags, listErr := o.listSources(ctx)
	next := make([]cachedSource, len(root.Sources))
	_ = parallel.Each(o.Parallel, len(next), func(i int) error {
		spec := root.Sources[i]
		object := o.SourceOf(spec)
		switch etag := etags[object.Key]; {
		case listErr != nil:
			next[i] = failedRead(spec, listErr)
		case known != nil && known[i].etag == etag:
			next[i] = known[i]
		case etag == "":
			next[i].loaded = policy.BrokenSource(spec, fmt.Errorf("%w at %s", policy.ErrNothingYet, object))
		default:
			next[i] = object.readSource(ctx, root, spec)
		}
		return nil
	})
	return next
}

// failedRead has an ETag that no listing gives, so that the source is read again.
func failedRead(spec *policy.SourceSpec, err error) cachedSource {
	return cachedSource{"unread", policy.BrokenSource(spec, err)}
}

func (o *Object) readSource(ctx context.Context, root *policy.Policy, spec *policy.SourceSpec) cachedSource {
	files, etag, err := o.Source(ctx)
	switch _, atFault := errors.AsType[policy.Problems](err); {
	case atFault:
		return cachedSource{etag, policy.BrokenSource(spec, err)}
	case err != nil:
		return failedRead(spec, err)
	}
	return cachedSource{etag, LoadSource(root, spec, files)}
}

// LoadSource is policy.LoadSource within the limit on a published source's size.
func LoadSource(root *policy.Policy, spec *policy.SourceSpec, files policy.Source) *policy.LoadedSource {
	size := 0
	for _, file := range files.Files {
		size += len(file.Data)
	}
	if size > maxPublishedSize && !spec.IsFollowed() {
		return policy.BrokenSource(spec, fmt.Errorf("its files are larger than the limit of %d MB", maxPublishedSize>>20))
	}
	return root.LoadSource(spec, files)
}

func (o *Object) listSources(ctx context.Context) (etags map[string]string, err error) {
	etags = map[string]string{}
	pages := s3.NewListObjectsV2Paginator(o.API, &s3.ListObjectsV2Input{Bucket: &o.Bucket, Prefix: new(o.sourcesPrefix())})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("listing s3://%s/%s: %w", o.Bucket, o.sourcesPrefix(), awserr.Plain(err))
		}
		for _, object := range page.Contents {
			etags[aws.ToString(object.Key)] = aws.ToString(object.ETag)
		}
	}
	return etags, nil
}

// PassingFailure gives the error of a source that could not be read for a reason that may pass, or nil.
func PassingFailure(current *policy.Policy) error {
	i := slices.IndexFunc(current.Loaded, func(s *policy.LoadedSource) bool { return errors.Is(s.Err, drift.ErrTransient) })
	if i < 0 {
		return nil
	}
	return current.Loaded[i].Err
}
