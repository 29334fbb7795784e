# Which Terraform states follow may read, and the schedule that runs it.

locals {
  follows = length(var.state_buckets) + length(var.state_roles) > 0

  # The S3 backend keeps a workspace's state at env:/NAME/KEY.
  state_keys = [
    for bucket in var.state_buckets : length(bucket.prefixes) == 0 ? tolist(["*"]) : tolist(flatten([
      for prefix in bucket.prefixes : ["${prefix}*", "env:/*/${prefix}*"]
    ]))
  ]

  state_bucket_arns = [for bucket in var.state_buckets : "arn:${local.partition}:s3:::${bucket.name}"]
  state_arns        = flatten([for i, arn in local.state_bucket_arns : [for key in local.state_keys[i] : "${arn}/${key}"]])

  # Each bucket has a statement of its own, or one's prefixes could be listed in another. Workspaces can be found
  # only by listing env:/ itself.
  list_states = [
    for i, bucket in var.state_buckets : merge(
      { Sid = "ListStates${i + 1}", Effect = "Allow", Action = local.permissions.ListStates.actions, Resource = [local.state_bucket_arns[i]] },
      {
        for keys in [local.state_keys[i]] : "Condition" => { StringLike = { "s3:prefix" = concat(keys, ["env:/"]) } }
        if length(bucket.prefixes) > 0
      },
    )
  ]
}

resource "aws_cloudwatch_event_rule" "follow" {
  count = local.follows ? 1 : 0

  name                = "${var.name}-follow"
  description         = "Holdfast: read the Terraform states that have changed"
  schedule_expression = "rate(1 minute)"
  state               = "ENABLED"
  tags                = var.tags
}

resource "aws_lambda_permission" "follow" {
  count = local.follows ? 1 : 0

  statement_id  = "schedule"
  function_name = aws_lambda_function.this["follow"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.follow[0].arn
}

# The next minute's pass does whatever this one would have done. So neither EventBridge nor Lambda retries an event,
# keeps it for over a minute, or sends it to a dead-letter queue.
resource "aws_cloudwatch_event_target" "follow" {
  count = local.follows ? 1 : 0

  target_id = "follow"
  rule      = aws_cloudwatch_event_rule.follow[0].name
  arn       = aws_lambda_function.this["follow"].arn

  retry_policy {
    maximum_retry_attempts       = 0
    maximum_event_age_in_seconds = 60
  }

  depends_on = [aws_lambda_permission.follow, aws_lambda_function_event_invoke_config.follow]
}

resource "aws_lambda_function_event_invoke_config" "follow" {
  count = local.follows ? 1 : 0

  function_name                = aws_lambda_function.this["follow"].function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = 60
}
