package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/grid"
	"github.com/hoist-data/hoist/shared/task"
)

// delimiters are in order of preference: the later ones turn up more often inside values.
var delimiters = []string{"\t", "\x1f", "\x01", ";", "|", ","}

// candidate is the sample as one dialect reads it.
type candidate struct {
	dialect Dialect
	rows    []grid.Shape
	// first is the index of the table's first row, and titles counts the rows with text above it.
	first, titles int
	width         int
	flaws, short  int
	// misfit is the share of the table's rows that cannot be its own, and typed the share of values that are not text.
	misfit, typed float64
	// unsplit is a separator that every line of a one-column file holds.
	unsplit string
	// mendTo is the width that the header has once a stray quote is read as text.
	mendTo int
	// unusual means that the delimiter is not one that files often have.
	unusual bool
}

// detect chooses whatever the options leave open. With firstKnown, the sample starts at the table's first row.
func (s sample) detect(options task.Reading, firstKnown bool) candidate {
	d := Dialect{CR: s.cr, Quote: character(cmp.Or(options.Quote, `"`)), Escape: character(options.Escape)}
	if d.Escape == d.Quote {
		d.Escape = 0
	}
	d.EscapeBare = d.Escape != 0
	choose := func(d Dialect) candidate { return s.chooseDelimiter(d, options, firstKnown) }
	best := choose(d)
	if options.Quote == "" && bytes.IndexByte(s.text, '\'') >= 0 && best.quotedRows() == 0 {
		d.Quote = '\''
		if other := choose(d); other.showsItsQuote(best) {
			best = other
		}
	}
	if d = best.dialect; options.Escape == "" && best.misfit > 0 && bytes.Contains(s.text, []byte{'\\', d.Quote}) {
		d.Escape = '\\'
		if other := choose(d); other.flaws == 0 && other.misfit < best.misfit {
			best = other
		}
	}
	if d = best.dialect; !d.CR && best.misfit > 0 && bytes.Count(s.text, []byte("\r")) > bytes.Count(s.text, []byte("\r\n")) {
		d.CR = true
		if other := choose(d); other.misfit < best.misfit && other.short <= best.short {
			best = other
		}
	}
	best.dialect.Padded = options.Delimiter == "" && !options.NoHeader && best.isPadded(s.text)
	if best.width == 1 && options.Delimiter == "" {
		best.unsplit = s.commonSeparator(best)
	}
	return best
}

func character(option string) byte {
	if option == "" || option == task.None {
		return 0
	}
	return option[0]
}

func (s sample) chooseDelimiter(d Dialect, options task.Reading, firstKnown bool) candidate {
	if d.Delimiter = cmp.Or(options.Delimiter, s.hinted); d.Delimiter != "" {
		if d.Delimiter == task.None {
			d.Delimiter = ""
		}
		return s.try(d, options.NoHeader, firstKnown)
	}
	var tables []candidate
	for _, d.Delimiter = range delimiters {
		if bytes.Contains(s.text, []byte(d.Delimiter)) {
			if c := s.try(d, options.NoHeader, firstKnown); c.width > 1 {
				tables = append(tables, c)
			}
		}
	}
	var usual *candidate
	if len(tables) > 0 {
		usual = new(bestOf(tables))
	}
	if c, found := s.unusual(d, usual, options.NoHeader, firstKnown); found {
		c.unusual = true
		return c
	}
	if usual != nil {
		return *usual
	}
	d.Delimiter = ","
	return s.try(d, options.NoHeader, firstKnown)
}

func bestOf(tables []candidate) candidate {
	return slices.MinFunc(tables, func(a, b candidate) int {
		// Splitting at decimal commas makes numbers too, so only a clear lead in types beats the order of preference.
		const clearLead = 0.2
		return cmp.Or(cmp.Compare(a.misfit, b.misfit), cmp.Compare(a.titles, b.titles), int((b.typed-a.typed)/clearLead))
	})
}

func (s sample) try(d Dialect, noHeader, firstKnown bool) candidate {
	c := candidate{dialect: d}
	filled := 0
	var opening *grid.Row
	for scanner := scanSample(s.text, d); filled < grid.SampleRows; {
		row := scanner.Scan()
		if row == nil || filled > 0 && !s.whole && (!scanner.terminated || scanner.flaw == unclosedQuote) {
			break
		}
		if c.rows = append(c.rows, grid.ShapeOf(row)); !row.Blank() {
			if filled++; filled == 1 {
				opening = &grid.Row{Raw: row.Raw, Malformed: row.Malformed}
			}
		}
	}
	if filled == 0 {
		c.first = len(c.rows)
		return c
	}
	c.first = slices.IndexFunc(c.rows, func(row grid.Shape) bool { return !row.Blank() })
	if width := grid.CommonestWidth(c.rows); !noHeader && filled > 1 && width > 1 && d.mend(opening, width) {
		c.rows[c.first], c.mendTo = grid.ShapeOf(opening), width
	} else if !firstKnown {
		c.first = grid.TableStart(c.rows, c.first, d.Delimiter, noHeader)
	}
	c.titles = filled - grid.CountFilled(c.rows[c.first:])
	c.width = c.rows[c.first].Width
	if noHeader {
		c.width = grid.CommonestWidth(c.rows[c.first:])
	}
	c.score()
	return c
}

func (c *candidate) score() {
	var misfits, rows, typed, values float64
	for _, row := range c.rows[c.first:] {
		if row.Blank() {
			continue
		}
		rows, typed, values = rows+1, typed+float64(bits.OnesCount64(row.Typed)), values+float64(min(row.Filled, 64))
		switch {
		case row.Flawed:
			c.flaws++
			misfits++
		case row.Used > c.width || row.Width == 1 && c.width > 1:
			misfits++
		case row.Width < c.width:
			c.short++
		}
	}
	c.misfit, c.typed = misfits/rows, typed/max(values, 1)
}

// isPadded reports whether a space follows the delimiter as a rule, in the header too.
func (c candidate) isPadded(text []byte) bool {
	delimiter := []byte(c.dialect.Delimiter)
	header, _, _ := bytes.Cut(text, []byte("\n"))
	padded := func(text []byte) int { return bytes.Count(text, append(slices.Clip(delimiter), ' ')) }
	return c.width > 2 && c.first == 0 && padded(header) == bytes.Count(header, delimiter) && padded(text)*10 > bytes.Count(text, delimiter)*8
}

func (c candidate) quotedRows() int {
	return grid.Count(c.rows, func(row grid.Shape) bool { return row.Quoted > 0 })
}

// showsItsQuote reports whether apostrophes are quotes here, and not part of a few values.
func (c candidate) showsItsQuote(usual candidate) bool {
	if c.flaws > 0 || c.quotedRows() == 0 || c.misfit > usual.misfit {
		return false
	}
	if c.rows[c.first].Quoted > 0 {
		return true
	}
	// Apostrophes that happen to pair up would join rows.
	if slices.ContainsFunc(c.rows, func(row grid.Shape) bool { return row.Multiline }) && c.misfit == usual.misfit {
		return false
	}
	dataRows := grid.CountFilled(c.rows[c.first+1:])
	return c.misfit < usual.misfit || c.width > usual.width || dataRows > 1 && c.quotedRows() == dataRows
}

func (s sample) commonSeparator(c candidate) string {
	lines := bytes.FieldsFunc(s.text, func(r rune) bool { return r == '\n' || r == '\r' })
	if lines = lines[min(1, len(lines)):min(len(lines), grid.SampleRows)]; len(lines) < 2 || c.quotedRows() > 0 {
		return ""
	}
	for _, separator := range []string{"\t", ";", "|", "^", "~", "¦"} {
		if !slices.ContainsFunc(lines, func(line []byte) bool { return !bytes.Contains(line, []byte(separator)) }) {
			return separator
		}
	}
	return ""
}

func (c candidate) warnings(options task.Reading) (warnings []string) {
	if options.Quote == "" && c.dialect.Quote == '\'' {
		warnings = append(warnings, `apostrophes around values were read as quotes; to keep them, pass --quote '"'`)
	}
	if c.unusual {
		warnings = append(warnings, fmt.Sprintf("%q was read as the separator; --delimiter states another, or none", c.dialect.Delimiter))
	}
	if c.unsplit != "" {
		warnings = append(warnings, fmt.Sprintf("the file was read as one column, though its rows hold %s; if that separates them, state --delimiter and --header-row",
			strings.ReplaceAll(fmt.Sprintf("%q", c.unsplit), `"`, "'")))
	}
	return warnings
}
