package grid

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/task"
)

// Layout says where a file's table is.
type Layout struct {
	Table
	// Header has an entry for each column, empty where there is no heading.
	Header []string
	// Types has an entry for each column, if the format states them.
	Types []schema.Type
	// HeaderRow counts from 1, and is zero without a header. HeaderRows is how many rows that takes.
	HeaderRow, HeaderRows int
	// The data begins at DataOffset, on line DataLine.
	DataOffset, DataLine int64
	Warnings             []string
}

// Sample is the rows around a table's start.
type Sample struct {
	Rows []Shape
	// Skipped counts the file's rows before them, and First indexes the table's first.
	Skipped, First int
	// Width is that of a table without a header.
	Width int
	// Hinted means that the file's first row only names its delimiter.
	Hinted bool
	// Grows is for a format whose rows end at their last value. Width is then that of the widest.
	Grows bool
}

// TakeSample is for a format with no dialect to find.
func TakeSample(scanner Scanner, options task.Reading) Sample {
	const mostRows = 50 * SampleRows
	s, margin := Sample{Grows: true}, MaxColumns
	skips, firstKnown := Skips(options)
	var rows []*Row
	for filled := 0; filled < SampleRows && len(rows) < mostRows; {
		row := scanner.Scan()
		if row == nil {
			break
		}
		if at := slices.IndexFunc(row.Fields, func(field cell.Value) bool { return !field.Blank() }); s.Skipped < skips || at < 0 && filled == 0 && (!firstKnown || options.NoHeader) {
			s.Skipped++
		} else if rows = append(rows, row.clone()); at >= 0 {
			filled, margin, s.Width = filled+1, min(margin, at), max(s.Width, Used(row.Fields, true))
		}
	}
	// Titles are told apart as in the text that the sheet would be saved as, without the empty columns on the left.
	var trimmed []Shape
	for _, row := range rows {
		if !row.Blank() {
			row.Fields = append(row.Fields, make([]cell.Value, max(s.Width-len(row.Fields), 0))...)
		}
		s.Rows = append(s.Rows, ShapeOf(row))
		trimmed = append(trimmed, ShapeOf(&Row{Fields: row.Fields[min(margin, len(row.Fields)):]}))
	}
	if len(rows) > 0 && !firstKnown {
		s.First = TableStart(trimmed, 0, "", options.NoHeader)
	}
	return s
}

// Skips returns how many rows the options place above the table, and whether it starts right after them.
func Skips(options task.Reading) (rows int, known bool) {
	if options.NoHeader {
		return max(options.StartRow-1, 0), options.StartRow > 0
	}
	return max(options.HeaderRow-1, 0), options.HeaderRow > 0
}

// Describe reads up to a table's first row of data. The scanner must be at the start of the file.
func Describe(scanner Scanner, sample Sample, options task.Reading) (Layout, error) {
	l := Layout{Table: Table{Width: sample.Width, Grows: sample.Grows}}
	startRow := sample.Skipped + sample.First + 1
	if !options.NoHeader {
		startRow = l.placeHeader(sample, options)
	}
	if last := l.HeaderRow + l.HeaderRows - 1; options.StartRow > 0 && options.StartRow <= last {
		return Layout{}, fmt.Errorf("--start-row %d is not after the header, which is row %d; state that with --header-row", options.StartRow, last)
	}
	startRow = cmp.Or(options.StartRow, startRow)
	if options.EndRow > 0 {
		if l.Rows = int64(options.EndRow - startRow + 1); l.Rows < 1 {
			return Layout{}, fmt.Errorf("--end-row %d is before the data, which starts at row %d", options.EndRow, startRow)
		}
	}
	if err := l.walk(scanner, startRow, sample.Hinted); err != nil {
		return Layout{}, err
	}
	if l.Grows && len(l.Header) > 0 && l.Header[0] == RejectColumns[0] {
		// A row that was rejected for being too long must be so again.
		l.Header = l.Header[:l.Width-l.Unnamed]
		l.Width, l.Unnamed = len(l.Header), 0
	} else if l.Grows && l.Header != nil {
		l.Header, l.Unnamed = append(l.Header, make([]string, max(sample.Width-l.Width, 0))...), l.Unnamed+max(sample.Width-l.Width, 0)
		l.Width = len(l.Header)
	}
	switch {
	case l.Width > MaxColumns:
		return Layout{}, fmt.Errorf("the file has %d columns, and the limit is %d; check --delimiter", l.Width, MaxColumns)
	case !options.NoHeader:
		l.weighHeader(sample, options, startRow)
	case l.Width == 0:
		return Layout{}, ErrEmpty
	default:
		l.Header = make([]string, l.Width)
	}
	return l, nil
}

// placeHeader returns the row at which the data starts.
func (l *Layout) placeHeader(sample Sample, options task.Reading) int {
	l.HeaderRow, l.HeaderRows = cmp.Or(options.HeaderRow, sample.Skipped+sample.First+1), max(options.HeaderRows, 1)
	first := l.HeaderRow - sample.Skipped - 1
	if options.HeaderRows > 0 || options.StartRow > 0 || first >= len(sample.Rows) || len(sample.Rows[first].texts) == 0 || sample.Rows[first].texts[0] == RejectColumns[0] {
		if options.HeaderRow == 0 && options.HeaderRows > 1 && first < len(sample.Rows) {
			l.HeaderRow -= min(rowsAbove(sample.Rows, first), options.HeaderRows-1)
		}
		return l.HeaderRow + l.HeaderRows
	}
	above := rowsAbove(sample.Rows, first)
	below, units, doubt := rowsBelow(sample.Rows, first-above, first)
	l.HeaderRow, l.HeaderRows = l.HeaderRow-above, above+1+below
	end := l.HeaderRow + l.HeaderRows
	if l.HeaderRows > 1 {
		l.warn("rows %d to %d were joined into one header; --header-row and --header-rows choose its rows", l.HeaderRow, end-1)
	}
	if doubt {
		l.warn("row %d has words where the rows below have values; if it is part of the header, pass --header-rows %d, or --start-row %d to pass over it",
			end+units, l.HeaderRows+units+1, end+units+1)
	}
	return end + units
}

func (l *Layout) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

func (l *Layout) weighHeader(sample Sample, options task.Reading, startRow int) {
	within := func(row int) int { return min(max(row-sample.Skipped-1, 0), len(sample.Rows)) }
	header, body := sample.Rows[within(l.HeaderRow):within(l.HeaderRow+l.HeaderRows)], sample.Rows[within(startRow):]
	// This also holds for country,2023,2024, which is why it only warns.
	if len(header) == 1 && header[0].Typed != 0 {
		l.warn("the header (row %d) looks like data; if it is, pass --no-header", l.HeaderRow)
	}
	if at := slices.IndexFunc(body, func(row Shape) bool { return !row.Blank() }); at >= 0 && (l.Width-l.Unnamed)*2 < min(body[at].Used, l.Width) {
		l.warn("the header (row %d) names few of the columns; if it is a title, pass --header-row", l.HeaderRow)
	}
	if own := len(RejectColumns); l.Width > own && slices.Equal(l.Header[:own], RejectColumns) {
		l.Mended, l.Header, l.Width, l.Warnings = true, l.Header[own:], l.Width-own, nil
		for i, heading := range l.Header {
			l.Header[i] = string(Rearm([]byte(heading)))
		}
	}
	if l.Width > 1 && options.SkipFooter == 0 && options.EndRow == 0 && !l.Mended {
		l.Look = newLook(sample.Rows[within(l.HeaderRow):within(startRow)], body)
	}
}

// walk takes the header on the way to the data.
func (l *Layout) walk(scanner Scanner, startRow int, hinted bool) error {
	var passedOver []string
	var header [][]string
	count := 0
	for n := 1; n < startRow; n++ {
		row := scanner.Scan()
		if row == nil {
			switch {
			case scanner.Err() != nil:
				return scanner.Err()
			case header == nil && count == 0:
				return ErrEmpty
			case header == nil:
				return fmt.Errorf("the file has only %d rows; check --header-row and --start-row", n-1)
			}
			break
		}
		switch {
		case n >= l.HeaderRow && n < l.HeaderRow+l.HeaderRows:
			headings, err := headingsOf(row, n == l.HeaderRow)
			if err != nil {
				return err
			}
			header = append(header, headings)
		case !row.Blank() && (n > 1 || !hinted):
			if count++; count <= 10 {
				passedOver = append(passedOver, fmt.Sprintf("line %d (%q)", row.Line+1, cell.Excerpt(row.Text())))
			}
		}
	}
	if count > len(passedOver) {
		passedOver = append(passedOver, fmt.Sprintf("and %d more", count-len(passedOver)))
	}
	if count > 0 {
		l.warn("passed over above the data: %s; --header-row and --start-row choose the rows", strings.Join(passedOver, ", "))
	}
	if header != nil {
		l.Header = joinHeadings(header)
		l.Width = len(l.Header)
		for l.Unnamed < l.Width && l.Header[l.Width-1-l.Unnamed] == "" {
			l.Unnamed++
		}
	}
	offset, line := scanner.Position()
	l.DataOffset, l.DataLine = offset, line+1
	return nil
}

const maxHeadingBytes = 4096

// NotText is the reason for refusing a file whose first line holds NULs.
const NotText = "the file starts with NUL bytes, so it is binary, or UTF-16 without a byte-order mark; if so, pass --encoding utf-16le or utf-16be"

func headingsOf(row *Row, first bool) (headings []string, err error) {
	fail := func(reason string) ([]string, error) { return nil, &Error{Line: row.Line, Reason: reason} }
	switch {
	case row.Malformed != "":
		return fail("the header cannot be read, so check --header-row: " + row.Malformed)
	case row.Blank() && first:
		return fail("the header row is blank; check --header-row")
	}
	for _, field := range row.Fields[:max(Used(row.Fields, true), min(len(row.Fields), MaxColumns))] {
		heading := bytes.TrimSpace(field.Trimmed())
		if bytes.IndexByte(heading, 0) >= 0 {
			return fail(NotText)
		}
		if len(heading) > maxHeadingBytes {
			return fail(fmt.Sprintf("a heading is longer than %d bytes, which is the limit; check --delimiter and --no-header", maxHeadingBytes))
		}
		headings = append(headings, string(heading))
	}
	return headings, nil
}
