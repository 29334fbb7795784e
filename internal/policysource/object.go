package policysource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/internal/awserr"
	"holdfast/internal/drift"
	"holdfast/internal/policy"
)

// ReadAPI is every S3 call that reading a policy makes.
type ReadAPI interface {
	s3.ListObjectsV2APIClient
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// ErrMissing means that the bucket has no such object.
var ErrMissing = errors.New("there is no such object")

var errUnchanged = errors.New("not modified")

// Object is a policy that is one S3 object.
type Object struct {
	API         ReadAPI
	Bucket, Key string
	// Parallel is how many sources are read at once. Zero means one by one.
	Parallel int

	mutex sync.Mutex
	// What the object with this ETag gave, a fault included.
	etag   string
	policy *policy.Policy
	fault  error
	// sources belongs to that policy, and whole is the two together.
	sources []cachedSource
	whole   *policy.Policy
}

func (o *Object) String() string { return "s3://" + o.Bucket + "/" + o.Key }

// Load asks S3 every time, so that a change takes effect at once, and parses only what has changed.
// It never falls back on an earlier policy. An error that matches drift.ErrTransient says nothing of the policy.
//
// A root with sources costs one listing more. A source that cannot be used is no error: the policy says so.
func (o *Object) Load(ctx context.Context) (*policy.Policy, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	if o.loadRoot(ctx); o.fault != nil || len(o.policy.Sources) == 0 {
		return o.policy, o.fault
	}
	if next := o.refreshSources(ctx, o.policy, o.sources); !slices.Equal(next, o.sources) {
		o.sources, o.whole = next, o.policy.With(loadedOf(next))
	}
	return o.whole, nil
}

// LoadRoot is Load without the sources.
func (o *Object) LoadRoot(ctx context.Context) (*policy.Policy, error) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	o.loadRoot(ctx)
	return o.policy, o.fault
}

func (o *Object) loadRoot(ctx context.Context) {
	source, etag, err := o.fetch(ctx, o.etag)
	if errors.Is(err, errUnchanged) {
		return
	}
	o.etag, o.policy, o.fault, o.sources, o.whole = etag, nil, err, nil, nil
	if err == nil {
		o.policy, o.fault = policy.Load(source)
	}
}

// Source reads the object's files, and gives its ETag even where they are at fault.
func (o *Object) Source(ctx context.Context) (source policy.Source, etag string, err error) {
	return o.fetch(ctx, "")
}

func (o *Object) fetch(ctx context.Context, knownETag string) (policy.Source, string, error) {
	in := &s3.GetObjectInput{Bucket: &o.Bucket, Key: &o.Key}
	if knownETag != "" {
		in.IfNoneMatch = &knownETag
	}
	out, err := o.API.GetObject(ctx, in)
	switch {
	case awserr.Status(err) == http.StatusNotModified || awserr.Is(err, "NotModified"):
		return policy.Source{}, "", errUnchanged
	case awserr.Is(err, "NoSuchKey"):
		return policy.Source{}, "", fmt.Errorf("reading the policy %s: %w", o, ErrMissing)
	case err != nil:
		return policy.Source{}, "", fmt.Errorf("reading the policy %s: %w", o, awserr.Plain(err))
	}
	defer out.Body.Close()
	source, err := policy.ReadObject(path.Base(o.Key), aws.ToInt64(out.ContentLength), out.Body)
	if _, atFault := errors.AsType[policy.Problems](err); err != nil && !atFault {
		return policy.Source{}, "", fmt.Errorf("%w: %w", drift.ErrTransient, err)
	}
	return source, aws.ToString(out.ETag), err
}
