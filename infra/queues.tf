# The queue that detect and remediate each consume, and where whatever keeps failing ends up.

locals {
  queues = {
    for name, function in local.consumers : function.queue => {
      fifo    = function.fifo
      timeout = function.timeout
    }
  }

  # "events" takes what EventBridge could not deliver and what detect failed on when it was delivered.
  dead_letter_queues = merge({ events = { fifo = false } }, local.queues)
}

resource "aws_sqs_queue" "this" {
  for_each = local.queues

  name       = "${var.name}-${each.key}${each.value.fifo ? ".fifo" : ""}"
  fifo_queue = each.value.fifo
  tags       = var.tags

  # AWS advises six timeouts, so that a throttled batch is not handed out twice.
  visibility_timeout_seconds = 6 * each.value.timeout

  kms_master_key_id       = var.kms_key_arn
  sqs_managed_sse_enabled = var.kms_key_arn == null ? true : null

  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead[each.key].arn
    maxReceiveCount     = 5
  })
}

resource "aws_sqs_queue" "dead" {
  for_each = local.dead_letter_queues

  name                      = "${var.name}-${each.key}-dead${each.value.fifo ? ".fifo" : ""}"
  fifo_queue                = each.value.fifo
  message_retention_seconds = 14 * 24 * 3600
  tags                      = var.tags

  kms_master_key_id       = var.kms_key_arn
  sqs_managed_sse_enabled = var.kms_key_arn == null ? true : null
}

resource "aws_sqs_queue_policy" "undelivered_events" {
  queue_url = aws_sqs_queue.dead["events"].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Sid       = "UndeliveredEvents"
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.dead["events"].arn
      Condition = {
        ArnEquals = { "aws:SourceArn" = [for rule in aws_cloudwatch_event_rule.detect : rule.arn] }
      }
    }]
  })
}
