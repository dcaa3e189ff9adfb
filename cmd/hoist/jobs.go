package main

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/hoist-data/hoist/localstack"
	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/task"
)

func (c *cli) jobsCommand() *cobra.Command {
	var limit uint16
	command := &cobra.Command{
		Use:     "jobs [ID]",
		Short:   "List past jobs, or show one in full",
		Example: "  hoist jobs\n  hoist jobs --limit 100 --json",
		Args:    cobra.MaximumNArgs(1),
	}
	command.Flags().Uint16Var(&limit, "limit", 20, "list the newest `N` jobs")
	command.RunE = func(command *cobra.Command, ids []string) error {
		ctx := command.Context()
		return c.withStack(ctx, func(stack *localstack.Stack) error {
			if len(ids) == 0 {
				jobs, err := stack.Env.Jobs.List(ctx, int(limit))
				if err == nil {
					c.listJobs(jobs)
				}
				return err
			}
			j, err := stack.Env.Jobs.Get(ctx, ids[0])
			if err != nil {
				return fmt.Errorf("job %s: %w", ids[0], err)
			}
			if !c.json {
				c.listJobs([]job.Job{j})
				fmt.Fprintln(c.stdout)
			}
			_ = c.report(j) // Showing a failed job is itself a success.
			return nil
		})
	}
	return command
}

func (c *cli) listJobs(jobs []job.Job) {
	if c.json {
		list := struct {
			Jobs []job.Result `json:"jobs"`
		}{Jobs: []job.Result{}}
		for _, j := range jobs {
			list.Jobs = append(list.Jobs, j.Result)
		}
		c.printJSON(list)
		return
	}
	if len(jobs) == 0 {
		fmt.Fprintln(c.stderr, "No jobs yet.")
		return
	}
	rows := [][]string{{"ID", "STARTED", "TOOK", "STATUS", "TABLE", "READ", "INSERTED", "UPDATED", "SKIPPED", "REJECTED", "ERROR"}}
	for _, j := range jobs {
		status, problem := string(j.Status), ""
		switch {
		case j.Cancelled:
			status += " (cancelled)"
		case j.Task.Write.DryRun:
			status += " (dry run)"
		case j.Task.Action == task.Create:
			status += " (create)"
		}
		if j.Error != nil {
			problem = cell.Excerpt([]byte(*j.Error))
		}
		rows = append(rows, []string{
			j.ID, j.Started.Local().Format(time.DateTime), took(j.Result), status, j.Table, humanize.Comma(j.Read),
			humanize.Comma(j.Inserted), humanize.Comma(j.Updated), humanize.Comma(j.Skipped), humanize.Comma(j.Rejected), problem,
		})
	}
	printTable(c.stdout, rows)
}

func took(r job.Result) string {
	if r.Finished.IsZero() {
		return "-"
	}
	duration := r.Finished.Sub(r.Started)
	if duration < time.Second {
		return duration.Round(time.Millisecond).String()
	}
	return duration.Round(100 * time.Millisecond).String()
}
