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

// NewScanner starts at a row. The merges fill the rows that they cover, even if they begin above it.
func NewScanner(source Source, from int64, merges []Merge, limits Limits) *Scanner {
	merges = slices.Clone(merges)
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
		case s.spend(s.cells.size + fieldBytes*int64(len(s.cells.Fields))):
			if s.stored = row >= s.from; !s.stored {
				s.begin(&s.cells.Row)
			}
		}
	}
	if s.err != nil {
		return nil
	}
	row := &s.cells.Row
	if s.stored = row.Offset > s.next; s.stored {
		row, s.blank = &s.blank, grid.Row{Offset: s.next}
	}
	blank := row.Blank()
	if blank {
		row.Fields = row.Fields[:0]
	}
	// Filling a blank row would repeat a record that is merely two rows tall. In a single column, it is a value.
	if (!blank || s.width == 1) && !s.fill(row) {
		return nil
	}
	row.Line, s.next = s.next-s.from, s.next+1
	return row
}

const fieldBytes = 4

func (s *Scanner) spend(size int64) bool {
	if s.budget -= size; s.budget < 0 {
		s.fail("the sheet's cells take hundreds of times its file's size, which is the limit; if that is intended, save it as CSV")
	}
	return s.err == nil
}

// begin keeps the values of the merges that begin in a row.
func (s *Scanner) begin(row *grid.Row) {
	for ; len(s.merges) > 0 && int64(s.merges[0].Top) <= row.Offset; s.merges = s.merges[1:] {
		if m := s.merges[0]; int64(m.Top) == row.Offset && int(m.Column) < len(row.Fields) {
			s.covering = append(s.covering, make([]cover, max(int(m.Column)+1-len(s.covering), 0))...)
			value := row.Fields[m.Column]
			value.Bytes = bytes.Clone(value.Bytes)
			s.covering[m.Column] = cover{bottom: int64(m.Bottom), value: value}
		}
	}
}

// fill gives a row the values of the merges that cover it, and reports whether the limit allows that.
func (s *Scanner) fill(row *grid.Row) bool {
	s.begin(row)
	stored, added := len(row.Fields), 0
	for column, c := range s.covering {
		if c.bottom < row.Offset || len(c.value.Bytes) == 0 {
			continue
		}
		// A covered cell can hide a value of its own, which is kept.
		if row.Fields = append(row.Fields, make([]cell.Value, max(column+1-len(row.Fields), 0))...); len(row.Fields[column].Bytes) == 0 {
			row.Fields[column] = c.value
			added += len(c.value.Bytes)
		}
	}
	return s.spend(int64(added + fieldBytes*(max(s.width, len(row.Fields))-stored)))
}

// Empty reads on, and reports whether the sheet ends soundly with no data.
func (s *Scanner) Empty() bool {
	for row := s.Scan(); row != nil; row = s.Scan() {
		if !row.Blank() {
			return false
		}
		s.next = max(s.next, s.cells.Offset) // The rows that are not stored need no look.
	}
	return s.err == nil
}

// Position implements [grid.Scanner].
func (s *Scanner) Position() (offset, line int64) { return s.next, s.next - s.from }

// Err implements [grid.Scanner].
func (s *Scanner) Err() error { return s.err }
