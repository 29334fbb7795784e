# The bucket and the first policy.

locals {
  bucket     = aws_cloudformation_stack.storage.outputs["Bucket"]
  bucket_arn = "arn:${local.partition}:s3:::${local.bucket}"
  policy_key = "policy/policies.zip"

  # The code looks for sources in this folder beside the root policy.
  sources_prefix = "policy/sources/"
  sources_arn    = "${local.bucket_arn}/${local.sources_prefix}"
}

# Terraform can only delete a bucket or refuse to destroy. CloudFormation can let go of one, with
# its versioning, encryption and policy intact, so the journal outlives the installation.
resource "aws_cloudformation_stack" "storage" {
  name          = "${var.name}-storage"
  template_body = file("${path.module}/storage.yaml")
  tags          = var.tags

  parameters = {
    KmsKeyArn          = var.kms_key_arn == null ? "" : var.kms_key_arn
    TrailArn           = var.create_trail ? local.trail_arn : ""
    TrailRetentionDays = var.trail_retention_days
  }

  lifecycle {
    # A new stack would mean a new bucket, without the policy, the pauses or the journal.
    ignore_changes = [name]

    precondition {
      condition     = local.covers_home || local.has_members
      error_message = "No account is left to cover. Check accounts, allowed_accounts and forbidden_accounts."
    }
  }
}

# Holdfast tells YAML from a zip by content, so the seed can sit at the key that `holdfast publish` writes.
resource "aws_s3_object" "starter_policy" {
  bucket = local.bucket
  key    = local.policy_key
  source = coalesce(var.starter_policy, "${path.module}/../policies/guardrails.yaml")

  override_provider {
    default_tags {
      tags = {}
    }
  }

  lifecycle {
    # Once written, the object belongs to whoever publishes.
    ignore_changes = all
  }
}
