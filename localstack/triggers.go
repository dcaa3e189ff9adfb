package localstack

import (
	"context"
	"errors"
	"time"

	"github.com/hoist-data/hoist/shared/saved"
)

// work triggers and dispatches jobs until ctx ends, and then waits for them to stop.
func (s *Server) work(ctx context.Context) {
	d := &dispatcher{Stack: s.Stack, log: s.Log, known: map[string]*queued{}, ended: make(chan ending)}
	report := func(doing string, err error) {
		if err != nil && ctx.Err() == nil {
			s.Log.Warn(doing+" failed", "error", err)
		}
	}
	tidied := make(chan struct{})
	go func() {
		defer close(tidied)
		for tick := time.Tick(time.Minute); ctx.Err() == nil; {
			patience, cancel := context.WithTimeout(ctx, failureTimeout)
			report("cleaning up", errors.Join(s.uploads.removeExpired(ctx, s.Now()), s.Reap(patience)))
			cancel()
			select {
			case <-tick:
			case <-ctx.Done():
			}
		}
	}()
	for tick, trigger := time.Tick(time.Second), true; ctx.Err() == nil; {
		if trigger {
			report("starting tasks", s.trigger(ctx))
		}
		report("starting jobs", d.dispatch(ctx, s.Now()))
		select {
		case e := <-d.ended:
			trigger = d.known[e.id].Task.Name != ""
			d.note(e)
		case <-tick:
			trigger = true
		case <-s.woken:
			trigger = false
		case <-ctx.Done():
		}
	}
	for d.running > 0 {
		d.note(<-d.ended)
	}
	<-tidied
}

// trigger starts the runs that are due, and records in each task what kept it from that.
func (s *Server) trigger(ctx context.Context) error {
	return s.withTasks(func() error {
		tasks, err := s.tasks.List(ctx)
		before := s.sightings
		s.sightings = map[string]map[string]sighting{}
		for _, t := range tasks {
			var trouble error
			switch {
			case t.Paused:
			case t.Drop != nil:
				s.sightings[t.ID], trouble = s.sweep(ctx, t, before[t.ID], s.Now())
			case t.Schedule != nil:
				trouble = s.runIfDue(ctx, t, s.Now())
			}
			problem := ""
			if trouble != nil {
				problem = trouble.Error()
			}
			if problem != t.Problem {
				_, updateErr := s.tasks.Update(ctx, t.Name, func(t *saved.Task) error { t.Problem = problem; return nil })
				err = errors.Join(err, trouble, updateErr)
			}
		}
		return err
	})
}
