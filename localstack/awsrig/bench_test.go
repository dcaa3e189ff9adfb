//go:build linux

package awsrig

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/hoist-data/hoist/shared/awstest"
	"github.com/hoist-data/hoist/shared/deployment"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

// BenchmarkStart times each binary from its launch until it asks for its first event.
func BenchmarkStart(b *testing.B) {
	shop, asked := newWorkshop(b), make(chan time.Time)
	runtimeAPI := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- time.Now()
		<-r.Context().Done()
	}))
	defer runtimeAPI.Close()
	for _, binary := range must(filepath.Glob(filepath.Join(shop.dir, "*", "bootstrap"))) {
		b.Run(filepath.Base(filepath.Dir(binary)), func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				command := exec.CommandContext(b.Context(), binary)
				command.Env = append(awstest.Environment("http://127.0.0.1:1"), deployment.Variable+"={}", "AWS_LAMBDA_RUNTIME_API="+runtimeAPI.Listener.Addr().String())
				launched := time.Now()
				check(command.Start())
				times = append(times, (<-asked).Sub(launched))
				check(command.Process.Kill())
				_ = command.Wait()
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
			b.ReportMetric(times[len(times)-1].Seconds()*1000, "worst-ms")
		})
	}
}

func writeOrders(b *testing.B, size int) string {
	file := must(os.Create(filepath.Join(b.TempDir(), "orders.csv")))
	w, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	written := must(fmt.Fprintln(w, "id,placed_at,customer,postcode,product,quantity,price,gift,note"))
	for id := 1; written < size; id++ {
		written += must(fmt.Fprintf(w, "%d,%s,customer-%d,%05d,product %d,%d,%d.%02d,%t,\"left at door %d, ring twice\"\n", id,
			time.Unix(1.7e9+random.Int64N(1e8), 0).UTC().Format(time.DateTime), random.IntN(1e6), random.IntN(1e5), random.IntN(5000),
			1+random.IntN(20), random.IntN(500), random.IntN(100), random.IntN(9) == 0, random.IntN(99)))
	}
	check(errors.Join(w.Flush(), file.Close()))
	return file.Name()
}

// BenchmarkCost prints what AWS would charge for: a minute of idling, a tiny load, and a load of 1 GB.
func BenchmarkCost(b *testing.B) {
	shop := newWorkshop(b)
	// Chunks that were parsed at once would wait for a core, and that time would count.
	r := deploy(b, shop.synthesize(b, "sizes: {default: {parallel: 1}}"))
	measure := func(work string, do func()) {
		before, started := r.meter.read(), time.Now()
		do()
		took := time.Since(started)
		r.idle(b)
		after := r.meter.read()
		fmt.Printf("%s: %v\n", work, took.Round(time.Millisecond))
		for _, what := range slices.Sorted(maps.Keys(after)) {
			if amount := after[what] - before[what]; amount > 0 {
				fmt.Printf("  %-48s %.4g\n", what, amount)
			}
		}
	}
	hoist := func(args ...string) {
		command := exec.CommandContext(b.Context(), filepath.Join(shop.dir, "hoist"), append(args, "--endpoint", r.endpoint)...)
		command.Env = []string{"HOIST_TOKEN=" + token}
		if output, err := command.CombinedOutput(); err != nil {
			b.Fatal(string(output))
		}
	}
	hoist("connections", "add", "db", targettest.Postgres(b).Address)
	small, large := writeOrders(b, 10e3), writeOrders(b, 1e9)
	hoist("load", small, "--to", "db", "--table", "warm")
	for b.Loop() {
		r.tick(time.Now())
	}
	measure("a tick", func() { r.tick(time.Now()) })
	measure("10 kB", func() { hoist("load", small, "--to", "db", "--table", "small") })
	measure("1 GB", func() { hoist("load", large, "--to", "db", "--table", "large") })
}
