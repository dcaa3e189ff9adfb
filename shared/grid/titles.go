package grid

import (
	"math/bits"
	"slices"
)

// maxTitleRows bounds the search for a header. --header-row reaches any row.
const maxTitleRows = 64

// TableStart passes over the titles above a table, and returns the index of its first row. A row
// that could be the table's own is never passed over: a wrong header shows, a dropped row would not.
func TableStart(rows []Shape, first int, delimiter string, noHeader bool) int {
	start := first
	for at := first + 1; at < len(rows) && CountFilled(rows[first:at]) <= maxTitleRows; at++ {
		if rows[at].Filled < 2 || rows[at].Flawed || rows[at].Filled*2 <= rows[at].Used {
			continue
		}
		t := guess{header: rows[at], body: rows[at+1:], noHeader: noHeader, piped: delimiter == "|"}
		if t.isBelowOnlyTitles(rows[first:at]) {
			start = at
		}
	}
	return start
}

// guess is a guess at where the table starts.
type guess struct {
	header   Shape
	body     []Shape
	noHeader bool
	// piped means that the delimiter is one that also separates the items of a list.
	piped bool
}

func (t guess) isBelowOnlyTitles(above []Shape) bool {
	for i, row := range above {
		if !row.Blank() && !t.isTitle(row, slices.ContainsFunc(above[i:], Shape.Blank)) {
			return false
		}
	}
	fitting := Count(t.body, func(row Shape) bool { return !row.Blank() && row.Width > 1 && row.Used <= t.header.Width })
	// Many rows of several values above a few are the table, and what follows them is not.
	tabular := Count(above, func(row Shape) bool { return row.Filled > 1 })
	return fitting*2 >= CountFilled(t.body) && (fitting > 0 || CountFilled(above) == 1 && above[0].wordy) && tabular <= max(fitting, 8) && !holdsTable(above, fitting)
}

// holdsTable reports whether some rows have a header over typed values. Two columns are more often a list
// of settings, unless the rows that follow are not many more.
func holdsTable(rows []Shape, following int) bool {
	for at, header := range rows {
		end := at + 1
		for end < len(rows) && rows[end].Typed != 0 && rows[end].Width == header.Width {
			end++
		}
		t := guess{header: header, body: rows[at+1 : end]}
		if len(t.body) > 1 && header.Filled == header.Used && t.standingOut() > 0 && (header.Used > 2 || header.Used == 2 && len(t.body)*2 >= following) {
			return true
		}
	}
	return false
}

// isTitle weighs a row above the table. apart means that a blank row lies between them.
func (t guess) isTitle(row Shape, apart bool) bool {
	header := t.header
	narrower := row.Used < header.Used
	sparse := narrower && row.Filled*2 <= header.Used
	prose := row.Prose && row.Width > 1 && !header.Prose
	switch {
	case t.noHeader:
		return apart && sparse && row.Typed == 0
	case sparse && (t.standingOut() > 0 || apart && !header.startsTyped()):
		return true
	case sparse: // Among words alone, a title is a phrase, or stands above rows that all split alike.
		alike := row.Width == 1 && !t.piped && !slices.ContainsFunc(t.body, func(r Shape) bool { return !r.Blank() && r.Width != header.Width })
		return header.Typed == 0 && (row.wordy || alike) && (!header.Prose || row.Width > 1)
	case apart && header.Typed == 0 && !t.isDoubleSpaced():
		gappy := row.Filled < row.Used && !row.startsBlank
		return row.Width < header.Width || gappy || (narrower || prose || row.Typed != 0 || row.Used > header.Width) && t.standingOut() > 0
	}
	wider := row.Used > header.Width && !slices.ContainsFunc(t.body, func(r Shape) bool { return r.Width > header.Width })
	return (prose || narrower && (row.Typed != 0 || row.Flawed)) && t.standingOut() > 0 || (narrower || wider) && t.standingOut() > 1
}

func (t guess) isDoubleSpaced() bool { return len(t.body) > 1 && t.body[0].Blank() }

// standingOut counts the header's words that are above a column of numbers or dates. A row of years counts as one.
func (t guess) standingOut() (columns int) {
	if t.header.Typed != 0 {
		if t.header.Typed == t.header.years && bits.OnesCount64(t.header.years) > 1 && !t.header.startsTyped() {
			return 1
		}
		return 0
	}
	for column := range min(t.header.Used, 64) {
		typed := Count(t.body, func(row Shape) bool { return row.Typed>>column&1 != 0 })
		words := Count(t.body, func(row Shape) bool { return row.words>>column&1 != 0 })
		if t.header.words>>column&1 != 0 && typed > 0 && typed >= 3*words {
			columns++
		}
	}
	return columns
}

// CommonestWidth takes the larger of two that are equally common.
func CommonestWidth(rows []Shape) (best int) {
	counts := map[int]int{}
	for _, row := range rows {
		if w := row.Width; !row.Blank() && !row.Flawed {
			if counts[w]++; counts[w] > counts[best] || counts[w] == counts[best] && w > best {
				best = w
			}
		}
	}
	return max(best, 1)
}

// Count counts the rows that pass a test.
func Count(rows []Shape, is func(Shape) bool) (n int) {
	for _, row := range rows {
		if is(row) {
			n++
		}
	}
	return n
}

// CountFilled counts the rows that are not blank.
func CountFilled(rows []Shape) int { return len(rows) - Count(rows, Shape.Blank) }
