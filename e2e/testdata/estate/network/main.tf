# A group whose only rule is in the state of ../client.

resource "aws_security_group" "shared" {
  name = "shared"
}

output "groups" {
  value = { shared = aws_security_group.shared.id }
}
