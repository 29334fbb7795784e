// Command follow is the Lambda function that reads Terraform states and saves an extract of each for the other two.
// It alone may read states, which hold secrets, and it makes no call to EC2 or IAM.
package main

import (
	"context"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-lambda-go/lambdacontext"

	"holdfast/internal/handler"
)

func main() {
	// Go would otherwise let the heap grow to twice the size of a large state before it collects.
	if megabytes := lambdacontext.MemoryLimitInMB; megabytes > 0 {
		debug.SetMemoryLimit(int64(megabytes) << 20 * 3 / 4)
	}
	log := slog.New(slog.NewJSONHandler(os.Stdout, nil))
	follow, err := handler.FollowFromEnvironment(context.Background(), os.Getenv, log)
	if err != nil {
		log.Error("cannot start", "error", err.Error())
		os.Exit(1)
	}
	lambda.Start(follow)
}
