package awsstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	lambdatypes "github.com/aws/aws-sdk-go-v2/service/lambda/types"
	"github.com/aws/aws-sdk-go-v2/service/sfn"
	"github.com/aws/aws-sdk-go-v2/service/sfn/types"

	"github.com/hoist-data/hoist/shared/awsconfig"
	"github.com/hoist-data/hoist/shared/deployment"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
)

const (
	noExecution = "ExecutionDoesNotExist"
	// visibleWithin is far longer than a new execution takes to be found, or a request to store its job.
	visibleWithin = 10 * time.Minute
)

// ErrRunning means that a job's execution has not ended, as far as can be seen.
var ErrRunning = errors.New("the job is still running")

// Ended asks the trigger function to clear up after a job.
type Ended struct {
	Job string `json:"job"`
}

// JobOf returns the job that an execution belongs to.
func JobOf(executionName string) string {
	id, _, _ := strings.Cut(executionName, "-")
	return id
}

func (t *ticket) name(run int) string { return t.Job + "-" + strconv.Itoa(run) }

func (t *ticket) execution(run int) *string {
	return new(strings.Replace(t.Machine, ":stateMachine:", ":execution:", 1) + ":" + t.name(run))
}

// execute starts the job's next execution, and only then counts it, so repeating it starts one.
func (s *Stack) execute(ctx context.Context, t *ticket, state flow.State) error {
	input, err := json.Marshal(state)
	if err != nil {
		return err
	}
	run := t.Run + 1
	if !s.hasMachine(t) {
		t.Machine = s.Env.Machines[deployment.DefaultSize]
	}
	machine := t.Machine
	_, err = s.machines.StartExecution(ctx, &sfn.StartExecutionInput{StateMachineArn: &t.Machine, Name: new(t.name(run)), Input: new(string(input))})
	if err != nil && !awsconfig.HasCode(err, "ExecutionAlreadyExists") {
		return err
	}
	_, err = s.tickets.Update(ctx, t.Job, func(t *ticket) error {
		if t.Run < run {
			t.Run, t.Since, t.Machine = run, time.Now().UTC(), machine
		}
		return nil
	})
	return err
}

// Cancel stops a job, unless it has already written. A step that is running notices by itself.
func (s *Stack) Cancel(ctx context.Context, id string) (job.Job, error) {
	j, err := s.JobStore.Update(ctx, id, func(j *job.Job) error {
		j.Stop(flow.Cancellation.Message, true)
		return nil
	})
	if err != nil || j.Status != job.Processing {
		return j, err
	}
	t, err := s.tickets.Get(ctx, id)
	if err == nil && t.Run > 0 && s.hasMachine(t) {
		_, err = s.machines.StopExecution(ctx, &sfn.StopExecutionInput{ExecutionArn: t.execution(t.Run), Cause: &flow.Cancellation.Message})
	}
	patience, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	// If the target does not answer in time, the job stays PROCESSING, and is ended later.
	if err = errors.Join(err, s.finish(patience, id, flow.Cancellation)); t != nil && t.Run == 0 {
		_, invokeErr := invoke(ctx, s, s.Env.Trigger, lambdatypes.InvocationTypeEvent, Ended{Job: id})
		err = errors.Join(err, invokeErr)
	}
	if err != nil {
		slog.Warn("a cancelled job is not cleared up yet", "job", id, "error", err)
	}
	return s.Job(ctx, id)
}

func (s *Stack) finish(ctx context.Context, id string, failure flow.Failure) error {
	_, err := Invoke[flow.State](ctx, s, s.Env.Finish, flow.State{Job: id, Failure: &failure})
	return err
}

// Settle deals with a job whose execution has ended, or returns [ErrRunning]. It goes on in a new
// execution, or gives the job the status that its ledger shows, calls announce, and forgets it.
// It can be repeated at any point, and returns the job only if it has now ended.
func (s *Stack) Settle(ctx context.Context, id string, announce func(context.Context, job.Job) error) (*job.Job, error) {
	t, err := s.tickets.Get(ctx, id)
	if errors.Is(err, record.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j, err := s.Job(ctx, id)
	if errors.Is(err, record.ErrNotFound) {
		return nil, s.forgetUnstored(ctx, t)
	} else if err != nil {
		return nil, err
	}
	paused, failure, err := s.outcome(ctx, t, j)
	if err != nil {
		return nil, err
	}
	if paused != nil && !j.Stopping {
		paused.Calls = len(paused.Items)
		return nil, s.execute(ctx, t, *paused)
	}
	if failure != "" {
		if err := s.finish(ctx, id, flow.Failure{Message: failure}); err != nil {
			return nil, fmt.Errorf("job %s has stopped, but its outcome is not known yet: %w", id, errors.Join(err, s.RenewCredentials(ctx, j)))
		}
	}
	// The job may have ended just after it was read.
	if j, err = s.Job(ctx, id); err != nil || j.Status == job.Processing {
		return nil, cmp.Or(err, ErrRunning)
	}
	if err := errors.Join(s.slots.Free(ctx, t.Database, id), s.Env.Files(deployment.JobSecrets).DeleteAll(ctx, id)); err != nil {
		return nil, err
	}
	// The next job should not wait for a webhook.
	dispatchErr := s.Dispatch(ctx, time.Now())
	if err := announce(ctx, j); err != nil {
		return nil, err
	}
	return &j, errors.Join(dispatchErr, s.tickets.Put(ctx, id, nil))
}

// outcome returns the state in which the execution paused, if it did, and why the failure step must still run, if it must.
func (s *Stack) outcome(ctx context.Context, t *ticket, j job.Job) (paused *flow.State, failure string, err error) {
	if !s.hasMachine(t) {
		if t.Run == 0 && !j.Stopping {
			return nil, "", ErrRunning
		}
		return nil, "the job's compute size was removed while it ran", nil
	}
	// A short execution can end before it is counted.
	found, err := s.machines.DescribeExecution(ctx, &sfn.DescribeExecutionInput{ExecutionArn: t.execution(max(t.Run, 1))})
	switch missing := awsconfig.HasCode(err, noExecution); {
	case missing && (t.Run == 0 && j.Stopping || t.Run > 0 && time.Since(t.Since) > visibleWithin):
		return nil, "the job's execution cannot be found", nil
	case missing || err == nil && found.Status == types.ExecutionStatusRunning:
		return nil, "", ErrRunning
	case err != nil:
		return nil, "", err
	case found.Status != types.ExecutionStatusSucceeded:
		return nil, fmt.Sprintf("the job's execution ended as %s before the job did", found.Status), nil
	}
	var state flow.State
	if err := json.Unmarshal([]byte(aws.ToString(found.Output)), &state); err != nil || state.Resume == "" {
		return nil, "", err
	}
	t.Run = max(t.Run, 1)
	return &state, flow.Cancellation.Message, nil
}

// forgetUnstored clears up after a request that died between its ticket and its job.
func (s *Stack) forgetUnstored(ctx context.Context, t *ticket) error {
	if time.Since(t.Since) < visibleWithin {
		return ErrRunning
	}
	// A request that is repeated with its idempotency key can still use the ticket, and has just renewed it.
	kept, err := s.tickets.Replace(ctx, t.Job, func(now *ticket) (*ticket, error) {
		if now != nil && now.Since.Equal(t.Since) {
			return nil, nil
		}
		return now, nil
	})
	if err != nil || kept != nil {
		return err
	}
	return s.Env.Files(deployment.JobSecrets).DeleteAll(ctx, t.Job)
}

// Unsettled lists the jobs that [Stack.Settle] should look at in case an event was lost, and frees the slots that no job has.
func (s *Stack) Unsettled(ctx context.Context) (ids []string, err error) {
	// A slot is taken after its ticket is made, so the slots are read first.
	slots, err := s.slots.List(ctx)
	if err != nil {
		return nil, err
	}
	tickets, err := s.tickets.List(ctx)
	if err != nil {
		return nil, err
	}
	known := map[string]bool{}
	for _, t := range tickets {
		known[t.Job] = true
		// Looking at every job of a long queue would be slow, so each is looked at in one minute of the hour.
		if waited := time.Since(t.Since); t.Run > 0 || waited > visibleWithin && int(waited.Minutes())%60 == 11 {
			ids = append(ids, t.Job)
		}
	}
	for _, taken := range slots {
		for _, holder := range taken.Holders {
			if !known[holder] {
				err = errors.Join(err, s.slots.Free(ctx, taken.Thing, holder))
			}
		}
	}
	return ids, err
}
