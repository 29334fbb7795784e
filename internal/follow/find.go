// Package follow finds Terraform states in S3, reads them, and keeps a source's extract up to date with them.
package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"holdfast/internal/awserr"
	"holdfast/internal/policy"
)

// S3API is every call that is made on a bucket of states.
type S3API interface {
	s3.ListObjectsV2APIClient
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// Found is a state as a listing shows it. Its address is s3://BUCKET/KEY.
type Found struct {
	Address, ETag string
	Size          int64
	Modified      time.Time
}

// ErrNoMatch means that the bucket could be listed, and holds no state that fits the pattern.
var ErrNoMatch = errors.New("matches no state")

// workspaces is where the S3 backend keeps a workspace's state, as env:/WORKSPACE/KEY.
const workspaces = "env:/"

// Find lists the states that match s3://BUCKET/PATTERN, in any workspace, sorted by address. A * crosses slashes.
// Its errors name the pattern. If nothing matches, the error is ErrNoMatch.
func Find(ctx context.Context, api S3API, pattern string) ([]Found, error) {
	return find(pattern, func(bucket, prefix string) ([]Found, error) { return list(ctx, api, bucket, prefix) })
}

func find(pattern string, list func(bucket, prefix string) ([]Found, error)) ([]Found, error) {
	if err := policy.CheckStatePattern(pattern); err != nil {
		return nil, err
	}
	bucket, keyPattern := split(pattern)
	var found []Found
	for _, prefix := range prefixes(keyPattern) {
		listed, err := list(bucket, prefix)
		if err != nil {
			return nil, fmt.Errorf("%s: cannot list s3://%s/%s: %w", pattern, bucket, prefix, err)
		}
		for _, object := range listed {
			if matches(pattern, object.Address) {
				found = append(found, object)
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s %w", pattern, ErrNoMatch)
	}
	slices.SortFunc(found, func(a, b Found) int { return cmp.Compare(a.Address, b.Address) })
	return found, nil
}

// prefixes do not overlap. All workspaces are listed together, which takes a call for 1,000 keys and not for each.
func prefixes(keyPattern string) []string {
	literal, _, _ := strings.Cut(keyPattern, "*")
	if strings.HasPrefix(literal, workspaces) || strings.HasPrefix(workspaces, literal) {
		return []string{literal}
	}
	return []string{literal, workspaces}
}

func matches(pattern, address string) bool {
	wantedBucket, keyPattern := split(pattern)
	bucket, key := split(address)
	if bucket != wantedBucket || strings.HasSuffix(key, ".tflock") || strings.HasSuffix(key, "/") {
		return false
	}
	named, inWorkspace := strings.CutPrefix(key, workspaces)
	_, keyInWorkspace, hasKey := strings.Cut(named, "/")
	return policy.Glob(keyPattern, key) || inWorkspace && hasKey && policy.Glob(keyPattern, keyInWorkspace)
}

func split(address string) (bucket, key string) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	return bucket, key
}

func list(ctx context.Context, api s3.ListObjectsV2APIClient, bucket, prefix string) ([]Found, error) {
	var listed []Found
	pages := s3.NewListObjectsV2Paginator(api, &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awserr.Plain(err)
		}
		for _, object := range page.Contents {
			listed = append(listed, Found{
				Address: "s3://" + bucket + "/" + aws.ToString(object.Key), ETag: aws.ToString(object.ETag),
				Size: aws.ToInt64(object.Size), Modified: aws.ToTime(object.LastModified),
			})
		}
	}
	return listed, nil
}
