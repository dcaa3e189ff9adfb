package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/task"
)

// ErrEmpty means that a file holds no row at all, not even a header.
var ErrEmpty = errors.New("the file is empty")

// Format is all that is needed to read a file's rows from any offset.
type Format struct {
	Dialect
	Width int `json:"width"`
	// Unnamed is how many of the last columns have no heading.
	Unnamed int `json:"unnamed,omitempty"`
}

// Layout says where a file's table is.
type Layout struct {
	Format
	// Header has an entry for each column, empty where there is no heading.
	Header []string
	// HeaderRow counts from 1, and is zero without a header.
	HeaderRow int
	// The data begins at DataOffset, on line DataLine.
	DataOffset, DataLine int64
	Warnings             []string
}

// Describe finds a file's dialect and layout from its first rows. It calls open twice, for the text from its start.
func Describe(open func() (io.Reader, error), options task.Reading) (Layout, error) {
	r, err := open()
	if err != nil {
		return Layout{}, err
	}
	sample, err := takeSample(r, options)
	if err != nil {
		return Layout{}, err
	}
	best := sample.detect(options, options.HeaderRow > 0 || options.NoHeader && options.StartRow > 0)
	layout := Layout{Format: Format{Dialect: best.dialect, Width: best.width}, Warnings: best.warnings(options)}
	firstRow := sample.skipped + best.first + 1
	if !options.NoHeader {
		layout.HeaderRow = cmp.Or(options.HeaderRow, firstRow)
		firstRow = layout.HeaderRow + 1
	}
	if options.StartRow > 0 && options.StartRow <= layout.HeaderRow {
		return Layout{}, fmt.Errorf("--start-row %d is not after the header, which is row %d; state that with --header-row", options.StartRow, layout.HeaderRow)
	}
	if r, err = open(); err != nil {
		return Layout{}, err
	}
	if err := layout.walk(newScanner(r, layout.Dialect, 0), cmp.Or(options.StartRow, firstRow)); err != nil {
		return Layout{}, err
	}
	if options.NoHeader && layout.Width == 0 {
		return Layout{}, ErrEmpty
	}
	if options.NoHeader {
		layout.Header = make([]string, layout.Width)
	} else if best.headerLooksLikeData() {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("the header (row %d) looks like data; if it is, pass --no-header", layout.HeaderRow))
	}
	if !options.NoHeader && (layout.Width-layout.Unnamed)*2 < best.usedBelow() {
		layout.Warnings = append(layout.Warnings, fmt.Sprintf("the header (row %d) names few of the columns; if it is a title, pass --header-row", layout.HeaderRow))
	}
	if layout.Width > MaxColumns {
		return Layout{}, fmt.Errorf("the file has %d columns, and the limit is %d; check --delimiter", layout.Width, MaxColumns)
	}
	return layout, nil
}

// walk reads up to the first row of data, taking the header on the way.
func (l *Layout) walk(s *scanner, startRow int) error {
	var passedOver []string
	count := 0
	for row := 1; row < startRow; row++ {
		if !s.next() {
			if s.err != nil {
				return s.err
			}
			if l.Header == nil && count == 0 {
				return ErrEmpty
			}
			if l.Header == nil {
				return fmt.Errorf("the file has only %d rows; check --header-row and --start-row", row-1)
			}
			break
		}
		switch {
		case row == l.HeaderRow:
			if err := l.takeHeader(&s.record); err != nil {
				return err
			}
		case !s.blank() && (row > 1 || !separatorHint.Match(s.raw)):
			if count++; count <= 10 {
				passedOver = append(passedOver, fmt.Sprintf("line %d (%q)", s.line+1, cell.Excerpt(s.raw)))
			}
		}
	}
	if count > len(passedOver) {
		passedOver = append(passedOver, fmt.Sprintf("and %d more", count-len(passedOver)))
	}
	if count > 0 {
		l.Warnings = append(l.Warnings, "passed over above the data: "+strings.Join(passedOver, ", ")+"; --header-row and --start-row choose the rows")
	}
	l.DataOffset, l.DataLine = s.nextOffset(), s.lines+1
	return nil
}

const (
	maxHeadingBytes = 4096
	notText         = "the file starts with NUL bytes, so it is binary, or UTF-16 without a byte-order mark; if so, pass --encoding utf-16le or utf-16be"
)

func (l *Layout) takeHeader(header *record) error {
	fail := func(reason string) error { return &Error{Line: header.line, Reason: reason} }
	switch {
	case header.flaw == tooManyFields:
		return fail(fmt.Sprintf("the header has more than %d columns, which is the limit; check --delimiter", MaxColumns))
	case header.flaw != 0:
		return fail("a quote in the header is out of place, or never closed; mend it, or state --quote or --header-row")
	case header.blank():
		return fail("the header row is blank; check --header-row")
	}
	named := used(header.fields, true)
	l.Width = max(named, min(len(header.fields), MaxColumns))
	l.Unnamed = l.Width - named
	for _, field := range header.fields[:l.Width] {
		heading := bytes.TrimSpace(field.Trimmed())
		if bytes.IndexByte(heading, 0) >= 0 {
			return fail(notText)
		}
		if len(heading) > maxHeadingBytes {
			return fail(fmt.Sprintf("a heading is longer than %d bytes, which is the limit; check --delimiter and --no-header", maxHeadingBytes))
		}
		l.Header = append(l.Header, string(heading))
	}
	return nil
}
