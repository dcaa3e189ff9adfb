package main

import (
	"io"
	"os"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/hoist-data/hoist/shared/job"
)

// A stage smaller than barFrom bytes is over before a bar could be read.
const barFrom = 8 << 20

// progressBar is the [job.Meter] for a terminal.
type progressBar struct {
	terminal io.Writer
	mutex    sync.Mutex
	bar      *progressbar.ProgressBar
}

// newProgressBar returns nil unless w is a terminal.
func newProgressBar(w io.Writer) *progressBar {
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &progressBar{terminal: w}
}

func (p *progressBar) Begin(stage job.Stage, total int64) {
	p.clear()
	inBytes := stage != job.Running
	if inBytes && total < barFrom {
		return
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.bar = progressbar.NewOptions64(total, progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetDescription(string(stage)),
		progressbar.OptionShowBytes(inBytes), progressbar.OptionSetWidth(30), progressbar.OptionThrottle(100*time.Millisecond))
}

func (p *progressBar) Advance(bytes int64) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Add64(bytes) // A retried step can overshoot, which does no harm.
	}
}

func (p *progressBar) clear() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.bar != nil {
		_ = p.bar.Clear()
		p.bar = nil
	}
}

func (*progressBar) Rows(int64) {}
