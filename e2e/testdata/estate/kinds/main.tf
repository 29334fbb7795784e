# One group of each kind: with inline blocks, with either type of rule resource, and with neither.

variable "inline_port" { default = 443 }
variable "release" { default = 1 }

locals {
  rules = {
    https = { port = 443, from = "0.0.0.0/0" }
    ssh   = { port = 22, from = "10.8.0.0/16" }
  }
}

# A change that touches no group.
resource "terraform_data" "release" {
  input = var.release
}

resource "aws_security_group" "inline" {
  name = "inline"

  ingress {
    description = "Public web"
    protocol    = "tcp"
    from_port   = var.inline_port
    to_port     = var.inline_port
    cidr_blocks = ["0.0.0.0/0"]
  }

  ingress {
    protocol    = "tcp"
    from_port   = 22
    to_port     = 22
    cidr_blocks = ["10.8.0.0/16"]
  }
}

resource "aws_security_group" "classic" {
  name = "classic"
}

resource "aws_security_group_rule" "classic" {
  for_each          = local.rules
  security_group_id = aws_security_group.classic.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = each.value.port
  to_port           = each.value.port
  cidr_blocks       = [each.value.from]
}

resource "aws_security_group" "standalone" {
  name = "standalone"
}

resource "aws_vpc_security_group_ingress_rule" "standalone" {
  for_each          = local.rules
  security_group_id = aws_security_group.standalone.id
  ip_protocol       = "tcp"
  from_port         = each.value.port
  to_port           = each.value.port
  cidr_ipv4         = each.value.from
}

resource "aws_security_group" "bare" {
  name = "bare"
}

output "groups" {
  value = {
    inline     = aws_security_group.inline.id
    classic    = aws_security_group.classic.id
    standalone = aws_security_group.standalone.id
    bare       = aws_security_group.bare.id
  }
}
