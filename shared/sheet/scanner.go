package sheet

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/grid"
)

// Scanner is a [grid.Scanner] whose offsets count rows. It gives a blank row for each that is not stored.
type Scanner struct {
	source Source
	cells  Cells
	// stored means that cells holds a row that has not been given yet.
	stored     bool
	blank      grid.Row
	from, next int64
	err        error

	// merges holds those that have not begun, and covering the latest in each column.
	merges   []Merge
	covering []cover
	// budget is how many more bytes the rows may take, each at least width fields wide.
	budget int64
	width  int
}

type cover struct {
	bottom int64
	value  cell.Value
}

// Limits keep a small file from standing for an endless table.
type Limits struct {
	Bytes int64
	Width int
}

// NewScanner starts at a row. The merges that begin there or later fill the rows that they cover.
func NewScanner(source Source, from int64, merges []Merge, limits Limits) *Scanner {
	merges = slices.DeleteFunc(slices.Clone(merges), func(m Merge) bool { return int64(m.Top) < from })
	slices.SortFunc(merges, func(a, b Merge) int { return cmp.Compare(a.Top, b.Top) })
	s := &Scanner{source: source, from: from, next: from, merges: merges, budget: limits.Bytes, width: limits.Width}
	s.cells.Offset = -1
	return s
}

func (s *Scanner) fail(reason string) { s.err = &grid.Error{Line: s.next - s.from, Reason: reason} }

// Scan implements [grid.Scanner].
func (s *Scanner) Scan() *grid.Row {
	for !s.stored && s.err == nil {
		last := s.cells.Offset
		more, err := s.source.Next(&s.cells)
		switch row := s.cells.Offset; {
		case !more:
			s.err = err
			return nil
		case row >= MaxRows:
			s.fail(fmt.Sprintf("the sheet claims a row %d, and a sheet ends at %d", row+1, MaxRows))
		case row <= last:
			s.fail(fmt.Sprintf("row %d is stored out of order; open the workbook, and save it again", row+1))
		default:
			s.stored = row >= s.from
		}
	}
	if s.err != nil {
		return nil
	}
	row := &s.cells.Row
	if row.Offset > s.next {
		row, s.blank = &s.blank, grid.Row{Offset: s.next}
	} else if s.stored = false; row.Blank() {
		row.Fields = row.Fields[:0]
	} else if !s.complete(row) {
		return nil
	}
	if len(row.Fields) == 0 && s.width == 1 {
		s.fill(row)
	}
	row.Line, s.next = s.next-s.from, s.next+1
	return row
}

func (s *Scanner) complete(row *grid.Row) bool {
	const fieldBytes = 4
	if len(s.merges)+len(s.covering) > 0 {
		s.fill(row)
	}
	if s.budget -= s.cells.size + fieldBytes*int64(max(s.width, len(row.Fields))); s.budget < 0 {
		s.fail("the sheet's cells take hundreds of times its file's size, which is the limit; if that is intended, save it as CSV")
	}
	return s.err == nil
}

// fill keeps the values of merges that begin in a row, and gives it those of the merges that cover it.
func (s *Scanner) fill(row *grid.Row) {
	for ; len(s.merges) > 0 && int64(s.merges[0].Top) <= row.Offset; s.merges = s.merges[1:] {
		if m := s.merges[0]; int64(m.Top) == row.Offset && int(m.Column) < len(row.Fields) {
			s.covering = append(s.covering, make([]cover, max(int(m.Column)+1-len(s.covering), 0))...)
			value := row.Fields[m.Column]
			value.Bytes = bytes.Clone(value.Bytes)
			s.covering[m.Column] = cover{bottom: int64(m.Bottom), value: value}
		}
	}
	for column, c := range s.covering {
		if c.bottom < row.Offset || len(c.value.Bytes) == 0 {
			continue
		}
		// A covered cell can hide a value of its own, which is kept.
		if row.Fields = append(row.Fields, make([]cell.Value, max(column+1-len(row.Fields), 0))...); len(row.Fields[column].Bytes) == 0 {
			row.Fields[column] = c.value
			s.cells.size += int64(len(c.value.Bytes))
		}
	}
}

// Position implements [grid.Scanner].
func (s *Scanner) Position() (offset, line int64) { return s.next, s.next - s.from }

// Err implements [grid.Scanner].
func (s *Scanner) Err() error { return s.err }
