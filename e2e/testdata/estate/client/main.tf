# A rule for the group of ../network.

data "aws_security_group" "shared" {
  name = "shared"
}

resource "aws_security_group_rule" "https" {
  security_group_id = data.aws_security_group.shared.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["0.0.0.0/0"]
}

output "groups" {
  value = { shared = data.aws_security_group.shared.id }
}
