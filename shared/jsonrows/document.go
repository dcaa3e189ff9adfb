package jsonrows

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hoist-data/hoist/shared/grid"
)

// Document is a [grid.Scanner] and a [grid.Namer] for an array of objects, or objects one after another. Its offsets count rows.
type Document struct {
	*flattener
	values *jsontext.Decoder
	lines  *lineCounter
	// path leads from each outermost value to its array of rows.
	path    []string
	inArray bool
	found   bool
	next    int64
	err     error
}

// NewDocument reads the rows at a path such as data.items, or the outermost ones.
func NewDocument(r io.Reader, path string, names []string, keepJSON bool) *Document {
	d := &Document{flattener: newFlattener(names, keepJSON), lines: &lineCounter{Reader: r}}
	if d.values = jsontext.NewDecoder(d.lines, lenient); path != "" {
		d.path = strings.Split(path, ".")
	}
	return d
}

// Scan implements [grid.Scanner].
func (d *Document) Scan() *grid.Row {
	if d.err != nil {
		return nil
	}
	raw, err := d.nextValue()
	if err == nil {
		d.row.Offset, d.row.Line = d.next, d.lines.at(d.values.InputOffset()-int64(len(raw)))
		if d.next++; d.flatten(raw) == nil {
			return &d.row
		}
		err = errTooManyNames
	}
	syntax, inFile := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case inFile:
		advice := ""
		if strings.Contains(syntax.Err.Error(), "UTF-8") {
			advice = "; name the file's encoding with --encoding"
		}
		d.err = &grid.Error{Line: d.lines.at(syntax.ByteOffset), Reason: "the JSON is malformed or cut off: " + reason(syntax.Err) + advice}
	case errors.Is(err, errTooManyNames) || errors.Is(err, errTooLong):
		d.err = &grid.Error{Line: d.lines.at(d.values.InputOffset()), Reason: reason(cmp.Or(errors.Unwrap(err), err))}
	case !errors.Is(err, io.EOF):
		d.err = err
	case d.path != nil && !d.found:
		d.err = fmt.Errorf("the document has no array at --records %s", strings.Join(d.path, "."))
	}
	return nil
}

func (d *Document) nextValue() (jsontext.Value, error) {
	for {
		kind, depth := d.values.PeekKind(), d.values.StackDepth()
		d.lines.limit = d.values.InputOffset() + grid.MaxRowBytes
		var err error
		switch {
		case d.inArray && kind != ']', depth == 0 && d.path == nil && kind != '[':
			return d.values.ReadValue()
		case kind == '"' && depth > 0:
			err = d.enterMember(depth)
		default:
			d.inArray = kind == '[' && d.path == nil
			_, err = d.values.ReadToken()
		}
		if err != nil {
			return nil, err
		}
	}
}

// enterMember goes into an object's member if that is on the path, and otherwise past it.
func (d *Document) enterMember(depth int) error {
	name, err := d.values.ReadToken()
	if err != nil {
		return err
	}
	wanted, last := depth <= len(d.path) && name.String() == d.path[depth-1], depth == len(d.path)
	if kind := d.values.PeekKind(); !wanted || last && kind != '[' || !last && kind != '{' {
		d.lines.limit = math.MaxInt64
		return d.values.SkipValue()
	}
	d.inArray, d.found = last, d.found || last
	_, err = d.values.ReadToken()
	return err
}

// Position implements [grid.Scanner].
func (d *Document) Position() (offset, line int64) { return d.next, d.lines.passed }

// Err implements [grid.Scanner].
func (d *Document) Err() error { return d.err }

var errTooLong = fmt.Errorf("one value takes over %d MiB, which is the limit for a row; if the rows are an array inside it, name that with --records", grid.MaxRowBytes>>20)

// lineCounter remembers where the line breaks are in what has been read, but not yet asked about.
type lineCounter struct {
	io.Reader
	read, limit, passed int64
	breaks              []int64
}

func (c *lineCounter) Read(p []byte) (int, error) {
	if c.read > c.limit && c.limit > 0 {
		return 0, errTooLong
	}
	n, err := c.Reader.Read(p[:min(len(p), 1<<20)])
	if c.limit == math.MaxInt64 {
		c.at(c.read - 1<<21)
	}
	for at := 0; ; at++ {
		next := bytes.IndexByte(p[at:n], '\n')
		if next < 0 {
			break
		}
		at += next
		c.breaks = append(c.breaks, c.read+int64(at))
	}
	c.read += int64(n)
	return n, err
}

// at takes offsets in order, and counts lines from zero.
func (c *lineCounter) at(offset int64) int64 {
	for len(c.breaks) > 0 && c.breaks[0] < offset {
		c.breaks, c.passed = c.breaks[1:], c.passed+1
	}
	return c.passed
}
