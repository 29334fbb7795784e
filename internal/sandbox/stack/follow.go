package stack

import (
	"context"
	"strings"

	"holdfast/internal/follow"
	"holdfast/internal/handler"
)

// NewFollow gives a follow function that has just started, and so remembers nothing.
func (s *Stack) NewFollow() *handler.Follow {
	function := s.function(Detector)
	function.Engine.KindOf = nil // it has no right to read a resource
	return &handler.Follow{Handler: function, Follower: &follow.Follower{
		Root: function.Policy, Extracts: s.Bucket, States: func(string) follow.S3API { return s.Bucket },
	}}
}

// FollowOnce invokes follow as its schedule does. The looks that it queues wait for Run.
func (s *Stack) FollowOnce(ctx context.Context) error {
	_, err := s.Follow.Invoke(ctx, s.scheduledEvent())
	return err
}

// SetState writes the state at s3://BUCKET/KEY or, for nil, deletes it. The one bucket answers to every name.
func (s *Stack) SetState(address string, data []byte) {
	_, key, _ := strings.Cut(strings.TrimPrefix(address, "s3://"), "/")
	s.Bucket.Set(key, data)
}
