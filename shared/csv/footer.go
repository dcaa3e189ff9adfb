package csv

import (
	"io"

	"github.com/hoist-data/hoist/shared/cell"
)

// Footer is a file's last rows.
type Footer struct {
	Offset int64
	// Text counts those of them that hold something. Its line counts from the range's start.
	Text cell.Tally
	// Whole is false if the range has fewer rows than were asked for.
	Whole bool
}

// FindFooter finds a range's last n rows. Blank rows count, as they do above the header, but empty lines at the very end do not.
func FindFooter(r io.Reader, format Format, span Range, n int) (Footer, error) {
	type row struct {
		offset, line int64
		text         []byte
	}
	rows := NewRows(r, format, span)
	last, count := make([]row, n), 0
	keep := func(offset, line int64, text []byte) {
		slot := &last[count%n]
		slot.offset, slot.line, slot.text = offset, line, append(slot.text[:0], text[:min(len(text), 64)]...)
		count++
	}
	s := rows.scanner
	// Only the last n of a run of empty lines can matter.
	var empty []row
	for s.next() {
		if len(s.fields) == 1 && s.blank() {
			empty = append(empty[max(len(empty)-n, 0):], row{offset: s.offset})
			continue
		}
		for _, e := range empty {
			keep(e.offset, 0, nil)
		}
		if empty = empty[:0]; s.blank() {
			keep(s.offset, 0, nil)
		} else {
			keep(s.offset, s.line, s.raw)
		}
	}
	footer := Footer{Offset: rows.summary.Began, Whole: count >= n}
	if footer.Whole {
		footer.Offset = last[count%n].offset
	}
	for i := max(count-n, 0); i < count; i++ {
		if row := last[i%n]; len(row.text) > 0 {
			footer.Text.Note(row.line, row.text)
		}
	}
	return footer, s.err
}
