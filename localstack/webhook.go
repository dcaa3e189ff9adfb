package localstack

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/hoist-data/hoist/functions/api"
	"github.com/hoist-data/hoist/shared/fetchguard"
	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/record"
	"github.com/hoist-data/hoist/shared/saved"
)

func webhookSecret(name string) string { return "webhooks/" + name }

// announce posts an ended job's result to its task's webhook, and records in the task whether that
// worked. It comes before the job's release, so a crash can repeat it but not lose it.
func (s *Stack) announce(ctx context.Context, id string) error {
	j, err := s.jobs.Get(ctx, id)
	if err != nil || j.Task.Name == "" {
		return err
	}
	t, err := s.tasks.Get(ctx, j.Task.Name)
	if errors.Is(err, record.ErrNotFound) || err == nil && t.Webhook == "" {
		return nil
	}
	if err != nil {
		return err
	}
	address, err := s.lasting.Get(ctx, webhookSecret(t.Name))
	if err != nil {
		return err
	}
	body, err := json.Marshal(api.Show(j))
	if err != nil {
		return err
	}
	client := *http.DefaultClient
	if t.Guarded {
		client = *s.guardedClient
	}
	// A redirect would turn the POST into a GET.
	client.Timeout, client.CheckRedirect = 10*time.Second, func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	_, err = flow.Attempt(ctx, s.Load.Retry, func(ctx context.Context, body []byte) (struct{}, error) {
		return struct{}{}, post(ctx, &client, address, body)
	}, body)
	if ctx.Err() != nil {
		return err
	}
	problem := ""
	if err != nil {
		problem = fmt.Sprintf("the webhook was not told of job %s: %s", id, err)
	}
	_, err = s.tasks.Replace(ctx, t.Name, func(t *saved.Task) (*saved.Task, error) {
		if t != nil {
			t.WebhookProblem = problem
		}
		return t, nil
	})
	return err
}

// post leaves the address, which is a secret, out of its errors.
func post(ctx context.Context, client *http.Client, address string, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return errors.New("its URL is not valid")
	}
	request.Header.Set("Content-Type", "application/json")
	reply, err := client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		if errors.Is(err, fetchguard.ErrForbidden) {
			return withURL.Err
		}
		return flow.Transient(withURL.Err)
	}
	defer reply.Body.Close()
	switch err = fmt.Errorf("it answered %s", reply.Status); {
	case reply.StatusCode < 300:
		return nil
	case reply.StatusCode >= 500 || reply.StatusCode == http.StatusTooManyRequests:
		return flow.Transient(err)
	}
	return err
}
