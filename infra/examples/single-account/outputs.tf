output "shell_exports" {
  description = "Sets up the command line."
  value       = module.holdfast.shell_exports
}

output "bucket" {
  description = "The bucket that holds the policy, the state and the journal."
  value       = module.holdfast.bucket
}

output "topic_arn" {
  description = "The topic of alerts and alarms."
  value       = module.holdfast.topic_arn
}

output "operator_policy" {
  description = "An IAM policy document for people who use the command line."
  value       = module.holdfast.operator_policy
}

output "functions" {
  description = "The name, role and environment of each function."
  value       = module.holdfast.functions
}

output "source_policies" {
  description = "For each published source, an IAM policy document for its team's pipeline."
  value       = module.holdfast.source_policies
}
