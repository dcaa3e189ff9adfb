package grid

import (
	"math/bits"
	"regexp"
	"slices"
	"strings"
)

// maxHeaderRows bounds the search. --header-rows states any number.
const maxHeaderRows = 4

// unit matches what a row of units holds.
var unit = regexp.MustCompile(`^(?:|-+|[(\[].*[)\]]|.{0,6}[%°µμ²³\p{Sc}].{0,6}|\pL{1,4}\d?/\pL{1,4}\d?|(?i:units?|[dmy]{2,4}[-/.][-/.dmy]+(?: [hms:]+)?|hh:mm(?::ss)?|` +
	`[kmcdn]?(?:g|m|l|s|w|wh|hz|pa|bar|v|j|b|mol)[23]?|hpa|[mg]wh|h|hrs?|hours|min|sec|days|years|ft|in|lbs?|oz|mph|ppm|ppb|psi|rpm|deg ?[cf]?|pcs|usd|eur|gbp|jpy|cny|chf|utc)|[ACFKNT])$`)

func isUnits(row Shape) bool {
	return !slices.ContainsFunc(row.texts, func(text string) bool { return !unit.MatchString(text) })
}

// isIncomplete reports whether a header leaves some of its columns unnamed, or names two alike.
func isIncomplete(texts []string, columns int) bool {
	return len(texts) < columns || slices.Contains(texts, "") || len(slices.Compact(slices.Sorted(slices.Values(texts)))) < len(texts)
}

// rowsAbove counts the rows right above a header that name groups of its columns.
func rowsAbove(rows []Shape, header int) (n int) {
	for at := header - 1; at >= 0 && n < maxHeaderRows-1; at, n = at-1, n+1 {
		upper, headings := rows[at], joinHeadings(textsOf(rows[at+1:header+1]))
		if upper.texts == nil || upper.Flawed || upper.Filled < 2 || upper.Prose || upper.Used > rows[header].Width || !isIncomplete(headings, upper.Used) {
			break
		}
		// A title's cells lie anywhere, but a group's name stands over its first column, and tells it from the others.
		if joined := joinHeadings(textsOf(rows[at : header+1])); countDistinct(joined) <= countDistinct(headings) || upper.Filled == 2 && upper.Used == 2 && headings[0] != "" {
			break
		}
	}
	return n
}

func countDistinct(texts []string) int {
	return len(slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(texts))), func(text string) bool { return text == "" }))
}

// rowsBelow counts the rows under a header's first that go on naming its columns, and then those that give their units.
// Such a row has words over columns that are otherwise typed, and more than that shows it to be no row of data.
func rowsBelow(rows []Shape, first, last int) (names, units int, doubt bool) {
	end := last + 1
	for end < len(rows) && end-first <= maxHeaderRows && rows[end].Typed == 0 && !rows[end].Blank() && !rows[end].Flawed {
		end++
	}
	body := rows[end:]
	if next := slices.IndexFunc(body, func(row Shape) bool { return row.Typed == 0 && !row.Blank() }); next > 1 {
		body = body[:next]
	}
	typed := typedColumns(body)
	for at := last + 1; at < end; at++ {
		row, above := rows[at], joinHeadings(textsOf(rows[first:last+1+names]))
		var words []string
		for columns := row.words & typed; columns != 0; columns &= columns - 1 {
			words = append(words, row.texts[bits.TrailingZeros64(columns)])
		}
		switch distinct := countDistinct(words); {
		case len(words) == 0 || slices.Equal(row.texts, rows[at-1].texts): // A repeat is passed over wherever it is.
			return names, units, false
		case isUnits(row):
			units++
		case units == 0 && len(words)*2 > bits.OnesCount64(typed) && (distinct > 2 || distinct > 1 && (isIncomplete(above, row.Used) || row.words&^typed == 0)):
			names++
		default:
			return names, units, len(words) > 1
		}
	}
	return names, units, false
}

func textsOf(rows []Shape) (texts [][]string) {
	for _, row := range rows {
		texts = append(texts, row.texts)
	}
	return texts
}

// joinHeadings makes one heading of each column's. A group's name reaches over the blanks after it, as a merged cell does.
func joinHeadings(rows [][]string) []string {
	var headings []string
	at := func(row, column int) string {
		if column < len(rows[row]) {
			return rows[row][column]
		}
		return ""
	}
	for _, row := range rows {
		headings = append(headings, make([]string, max(len(row)-len(headings), 0))...)
	}
	groups := make([]string, len(rows))
	for column := range headings {
		var parts []string
		for row := range rows {
			if text := at(row, column); text != "" {
				clear(groups[row:])
				// A name with nothing under it is one column's own.
				if row+1 < len(rows) && at(row+1, column) != "" {
					groups[row] = text
				}
				parts = append(parts, text)
			} else if groups[row] != "" && at(len(rows)-1, column) != "" {
				parts = append(parts, groups[row])
			}
		}
		headings[column] = strings.Join(slices.Compact(parts), " ")
	}
	return headings
}
