variable "node_name" { type = string }

locals {
  node_rules = {
    ingress_cluster_443     = { type = "ingress", protocol = "tcp", port = 443, cluster = true }
    ingress_cluster_kubelet = { type = "ingress", protocol = "tcp", port = 10250, cluster = true }
    ingress_self_coredns    = { type = "ingress", protocol = "udp", port = 53, self = true }
    egress_all              = { type = "egress", protocol = "-1", port = 0, ranges = ["0.0.0.0/0"] }
  }
}

resource "aws_security_group" "cluster" {
  count       = 1
  name_prefix = "cluster-"

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group" "node" {
  count       = 1
  name_prefix = "${var.node_name}-"
  tags        = { "kubernetes.io/cluster/prod" = "owned" }

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_security_group_rule" "cluster" {
  for_each                 = { ingress_nodes_443 = 443 }
  security_group_id        = aws_security_group.cluster[0].id
  type                     = "ingress"
  description              = "Nodes to the API"
  protocol                 = "tcp"
  from_port                = each.value
  to_port                  = each.value
  source_security_group_id = aws_security_group.node[0].id
}

resource "aws_security_group_rule" "node" {
  for_each                 = local.node_rules
  security_group_id        = aws_security_group.node[0].id
  type                     = each.value.type
  description              = each.key
  protocol                 = each.value.protocol
  from_port                = each.value.port
  to_port                  = each.value.port
  cidr_blocks              = try(each.value.ranges, null)
  self                     = try(each.value.self, null)
  source_security_group_id = try(each.value.cluster, false) ? aws_security_group.cluster[0].id : null
}

output "cluster" {
  value = aws_security_group.cluster[0].id
}

output "node" {
  value = aws_security_group.node[0].id
}
