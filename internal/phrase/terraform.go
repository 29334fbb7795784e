package phrase

import "regexp"

var ruleByID = regexp.MustCompile(`(?:^|\.)aws_vpc_security_group_(?:in|e)gress_rule\.[^.\["]+(?:\[\d+\]|\["(?:[^"\\]|\\.)*"\])?$`)

// IsRuleByID reports whether the address is that of an aws_vpc_security_group_*_rule. Terraform knows such a rule by
// its ID, and any other rule by its content.
func IsRuleByID(address string) bool { return ruleByID.MatchString(address) }
