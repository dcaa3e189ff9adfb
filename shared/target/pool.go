package target

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/hoist-data/hoist/shared/task"
)

// Opener makes a target from its address, without waiting to connect. Its errors hold no secret.
type Opener func(address string) (Target, error)

// Pool opens each address once, so the steps that share a process share its connections.
type Pool struct {
	openers map[string]Opener
	mutex   sync.Mutex
	open    map[string]Target
}

// NewPool takes an opener for each URL scheme.
func NewPool(openers map[string]Opener) *Pool {
	return &Pool{openers: openers, open: map[string]Target{}}
}

// Get returns the target at an address.
func (p *Pool) Get(address string) (Target, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if t, ok := p.open[address]; ok {
		return t, nil
	}
	opener, ok := p.openers[task.Place{Address: address}.Scheme()]
	if !ok {
		// The address is not echoed: whatever it is, it may hold a password.
		return nil, fmt.Errorf("the target must be a URL, such as sqlite:FILE, with one of the schemes %s", strings.Join(slices.Sorted(maps.Keys(p.openers)), ", "))
	}
	t, err := opener(address)
	if err == nil {
		p.open[address] = t
	}
	return t, err
}

// Close closes every target.
func (p *Pool) Close() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, t := range p.open {
		t.Close()
	}
	clear(p.open)
}
