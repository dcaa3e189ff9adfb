package csv

import (
	"math/bits"
	"slices"
)

// maxTitleRows bounds the search for a header. --header-row reaches any row.
const maxTitleRows = 64

// tableStart passes over the titles above a table, and returns the index of its first row. A row
// that could be the table's own is never passed over: a wrong header shows, a dropped row would not.
func tableStart(rows []shape, first int, delimiter string, noHeader bool) int {
	start := first
	for at := first + 1; at < len(rows) && countFilled(rows[first:at]) <= maxTitleRows; at++ {
		if rows[at].filled < 2 || rows[at].flawed || rows[at].filled*2 <= rows[at].used {
			continue
		}
		t := table{header: rows[at], body: rows[at+1:], noHeader: noHeader, piped: delimiter == "|"}
		if t.isBelowOnlyTitles(rows[first:at]) {
			start = at
		}
	}
	return start
}

// table is a guess at where the table starts.
type table struct {
	header   shape
	body     []shape
	noHeader bool
	// piped means that the delimiter is one that also separates the items of a list.
	piped bool
}

func (t table) isBelowOnlyTitles(above []shape) bool {
	for i, row := range above {
		if !row.blank() && !t.isTitle(row, slices.ContainsFunc(above[i:], shape.blank)) {
			return false
		}
	}
	fitting := count(t.body, func(row shape) bool { return !row.blank() && row.width > 1 && row.used <= t.header.width })
	// Many rows of several values above a few are the table, and what follows them is not.
	tabular := count(above, func(row shape) bool { return row.filled > 1 })
	return fitting*2 >= countFilled(t.body) && (fitting > 0 || countFilled(above) == 1 && above[0].wordy) && tabular <= max(fitting, 8)
}

// isTitle weighs a row above the table. apart means that a blank row lies between them.
func (t table) isTitle(row shape, apart bool) bool {
	header := t.header
	narrower := row.used < header.used
	sparse := narrower && row.filled*2 <= header.used
	prose := row.prose && row.width > 1 && !header.prose
	switch {
	case t.noHeader:
		return apart && sparse && row.typed == 0
	case sparse && (t.standingOut() > 0 || apart && !header.startsTyped()):
		return true
	case sparse: // Among words alone, a title is a phrase, or stands above rows that all split alike.
		alike := row.width == 1 && !t.piped && !slices.ContainsFunc(t.body, func(r shape) bool { return !r.blank() && r.width != header.width })
		return header.typed == 0 && (row.wordy || alike) && (!header.prose || row.width > 1)
	case apart && header.typed == 0 && !t.isDoubleSpaced():
		gappy := row.filled < row.used && !row.startsBlank
		return row.width < header.width || gappy || (narrower || prose || row.typed != 0 || row.used > header.width) && t.standingOut() > 0
	}
	return (prose || narrower && (row.typed != 0 || row.flawed)) && t.standingOut() > 0 || narrower && t.standingOut() > 1
}

func (t table) isDoubleSpaced() bool { return len(t.body) > 1 && t.body[0].blank() }

// standingOut counts the header's words that are above a column of numbers or dates. A row of years counts as one.
func (t table) standingOut() (columns int) {
	if t.header.typed != 0 {
		if t.header.typed == t.header.years && bits.OnesCount64(t.header.years) > 1 && !t.header.startsTyped() {
			return 1
		}
		return 0
	}
	for column := range min(t.header.used, 64) {
		typed := count(t.body, func(row shape) bool { return row.typed>>column&1 != 0 })
		words := count(t.body, func(row shape) bool { return row.words>>column&1 != 0 })
		if t.header.words>>column&1 != 0 && typed > 0 && typed >= 3*words {
			columns++
		}
	}
	return columns
}

// commonestWidth takes the larger of two that are equally common.
func commonestWidth(rows []shape) (best int) {
	counts := map[int]int{}
	for _, row := range rows {
		if w := row.width; !row.blank() && !row.flawed {
			if counts[w]++; counts[w] > counts[best] || counts[w] == counts[best] && w > best {
				best = w
			}
		}
	}
	return max(best, 1)
}

func count(rows []shape, is func(shape) bool) (n int) {
	for _, row := range rows {
		if is(row) {
			n++
		}
	}
	return n
}

func countFilled(rows []shape) int { return len(rows) - count(rows, shape.blank) }
