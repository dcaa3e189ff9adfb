package csv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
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

// separatorHint is the first line by which Excel is told the delimiter.
var separatorHint = regexp.MustCompile(`^"?[Ss][Ee][Pp]=([^"\r\n])"?[,;\t]*\r*(\n|\r|$)`)

// sample is the text around the table's first rows.
type sample struct {
	text []byte
	// whole means that the file ends with the sample.
	whole bool
	// skipped counts the rows before it.
	skipped int
	cr      bool
	// hinted is the delimiter that a sep= line names.
	hinted string
}

func takeSample(r io.Reader, options task.Reading) (sample, error) {
	var s sample
	if err := s.read(r); err != nil {
		return s, err
	}
	if at := bytes.IndexByte(s.text, '\n'); bytes.HasPrefix(s.text, []byte{0}) || at >= 0 && at%2 == 0 && bytes.HasPrefix(s.text[at:], []byte("\n\x00")) {
		return s, &Error{Reason: notText}
	}
	s.cr, s.skipped = endsLinesWithCR(s.text), max(options.HeaderRow-1, 0)
	if options.NoHeader {
		s.skipped = max(options.StartRow-1, 0)
	}
	if hint := separatorHint.FindSubmatch(s.text); hint != nil {
		s.hinted, s.skipped = string(hint[1]), max(s.skipped, 1)
	}
	if s.skipped == 0 {
		return s, nil
	}
	// The rows above the table are counted in the dialect that the file's start suggests.
	above := newScanner(io.MultiReader(bytes.NewReader(s.text), r), s.detect(options, false).dialect, 0)
	for row := 0; row < s.skipped && above.next(); {
		row++
	}
	return s, cmp.Or(above.err, s.read(io.MultiReader(bytes.NewReader(above.buffer[above.position:]), above.reader)))
}

func (s *sample) read(r io.Reader) (err error) {
	s.text, err = io.ReadAll(io.LimitReader(r, bufferSize))
	if s.whole = len(s.text) < bufferSize; s.whole {
		s.text = bytes.TrimSuffix(s.text, endOfDOSFile)
	}
	return err
}

// endsLinesWithCR reports whether the first line break outside quotes is a carriage return by itself.
func endsLinesWithCR(head []byte) bool {
	quoted := false
	for i, b := range head {
		switch {
		case b == '"':
			quoted = !quoted
		case b == '\n' && !quoted:
			return false
		case b == '\r' && !quoted:
			return !bytes.HasPrefix(bytes.TrimLeft(head[i:], "\r"), []byte("\n"))
		}
	}
	return bytes.IndexByte(head, '\n') < 0 && bytes.IndexByte(head, '\r') >= 0
}
