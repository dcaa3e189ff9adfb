package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/hoist-data/hoist/functions/api"
	"github.com/hoist-data/hoist/shared/schema"
)

func (c *cli) catalogCommand() *cobra.Command {
	return &cobra.Command{
		Use: "catalog CONNECTION [TABLE]", Short: "List a connection's tables, or show one's columns and a few rows", Args: cobra.RangeArgs(1, 2),
		Example: "  hoist catalog shop\n  hoist catalog shop sales.orders",
		RunE: c.action(func(ctx context.Context, b backend, args []string) error {
			if len(args) == 2 {
				return c.showTable(b.Table(ctx, args[0], args[1]))
			}
			tables, err := b.Tables(ctx, args[0])
			rows := [][]string{{"TABLE"}}
			for _, table := range tables {
				rows = append(rows, []string{table.String()})
			}
			return listed(c, api.TableList{Tables: append([]schema.TableName{}, tables...)}, err, rows)
		}),
	}
}

func (c *cli) showTable(table api.Table, err error) error {
	columns, names := [][]string{{"COLUMN", "TYPE", "NOTE"}}, []string(nil)
	for _, column := range table.Columns {
		note := ""
		if slices.Contains(table.PrimaryKey, column.Name) {
			note = "primary key"
		} else if column.Required {
			note = "required"
		}
		columns, names = append(columns, []string{column.Name, column.Type, note}), append(names, column.Name)
	}
	if err = listed(c, table, err, columns); err == nil && !c.json {
		fmt.Fprintln(c.stdout)
		printValues(c.stdout, names, table.Rows)
	}
	return err
}
