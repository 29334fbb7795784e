output "shell_exports" {
  description = "Sets up the command line: eval \"$(terraform output -raw shell_exports)\"."

  # Empty values are exported too, which clears what another installation left in the shell.
  value = join("", [for key, value in merge(local.settings, { AWS_REGION = local.home_region }) : "export ${key}='${value}'\n"])
}

output "bucket" {
  description = "The bucket that holds the policy, the state and the journal. It stays after a destroy."
  value       = local.bucket
}

output "policy_url" {
  description = "Where `holdfast publish` puts the policy."
  value       = local.settings.HOLDFAST_POLICIES
}

output "topic_arn" {
  description = "The topic of alerts and alarms."
  value       = aws_sns_topic.this["alerts"].arn
}

output "chat_topic_arn" {
  description = "The topic for Amazon Q Developer, or null."
  value       = var.create_chat_topic ? aws_sns_topic.this["chat"].arn : null
}

output "functions" {
  description = "The name, role and environment of detect, of remediate unless read_only is set, and of follow if it is installed."
  value = {
    for key, function in aws_lambda_function.this : key => {
      name        = function.function_name
      role_arn    = function.role
      environment = local.environment[key]
    }
  }
}

output "operator_policy" {
  description = "An IAM policy document that allows every command. Attach it to the people and pipelines that use the command line."
  value       = jsonencode({ Version = "2012-10-17", Statement = local.statements.operator })
}

output "source_policies" {
  description = "For each of published_sources, an IAM policy document that allows publishing that source and no other. Attach it to the team's pipeline."
  value       = { for name, statements in local.publisher_statements : name => jsonencode({ Version = "2012-10-17", Statement = statements }) }
}

output "member_stack" {
  description = "The regions and parameters with which to deploy member.yaml in an account that no stack set reaches."
  value       = { regions = sort(local.event_regions), parameters = local.member_parameters }

  precondition {
    condition     = alltrue([for arn in var.operators : split(":", arn)[4] == local.home_account])
    error_message = "Operators must be roles or users of the home account, which is the only account that the member roles trust."
  }
}
