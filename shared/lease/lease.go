// Package lease shares things out among processes that have only a record store in common.
package lease

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/record"
)

const (
	// longest is also how long a holder that dies keeps others waiting.
	longest = 2 * time.Minute
	// margin covers clocks that differ, and a write that is still on its way when its time runs out.
	margin = 10 * time.Second
	// patience fits inside an HTTP request.
	patience = 20 * time.Second
)

type lease struct {
	Holder string    `json:"holder"`
	Until  time.Time `json:"until"`
}

var errTaken = errors.New("is being changed by another request")

// Hold calls do while no one else holds the name. Its context ends before the lease does.
func Hold(ctx context.Context, store record.Store, name string, do func(context.Context) error) error {
	leases, holder := record.Table[lease]{Store: store, Kind: "lease"}, job.NewID()
	var deadline time.Time
	take := func(old *lease) (*lease, error) {
		if old != nil && old.Holder != holder && time.Now().Before(old.Until) {
			return nil, errTaken
		}
		deadline = time.Now().Add(longest)
		if own, ok := ctx.Deadline(); ok && own.Before(deadline) {
			deadline = own
		}
		return &lease{Holder: holder, Until: deadline.Add(margin)}, nil
	}
	_, err := leases.Replace(ctx, name, take)
	for giveUp := time.Now().Add(patience); errors.Is(err, errTaken); _, err = leases.Replace(ctx, name, take) {
		if time.Now().After(giveUp) || ctx.Err() != nil {
			return flow.Transient(fmt.Errorf("%s %w", name, err))
		}
		time.Sleep(20*time.Millisecond + rand.N(100*time.Millisecond))
	}
	if err != nil {
		return err
	}
	held, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err = do(held)
	// If this fails, the lease runs out by itself.
	_, _ = leases.Replace(context.WithoutCancel(ctx), name, func(old *lease) (*lease, error) {
		if old != nil && old.Holder == holder {
			return nil, nil
		}
		return old, nil
	})
	return err
}

// Slots limit how many holders a thing has at a time. A slot lasts until it is freed.
type Slots struct{ table record.Table[Taken] }

// Taken lists the holders of one thing.
type Taken struct {
	Thing   string   `json:"thing"`
	Holders []string `json:"holders"`
}

// NewSlots keeps the slots in a store.
func NewSlots(store record.Store) Slots {
	return Slots{record.Table[Taken]{Store: store, Kind: "slots"}}
}

// Take reports whether the holder has a slot now, whether or not it had one before.
func (s Slots) Take(ctx context.Context, thing, holder string, limit int) (bool, error) {
	taken, err := s.table.Replace(ctx, record.DerivedID(thing), func(taken *Taken) (*Taken, error) {
		if taken == nil {
			taken = &Taken{Thing: thing}
		}
		if len(taken.Holders) < limit && !slices.Contains(taken.Holders, holder) {
			taken.Holders = append(taken.Holders, holder)
		}
		return taken, nil
	})
	return err == nil && slices.Contains(taken.Holders, holder), err
}

// Free gives up the holder's slot, if it has one.
func (s Slots) Free(ctx context.Context, thing, holder string) error {
	_, err := s.table.Replace(ctx, record.DerivedID(thing), func(taken *Taken) (*Taken, error) {
		if taken != nil {
			taken.Holders = slices.DeleteFunc(taken.Holders, func(h string) bool { return h == holder })
		}
		if taken == nil || len(taken.Holders) == 0 {
			return nil, nil
		}
		return taken, nil
	})
	return err
}

// List returns every thing that has holders.
func (s Slots) List(ctx context.Context) ([]*Taken, error) { return s.table.List(ctx) }
