package api

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/task"
	"github.com/hoist-data/hoist/shared/upload"
)

// A request waits for its job only while the sources are known to be no larger than this.
const smallBytes = 5e6

// Request asks for a load, or for part of one.
type Request struct {
	Sources  []string      `json:"sources,omitempty" maxItems:"10000" doc:"Uploads, as upload://ID, or http and https URLs."`
	To       string        `json:"to,omitempty" doc:"The name of a connection, or a PostgreSQL URL."`
	Table    string        `json:"table,omitempty"`
	Read     task.Reading  `json:"read,omitzero" required:"false"`
	Write    task.Writing  `json:"write,omitzero" required:"false"`
	Priority task.Priority `json:"priority,omitempty" enum:"high,medium,low"`
}

// NewUpload announces a file.
type NewUpload struct {
	Name string `json:"name" minLength:"1" maxLength:"255"`
	Size int64  `json:"size" minimum:"0"`
}

type loadInput struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"512" doc:"Repeating a request with its key returns the first one's job."`
	Wait           bool   `query:"wait" default:"true" doc:"Whether to wait for a small job."`
	Body           Request
}

// jobReply has status 200 for a job that has ended, well or badly, and 202 for one to poll.
type jobReply struct {
	Status   int
	Location string `header:"Location"`
	Body     job.Result
}

func (a *API) addLoads(r router) {
	route(r, "begin-upload", "POST /v1/uploads", "Get URLs to send a file to", func(ctx context.Context, in *struct{ Body NewUpload }) (*reply[upload.Upload], error) {
		if in.Body.Size > a.MaxBytes {
			return nil, a.tooLarge()
		}
		return answer(a.Uploads.Begin(ctx, in.Body.Name, in.Body.Size))
	})
	route(r, "resume-upload", "GET /v1/uploads/{id}", "Get new URLs for the missing parts", func(ctx context.Context, in *identified) (*reply[upload.Upload], error) {
		return answer(a.Uploads.Resume(ctx, in.ID))
	})
	route(r, "infer", "POST /v1/infer", "Find a file's dialect, columns, types and first rows", a.starter(task.Infer, false))
	route(r, "plan", "POST /v1/plan", "Rehearse a load, and write nothing", a.starter(task.Load, true))
	route(r, "create", "POST /v1/create", "Make an empty table", a.starter(task.Create, false))
	route(r, "load", "POST /v1/load", "Load a table, creating it if need be", a.starter(task.Load, false))
}

func (a *API) tooLarge() error {
	return huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the file is larger than this server's limit of %d bytes", a.MaxBytes))
}

func (a *API) starter(action task.Action, dryRun bool) func(context.Context, *loadInput) (*jobReply, error) {
	return func(ctx context.Context, in *loadInput) (*jobReply, error) {
		in.Body.Write.DryRun = in.Body.Write.DryRun || dryRun
		t, size, err := a.buildTask(ctx, action, in.Body)
		if err != nil {
			return nil, err
		}
		id := job.NewID()
		if in.IdempotencyKey != "" {
			id, t.Fingerprint = JobID(in.IdempotencyKey), fingerprint(action, in.Body)
		}
		j, err := a.Service.Start(ctx, id, t)
		if err == nil && j.Task.Fingerprint != t.Fingerprint {
			err = record.Invalid(errors.New("that Idempotency-Key was used for a different request"))
		}
		if err == nil && in.Wait && size <= smallBytes {
			j, err = a.await(ctx, j)
		}
		if err == nil && j.TooLarge {
			err = a.tooLarge()
		}
		return replyWith(j, err)
	}
}

// JobID is the id of the job that a request with this idempotency key starts.
func JobID(key string) string { return record.DerivedID("request", key) }

// fingerprint leaves out the target's credentials, so that it cannot be used to guess them.
func fingerprint(action task.Action, request Request) string {
	request.To = task.Redact(request.To)
	encoded, _ := json.Marshal(request)
	return fmt.Sprintf("%s %.8x", action, sha256.Sum256(encoded))
}

// buildTask also returns the size of the uploads.
func (a *API) buildTask(ctx context.Context, action task.Action, request Request) (t task.Task, size int64, err error) {
	t = task.Task{Action: action, Table: request.Table, Read: request.Read, Write: request.Write, Priority: request.Priority}
	for _, address := range request.Sources {
		source := task.Place{Address: address, Guarded: true}
		if id, ok := strings.CutPrefix(address, upload.Scheme+"://"); ok {
			u, err := a.Uploads.Resume(ctx, id)
			if err != nil {
				return t, 0, err
			}
			if size += u.Size; len(u.Missing) > 0 {
				return t, 0, &record.ConflictError{Reason: fmt.Sprintf("upload %s still lacks %d parts", id, len(u.Missing))}
			}
		} else if err := checkFetchable(address); err != nil {
			return t, 0, err
		}
		t.Sources = append(t.Sources, source)
	}
	switch {
	case action == task.Infer:
		t.Table = "inferred"
	case request.To == "" || request.Table == "":
		return t, 0, record.Invalid(errors.New("name both the target (to) and the table"))
	case record.CheckName(request.To) == nil:
		t.Target.Connection = request.To
	default:
		if t.Target.Address, err = a.Service.Confine(request.To); err != nil {
			return t, 0, record.Invalid(err)
		}
	}
	return t, size, record.Invalid(t.Validate())
}

func checkFetchable(address string) error {
	if scheme := (task.Place{Address: address}).Scheme(); scheme != "http" && scheme != "https" {
		return record.Invalid(errors.New("through the API, a source is an upload, or an http or https URL; the server's own files are out of reach"))
	}
	return nil
}

func (a *API) await(ctx context.Context, j job.Job) (_ job.Job, err error) {
	deadline := time.Now().Add(a.Wait)
	for pause := time.Millisecond; err == nil && j.Status == job.Processing && j.Bytes <= smallBytes && time.Now().Before(deadline); pause = min(pause*3/2, time.Second/2) {
		select {
		case <-time.After(pause):
			j, err = a.Service.Job(ctx, j.ID)
		case <-ctx.Done():
			return j, nil
		}
	}
	return j, err
}

// Show gives the rejects as the API's own address for them.
func Show(j job.Job) job.Result {
	if j.Rejects != "" {
		j.Rejects = "/v1/jobs/" + j.ID + "/rejects"
	}
	return j.Result
}

func replyWith(j job.Job, err error) (*jobReply, error) {
	out := &jobReply{Status: http.StatusOK, Location: "/v1/jobs/" + j.ID, Body: Show(j)}
	if j.Status == job.Processing {
		out.Status = http.StatusAccepted
	}
	return out, err
}
