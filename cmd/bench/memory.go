package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
)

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
		load, err := b.execute(ctx, b.psql("DROP TABLE IF EXISTS peer, t", "CHECKPOINT"), command{"sync"}, command{b.hoist, "load", path, "--to", b.url, "--table", "t"})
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
