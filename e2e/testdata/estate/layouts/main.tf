# Modules in the shape of terraform-aws-modules' security-group and eks.

variable "second" {
  type    = bool
  default = false
}

module "web" {
  source = "./security-group"
  name   = "web"
  ports  = var.second ? [443, 8443] : [80, 443, 8443]
  ranges = ["10.1.0.0/16", "10.2.0.0/16", "10.3.0.0/16"]
}

module "eks" {
  source    = "./eks"
  for_each  = toset(["prod"])
  node_name = var.second ? "workers" : "nodes"
}

output "groups" {
  value = { web = module.web.id, cluster = module.eks["prod"].cluster, node = module.eks["prod"].node }
}
