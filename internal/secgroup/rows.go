package secgroup

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"holdfast/internal/awserr"
	"holdfast/internal/ruleset"
)

// readRules gives a group's rules with their IDs and tags.
func readRules(ctx context.Context, api ec2.DescribeSecurityGroupRulesAPIClient, groupID string) ([]ruleset.Permission, error) {
	var rows []ruleset.Permission
	pages := ec2.NewDescribeSecurityGroupRulesPaginator(api, &ec2.DescribeSecurityGroupRulesInput{
		Filters: filterOn("group-id", groupID), MaxResults: aws.Int32(pageSize),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, fmt.Errorf("reading the rules of %s: %w", groupID, awserr.Plain(err))
		}
		for _, in := range page.SecurityGroupRules {
			// A row that cannot be understood equals no rule, and the group's own read reports it.
			if row, err := ruleFromSDK(in); err == nil {
				rows = append(rows, row)
			}
		}
	}
	return rows, nil
}

// findRow prefers the same spelling, since an old group can hold one rule in two.
func findRow(rows []ruleset.Permission, rule ruleset.Permission) *ruleset.Permission {
	i := slices.IndexFunc(rows, func(row ruleset.Permission) bool { return ruleset.ComparePermissions(row, rule) == 0 })
	if i < 0 {
		i = slices.IndexFunc(rows, func(row ruleset.Permission) bool { return row.Rule == rule.Rule })
	}
	if i < 0 {
		return nil
	}
	return &rows[i]
}
