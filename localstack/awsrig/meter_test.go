//go:build linux

package awsrig

import (
	"maps"
	"strings"
	"sync"
	"time"
)

// meter counts what AWS would charge for.
type meter struct {
	mutex  sync.Mutex
	counts map[string]float64
}

const (
	gbSeconds   = "GB-seconds"
	invocations = "invocations"
	transitions = "state transitions"
)

func (m *meter) add(what string, amount float64) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.counts == nil {
		m.counts = map[string]float64{}
	}
	m.counts[what] += amount
}

func (m *meter) addCall(f *function, took time.Duration) {
	m.add(invocations, 1)
	m.add(invocations+" of "+f.construct, 1)
	m.add("seconds of "+f.construct, took.Seconds())
	m.add(gbSeconds, took.Seconds()*float64(f.MemorySize)/1024)
}

func (m *meter) addHistory(history stepFunctions) {
	// The start and the end count too.
	m.add(transitions, 2)
	for _, event := range history.Events {
		if strings.HasSuffix(event.Type, "StateEntered") {
			m.add(transitions, 1)
		}
	}
}

func (m *meter) read() map[string]float64 {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return maps.Clone(m.counts)
}
