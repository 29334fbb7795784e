# The second apply changes a rule of each style, destroys a group's last rule resource, and replaces a group.
# It does each once for every timing of the events.

variable "second" {
  type    = bool
  default = false
}

locals {
  timings = toset(["early", "late", "lost"])
  range   = var.second ? "10.9.0.0/16" : "10.8.0.0/16"
}

resource "aws_security_group" "inline" {
  for_each = local.timings
  name     = "${each.key}-inline"

  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = [local.range]
  }
}

resource "aws_security_group" "classic" {
  for_each = local.timings
  name     = "${each.key}-classic"
}

resource "aws_security_group_rule" "classic" {
  for_each          = local.timings
  security_group_id = aws_security_group.classic[each.key].id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_blocks       = [local.range]
}

resource "aws_security_group" "standalone" {
  for_each = local.timings
  name     = "${each.key}-standalone"
}

resource "aws_vpc_security_group_ingress_rule" "standalone" {
  for_each          = local.timings
  security_group_id = aws_security_group.standalone[each.key].id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = local.range
}

resource "aws_security_group" "emptied" {
  for_each = local.timings
  name     = "${each.key}-emptied"
}

resource "aws_vpc_security_group_ingress_rule" "last" {
  for_each          = var.second ? toset([]) : local.timings
  security_group_id = aws_security_group.emptied[each.key].id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.8.0.0/16"
}

resource "aws_security_group" "replaced" {
  for_each    = local.timings
  name        = "${each.key}-replaced"
  description = var.second ? "Second" : "First"
}

resource "aws_vpc_security_group_ingress_rule" "replaced" {
  for_each          = local.timings
  security_group_id = aws_security_group.replaced[each.key].id
  ip_protocol       = "tcp"
  from_port         = 22
  to_port           = 22
  cidr_ipv4         = "10.8.0.0/16"
}

output "groups" {
  value = merge([for timing in local.timings : {
    "${timing}/inline"     = aws_security_group.inline[timing].id
    "${timing}/classic"    = aws_security_group.classic[timing].id
    "${timing}/standalone" = aws_security_group.standalone[timing].id
    "${timing}/emptied"    = aws_security_group.emptied[timing].id
    "${timing}/replaced"   = aws_security_group.replaced[timing].id
  }]...)
}
