variable "name" { type = string }
variable "ports" { type = list(number) }
variable "ranges" { type = list(string) }

resource "aws_security_group" "this_name_prefix" {
  count       = 1
  name_prefix = "${var.name}-"
  tags        = { Name = var.name }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "ingress_rules" {
  count             = length(var.ports)
  security_group_id = aws_security_group.this_name_prefix[0].id
  type              = "ingress"
  description       = "Port ${var.ports[count.index]}"
  protocol          = "tcp"
  from_port         = var.ports[count.index]
  to_port           = var.ports[count.index]
  cidr_blocks       = var.ranges
  ipv6_cidr_blocks  = []
  prefix_list_ids   = []
}

resource "aws_security_group_rule" "ingress_with_self" {
  count             = 1
  security_group_id = aws_security_group.this_name_prefix[0].id
  type              = "ingress"
  protocol          = "-1"
  from_port         = -1
  to_port           = -1
  self              = true
}

resource "aws_security_group_rule" "egress_rules" {
  count             = 1
  security_group_id = aws_security_group.this_name_prefix[0].id
  type              = "egress"
  description       = "All protocols"
  protocol          = "-1"
  from_port         = -1
  to_port           = -1
  cidr_blocks       = ["0.0.0.0/0"]
}

output "id" {
  value = aws_security_group.this_name_prefix[0].id
}
