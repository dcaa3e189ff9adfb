package csv

import "slices"

// tableStart passes over the titles above a table, and returns the index of its first row.
// A row that could be the table's own is never passed over: a wrong header fails loudly, a dropped one would not.
func tableStart(rows []shape, first int, noHeader bool) int {
	span := commonest(rows, func(row shape) int {
		if row.filled < 2 {
			return 0
		}
		return row.used
	})
	full := slices.IndexFunc(rows, func(row shape) bool { return !row.flawed && !row.blank() && row.used >= span })
	if span < 2 || full <= first {
		return first
	}
	header, table := rows[full], rows[full:]
	split := 0
	for _, row := range table {
		if row.width > 1 && !row.blank() {
			split++
		}
	}
	if split*2 <= countFilled(table) {
		return first
	}
	// Words above numbers or dates are a header beyond doubt.
	standsOut := header.typed == 0 && slices.ContainsFunc(table, func(row shape) bool { return row.typed > 0 })
	mayBeHeader := !header.startsTyped && countFilled(rows[:full]) <= split
	for i := first; i < full; i++ {
		row := rows[i]
		sparse := row.filled*2 <= span
		apart := slices.ContainsFunc(rows[i:full], shape.blank)
		var title bool
		if noHeader {
			title = apart && sparse && row.typed == 0
		} else {
			title = standsOut || apart && (header.typed == 0 || sparse && !header.startsTyped) ||
				sparse && mayBeHeader && (row.width >= span || row.wordy && !header.prose)
		}
		if !title && !row.blank() {
			return i
		}
	}
	return full
}

// commonest returns the most frequent measure above zero, and of those the largest.
func commonest(rows []shape, measure func(shape) int) (best int) {
	counts := map[int]int{}
	for _, row := range rows {
		if m := measure(row); m > 0 && !row.blank() && !row.flawed {
			if counts[m]++; counts[m] > counts[best] || counts[m] == counts[best] && m > best {
				best = m
			}
		}
	}
	return max(best, 1)
}

func countFilled(rows []shape) (n int) {
	for _, row := range rows {
		if !row.blank() {
			n++
		}
	}
	return n
}
