package grid

import "github.com/hoist-data/hoist/shared/cell"

// Footer is a file's last rows.
type Footer struct {
	Offset int64
	// Text counts those of them that hold something. Its line counts from the range's start.
	Text cell.Tally
	// Whole is false if the range has fewer rows than were asked for.
	Whole bool
}

// FindFooter finds the last n rows. Blank rows count, as they do above the header, but empty lines at the very end do not.
func FindFooter(scanner Scanner, n int) (Footer, error) {
	type row struct {
		offset, line int64
		text         []byte
	}
	began, _ := scanner.Position()
	last, count := make([]row, n), 0
	keep := func(offset, line int64, text []byte) {
		slot := &last[count%n]
		slot.offset, slot.line, slot.text = offset, line, append(slot.text[:0], text[:min(len(text), 64)]...)
		count++
	}
	// Only the last n of a run of empty lines can matter.
	var empty []row
	for r := scanner.Scan(); r != nil; r = scanner.Scan() {
		if len(r.Fields) <= 1 && r.Blank() {
			empty = append(empty[max(len(empty)-n, 0):], row{offset: r.Offset})
			continue
		}
		for _, e := range empty {
			keep(e.offset, 0, nil)
		}
		if empty = empty[:0]; r.Blank() {
			keep(r.Offset, 0, nil)
		} else {
			keep(r.Offset, r.Line, r.Text())
		}
	}
	footer := Footer{Offset: began, Whole: count >= n}
	if footer.Whole {
		footer.Offset = last[count%n].offset
	}
	for i := max(count-n, 0); i < count; i++ {
		if row := last[i%n]; len(row.text) > 0 {
			footer.Text.Note(row.line, row.text)
		}
	}
	return footer, scanner.Err()
}
