package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/hoist-data/hoist/shared/schema"
)

type bench struct {
	hoist, psqlPath, url, dir string
	rows, turns               int
	largest                   int64
}

// command is a program and its arguments.
type command []string

// contest is one piece of work for both programs.
type contest struct {
	name  string
	files []file
	turns int
	// reset runs before each turn, and settle before each program.
	reset, settle command
	peer, hoist   command
	// Each digest sums up one program's result, and they must agree.
	peerDigest, hoistDigest command
}

type file struct {
	input
	rows int
}

func (b *bench) path(f file) string {
	return filepath.Join(b.dir, fmt.Sprintf("%s-%d.csv", schema.SnakeCase(f.name), f.rows))
}

func (b *bench) psql(statements ...string) command {
	c := command{b.psqlPath, "-XqAt", "-v", "ON_ERROR_STOP=1", b.url}
	for _, statement := range statements {
		c = append(c, "-c", statement)
	}
	return c
}

func (b *bench) copyInto(table string, f file) string {
	if f.gzipped {
		return fmt.Sprintf(`\copy %s from program 'gzip -dc %s' csv header`, table, b.path(f))
	}
	return fmt.Sprintf(`\copy %s from '%s' csv header`, table, b.path(f))
}

// intoPostgres gives psql its table ready made. Hoist gets only what setup makes.
func (b *bench) intoPostgres(work string, in input, rows int, setup ...string) contest {
	f := file{in, rows}
	digest := func(table string) command {
		return b.psql(fmt.Sprintf("SELECT count(*), sum(hashtextextended(%[1]s::text, 0)) FROM %[1]s", table))
	}
	return contest{
		name: work + ": " + in.name, files: []file{f}, turns: b.turns,
		reset:  b.psql(append([]string{"DROP TABLE IF EXISTS peer, t", "CREATE TABLE peer (" + in.columns + ")"}, setup...)...),
		settle: b.psql("CHECKPOINT"),
		peer:   b.psql(b.copyInto("peer", f)), hoist: command{b.hoist, "load", b.path(f), "--to", b.url, "--table", "t"},
		peerDigest: digest("peer"), hoistDigest: digest("t"),
	}
}

func (b *bench) upsert() contest {
	old := file{shipments, b.rows}
	c := b.intoPostgres("upsert", changedShipments, b.rows, b.copyInto("peer", old), "CREATE TABLE t AS TABLE peer",
		"ALTER TABLE peer ADD PRIMARY KEY (id)", "ALTER TABLE t ADD PRIMARY KEY (id)", "VACUUM ANALYZE")
	var columns []string
	for column := range strings.SplitSeq(shipmentColumns, ",") {
		columns = append(columns, strings.Fields(column)[0])
	}
	rest := strings.Join(columns[1:], ",")
	// The peer, too, leaves identical rows alone, which is its faster way.
	c.peer = b.psql("CREATE TEMPORARY TABLE incoming (LIKE peer)", b.copyInto("incoming", c.files[0]),
		fmt.Sprintf("INSERT INTO peer TABLE incoming ON CONFLICT (id) DO UPDATE SET (%s) = (excluded.%s) WHERE peer IS DISTINCT FROM excluded",
			rest, strings.ReplaceAll(rest, ",", ",excluded.")))
	c.files, c.hoist = append(c.files, old), append(c.hoist, "--mode", "upsert")
	return c
}

func (b *bench) intoSQLite(in input, summed string) contest {
	f, peer, own := file{in, b.rows}, filepath.Join(b.dir, "peer.db"), filepath.Join(b.dir, "hoist.db")
	digest := "SELECT count(*), " + summed + " FROM t"
	return contest{
		name: "SQLite: " + in.name, files: []file{f}, turns: b.turns, reset: command{"rm", "-f", peer, own}, settle: command{"sync"},
		peer:       command{"sqlite3", peer, "CREATE TABLE t (" + in.columns + ")", fmt.Sprintf(".import --csv --skip 1 '%s' t", b.path(f))},
		hoist:      command{b.hoist, "load", b.path(f), "--to", "sqlite:" + own, "--table", "t"},
		peerDigest: command{"sqlite3", peer, digest}, hoistDigest: command{"sqlite3", own, digest},
	}
}

func (b *bench) contests() []contest {
	const likePeer = "CREATE TABLE t (LIKE peer)"
	small := b.intoPostgres("100 rows", shipments, 100)
	small.turns *= 8
	wrapped := small
	wrapped.name, wrapped.peer = "100 rows, psql from the PATH", slices.Concat(command{"psql"}, small.peer[1:])
	contests := []contest{
		b.intoPostgres("new table", shipments, b.rows), b.intoPostgres("new table", sensors, b.rows),
		b.intoPostgres("append", shipments, b.rows, likePeer), b.intoPostgres("append", sensors, b.rows, likePeer),
		b.upsert(), small, wrapped,
		b.intoSQLite(shipments, "sum(id * sender % 997), max(parcel), sum(unixepoch(sent)), min(due), sum(length(depot || postcode || remark)), round(total(weight + fee), 2)"),
		b.intoSQLite(sensors, "sum(id), sum(unixepoch(at)), round(total(s0 + s1 + s2 + s3 + s4 + s5 + s6 + s7 + s8), 3)"),
	}
	for _, in := range unusual {
		contests = append(contests, b.intoPostgres("unusual", in, b.rows*in.share/100))
	}
	return contests
}

// result is what a command printed, how long it took, and its peak memory in bytes.
type result struct {
	output string
	took   time.Duration
	peak   int64
}

func (b *bench) execute(ctx context.Context, commands ...command) (r result, err error) {
	for _, c := range commands {
		process := exec.CommandContext(ctx, c[0], c[1:]...)
		process.Env = append(os.Environ(), "HOIST_HOME="+filepath.Join(b.dir, "home"))
		var stderr bytes.Buffer
		process.Stderr = &stderr
		start := time.Now()
		output, err := process.Output()
		if err != nil {
			return r, fmt.Errorf("%s: %w: %s", c[0], err, &stderr)
		}
		r = result{output: string(output), took: time.Since(start), peak: peakMemory(process.ProcessState)}
	}
	return r, nil
}

func (b *bench) ensure(f file) error {
	if _, err := os.Stat(b.path(f)); err == nil {
		return nil
	}
	return f.write(b.path(f), f.rows)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (b *bench) hold(ctx context.Context, c contest) error {
	for _, f := range c.files {
		if err := b.ensure(f); err != nil {
			return err
		}
	}
	var theirs, ours, ratios []float64
	var peak int64
	for range c.turns {
		peer, err := b.execute(ctx, c.reset, c.settle, c.peer)
		if err != nil {
			return err
		}
		hoist, err := b.execute(ctx, c.settle, c.hoist)
		if err != nil {
			return err
		}
		theirs, ours = append(theirs, peer.took.Seconds()), append(ours, hoist.took.Seconds())
		ratios, peak = append(ratios, peer.took.Seconds()/hoist.took.Seconds()), max(peak, hoist.peak)
	}
	want, wantErr := b.execute(ctx, c.peerDigest)
	got, gotErr := b.execute(ctx, c.hoistDigest)
	if err := errors.Join(wantErr, gotErr); err != nil {
		return err
	}
	if got.output != want.output || !strings.HasPrefix(got.output, strconv.Itoa(c.files[0].rows)+"|") {
		return fmt.Errorf("the results differ: hoist has %q, and the peer %q", got.output, want.output)
	}
	fmt.Printf("%-40s %8.3fs %8.3fs %6.2fx %7d MB\n", c.name, median(theirs), median(ours), median(ratios), peak/1e6)
	return nil
}

// measureMemory loads the usual rows over and over, in a file of 1 GB and in one of the largest size.
func (b *bench) measureMemory(ctx context.Context) error {
	usual := file{shipments, b.rows}
	if err := b.ensure(usual); err != nil {
		return err
	}
	path := filepath.Join(b.dir, "large.csv")
	for _, gigabytes := range slices.Compact([]int64{1, b.largest}) {
		copies, err := repeatRows(b.path(usual), path, gigabytes*1e9)
		if err != nil {
			return err
		}
		load, err := b.execute(ctx, b.psql("DROP TABLE IF EXISTS peer, t", "CHECKPOINT"), command{b.hoist, "load", path, "--to", b.url, "--table", "t"})
		if err != nil {
			return err
		}
		count, err := b.execute(ctx, b.psql("SELECT count(*) FROM t"))
		if want := fmt.Sprintln(copies * usual.rows); err != nil || count.output != want {
			return errors.Join(err, fmt.Errorf("the table has %q rows, not %q", count.output, want))
		}
		fmt.Printf("%-40s %9s %8.3fs %7s %7d MB\n", fmt.Sprintf("memory: %d GB", gigabytes), "", load.took.Seconds(), "", load.peak/1e6)
	}
	return nil
}

// repeatRows writes the header once, and the rows until there are size bytes.
func repeatRows(from, to string, size int64) (copies int, err error) {
	in, err := os.Open(from)
	if err != nil {
		return 0, err
	}
	defer in.Close()
	out, err := os.Create(to)
	if err != nil {
		return 0, err
	}
	header, err := bufio.NewReader(in).ReadString('\n')
	for start, written := 0, int64(0); err == nil && written < size; start, copies = len(header), copies+1 {
		var n int64
		n, err = io.Copy(out, io.NewSectionReader(in, int64(start), math.MaxInt64/2))
		written += n
	}
	return copies, errors.Join(err, out.Close())
}
