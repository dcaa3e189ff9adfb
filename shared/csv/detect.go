package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/cell"
	"github.com/hoist-data/hoist/shared/task"
)

// delimiters are in order of preference: the later ones turn up more often inside values.
var delimiters = []string{"\t", "\x1f", "\x01", ";", "|", ","}

const sampleRows = 200

// shape is what detection needs to know of one record.
type shape struct {
	width, used, filled, quoted int
	// These have a bit for each of the first 64 columns that holds a typed value, a year, or text.
	typed, years, words uint64
	flawed, multiline   bool
	startsBlank         bool
	// wordy means that it has a space or a colon, as titles do; prose, a space after every delimiter.
	wordy, prose bool
}

func (s shape) blank() bool       { return s.filled == 0 && !s.flawed }
func (s shape) startsTyped() bool { return s.typed&1 != 0 }

func shapeOf(r *record) shape {
	s := shape{
		width: len(r.fields), used: used(r.fields, false), flawed: r.flaw != 0, multiline: bytes.ContainsAny(r.raw, "\r\n"),
		wordy: bytes.ContainsAny(r.raw, " :#"), prose: true,
	}
	for i, field := range r.fields {
		s.prose = s.prose && (i == 0 || bytes.HasPrefix(field.Bytes, []byte(" ")))
		if field.Blank() {
			s.startsBlank = s.startsBlank || i == 0
			continue
		}
		s.filled++
		if field.Quoted {
			s.quoted++
		}
		switch value := field.Trimmed(); {
		case i >= 64:
		case cell.LooksTyped(value):
			s.typed |= 1 << i
			if len(value) == 4 && string(value) >= "1900" && string(value) <= "2100" {
				s.years |= 1 << i
			}
		case !cell.LooksMissing(value):
			s.words |= 1 << i
		}
	}
	return s
}

// candidate is the sample as one dialect reads it.
type candidate struct {
	dialect Dialect
	rows    []shape
	// first is the index of the table's first row, and titles counts the rows with text above it.
	first, titles int
	width         int
	flaws         int
	// misfit is the share of the table's rows that cannot be its own, and typed the share of values that are not text.
	misfit, typed float64
	// unsplit is a separator that every line of a one-column file holds.
	unsplit string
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
	if len(tables) == 0 {
		d.Delimiter = ","
		return s.try(d, options.NoHeader, firstKnown)
	}
	return slices.MinFunc(tables, func(a, b candidate) int {
		// Splitting at decimal commas makes numbers too, so only a clear lead in types beats the order of preference.
		const clearLead = 0.2
		return cmp.Or(cmp.Compare(a.misfit, b.misfit), cmp.Compare(a.titles, b.titles), int((b.typed-a.typed)/clearLead))
	})
}

func (s sample) try(d Dialect, noHeader, firstKnown bool) candidate {
	c := candidate{dialect: d}
	filled := 0
	for scanner := scanSample(s.text, d); filled < sampleRows && scanner.next(); {
		cutOff := !s.whole && (!scanner.terminated || scanner.flaw == unclosedQuote)
		if cutOff && filled > 0 {
			break
		}
		c.rows = append(c.rows, shapeOf(&scanner.record))
		if !scanner.blank() {
			filled++
		}
	}
	if filled == 0 {
		c.first = len(c.rows)
		return c
	}
	c.first = slices.IndexFunc(c.rows, func(row shape) bool { return !row.blank() })
	if !firstKnown {
		c.first = tableStart(c.rows, c.first, d.Delimiter, noHeader)
	}
	c.titles = filled - countFilled(c.rows[c.first:])
	c.width = c.rows[c.first].width
	if noHeader {
		c.width = commonestWidth(c.rows[c.first:])
	}
	c.score()
	return c
}

func (c *candidate) score() {
	var misfits, rows, typed, values float64
	for _, row := range c.rows[c.first:] {
		if row.blank() {
			continue
		}
		rows, typed, values = rows+1, typed+float64(bits.OnesCount64(row.typed)), values+float64(min(row.filled, 64))
		switch {
		case row.flawed:
			c.flaws++
			misfits++
		case row.used > c.width || row.width == 1 && c.width > 1:
			misfits++
		}
	}
	c.misfit, c.typed = misfits/rows, typed/max(values, 1)
}

func (c candidate) quotedRows() int {
	return count(c.rows, func(row shape) bool { return row.quoted > 0 })
}

// showsItsQuote reports whether apostrophes are quotes here, and not part of a few values.
func (c candidate) showsItsQuote(usual candidate) bool {
	if c.flaws > 0 || c.quotedRows() == 0 || c.misfit > usual.misfit {
		return false
	}
	if c.rows[c.first].quoted > 0 {
		return true
	}
	// Apostrophes that happen to pair up would join rows.
	if slices.ContainsFunc(c.rows, func(row shape) bool { return row.multiline }) && c.misfit == usual.misfit {
		return false
	}
	dataRows := countFilled(c.rows[c.first+1:])
	return c.misfit < usual.misfit || c.width > usual.width || dataRows > 1 && c.quotedRows() == dataRows
}

func (s sample) commonSeparator(c candidate) string {
	lines := bytes.FieldsFunc(s.text, func(r rune) bool { return r == '\n' || r == '\r' })
	if lines = lines[min(1, len(lines)):min(len(lines), sampleRows)]; len(lines) < 2 || c.quotedRows() > 0 {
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
	if c.unsplit != "" {
		warnings = append(warnings, fmt.Sprintf("the file was read as one column, though its rows hold %s; if that separates them, state --delimiter and --header-row",
			strings.ReplaceAll(fmt.Sprintf("%q", c.unsplit), `"`, "'")))
	}
	return warnings
}

// headerLooksLikeData also holds for country,2023,2024, which is why it only warns.
func (c candidate) headerLooksLikeData() bool {
	return c.first < len(c.rows) && c.rows[c.first].typed != 0
}

// usedBelow is how many columns the row after the header fills.
func (c candidate) usedBelow() int {
	for _, row := range c.rows[min(c.first+1, len(c.rows)):] {
		if !row.blank() {
			return min(row.used, c.width)
		}
	}
	return 0
}
