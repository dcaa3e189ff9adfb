package csv

import (
	"bytes"
	"fmt"
	"io"
	"regexp"

	"github.com/hoist-data/hoist/shared/cell"
)

// Range selects the rows that begin from Start up to End, as offsets in the text.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Exact means that a row is known to begin at Start.
	Exact bool `json:"exact,omitempty"`
}

// From is the offset at which the reader for this range must start.
func (r Range) From() int64 {
	if r.Exact {
		return r.Start
	}
	return r.Start - 1
}

// Row is one row of the table. It is valid until the next.
type Row struct {
	// Fields has the table's width, unless the row is malformed.
	Fields []cell.Value
	Raw    []byte
	// Line counts from zero at the range's first row.
	Line int64
	// Malformed says what is wrong with the row's shape, if anything.
	Malformed string
}

// Summary is what reading a range found, besides its rows.
type Summary struct {
	// Began is where the range's first row was taken to be, and Reached where the next range's is.
	Began   int64 `json:"began"`
	Reached int64 `json:"reached"`
	Lines   int64 `json:"lines"`
	// Short counts the rows that lacked their last fields; Empty, those that were only delimiters.
	Short cell.Tally `json:"short,omitzero"`
	Empty cell.Tally `json:"empty,omitzero"`
	// Joined counts the rows whose every line could be a row by itself, as when two stray quotes pair up.
	Joined cell.Tally `json:"joined,omitzero"`
	// Total is set if the last row looks like a total.
	Total cell.Tally `json:"total,omitzero"`
	// BadQuotes means that some quote was out of place; Backslashed, that a malformed row has one after a backslash.
	BadQuotes   bool `json:"bad_quotes,omitempty"`
	Backslashed bool `json:"backslashed,omitempty"`
}

// Rows reads the rows of a range.
type Rows struct {
	Row
	format  Format
	scanner *scanner
	end     int64
	summary Summary
	// needed is the width up to the last named column.
	needed int
	// In a one-column file, blank lines are NULLs once a row follows them. That row is held meanwhile.
	blanks, blanksFrom int64
	held               bool
	label              []byte
	labelLine          int64
}

// NewRows reads r, which starts at offset span.From() of the text.
func NewRows(r io.Reader, format Format, span Range) *Rows {
	s := newScanner(r, format.Dialect, span.From())
	s.width = format.Width
	rows := &Rows{format: format, scanner: s, end: span.End, needed: format.Width - format.Unnamed}
	if !span.Exact {
		s.guessBoundary(span.End)
		// Blank lines belong to the range before, which knows whether they are NULLs.
		for ; s.next(); s.lines = 0 {
			if !s.blank() {
				s.position, s.lines, s.special = int(s.offset-s.base), 0, 0
				break
			}
		}
	}
	rows.summary.Began = s.nextOffset()
	return rows
}

// Offset is how far the text has been read.
func (r *Rows) Offset() int64 { return r.scanner.nextOffset() }

// Next moves to the next row. It returns false at the end of the range, or with an error.
func (r *Rows) Next() bool {
	s := r.scanner
	for !r.held {
		if !s.next() {
			r.summary.Reached, r.summary.Lines = s.nextOffset(), s.lines
			return false
		}
		switch r.held = !s.blank(); {
		case r.held:
		case r.format.Width == 1:
			if r.blanks++; r.blanks == 1 {
				r.blanksFrom = s.line
			}
		case len(s.fields) > 1:
			r.summary.Empty.Note(s.line, nil)
		}
	}
	if r.blanks > 0 {
		r.Row = Row{Fields: []cell.Value{{}}, Line: r.blanksFrom}
		r.blanks, r.blanksFrom = r.blanks-1, r.blanksFrom+1
		return true
	}
	if s.offset >= r.end {
		r.summary.Reached, r.summary.Lines = s.offset, s.line
		return false
	}
	r.held = false
	r.Fields, r.Raw, r.Line, r.Malformed = s.fields, s.raw, s.line, ""
	if len(s.fields) != r.format.Width || s.flaw != 0 {
		r.reshape()
	}
	if s.lines-s.line > 1 && r.Malformed == "" && r.looksJoined() {
		r.summary.Joined.Note(s.line, nil)
	}
	r.keepLabel()
	return true
}

func (r *Rows) looksJoined() bool {
	for line := range bytes.Lines(r.Raw) {
		if r.format.Width == 1 || bytes.Count(line, []byte(r.format.Delimiter)) != r.format.Width-1 {
			return false
		}
	}
	return true
}

func (r *Rows) reshape() {
	s, width := r.scanner, r.format.Width
	switch {
	case s.flaw == unclosedQuote:
		r.Malformed = "a quote is opened and never closed; close it, or pass --quote none if the file quotes nothing"
	case s.flaw == textAfterQuote:
		r.Malformed = "a quote is out of place, or never closed; double the quotes inside a quoted value, or state --escape or --quote"
	case s.flaw == tooManyFields:
		r.Malformed = fmt.Sprintf("the row has more than %d fields, which is the limit", maxFields)
	case used(s.fields, true) > width:
		r.Malformed = fmt.Sprintf("the row has %d fields, but the table has %d; quote values that hold the separator, or state --delimiter or --header-row",
			used(s.fields, true), width)
	case len(s.fields) < r.needed && !s.terminated:
		r.Malformed = fmt.Sprintf("the file ends inside this row, after %d of %d fields, so it seems cut off; fetch it again, or drop the row with --skip-footer 1",
			len(s.fields), r.needed)
	default:
		if len(s.fields) < r.needed {
			r.summary.Short.Note(s.line, nil)
		}
		for len(s.fields) < width {
			s.fields = append(s.fields, cell.Value{})
		}
		r.Fields = s.fields[:width]
		return
	}
	r.summary.BadQuotes = r.summary.BadQuotes || s.flaw == unclosedQuote || s.flaw == textAfterQuote
	r.summary.Backslashed = r.summary.Backslashed || s.Quote != 0 && bytes.Contains(s.raw, []byte{'\\', s.Quote})
}

// used counts the fields up to the last one that holds something. Under strict, an empty pair of quotes does not.
func used(fields []cell.Value, strict bool) int {
	n := len(fields)
	for n > 0 && (fields[n-1].Blank() || strict && len(fields[n-1].Bytes) == 0) {
		n--
	}
	return n
}

// keepLabel copies the start of the row's first value, since only later is it known which row was the last.
func (r *Rows) keepLabel() {
	r.label, r.labelLine = r.label[:0], r.Line
	for i := range r.Fields {
		if text := r.Fields[i].Bytes; len(text) > 0 {
			if text[0] > '9' || text[0] == ' ' {
				r.label = append(r.label, text[:min(len(text), 32)]...)
			}
			return
		}
	}
}

var totalLabel = regexp.MustCompile(`(?i)^\s*(((grand|sub)[ -]?)?totals?|sum|summe|gesamt(summe)?|total[et]|totaal|suma|итого|合计|合計|总计|總計)(\PL|$)`)

// Finish returns the summary, and what stopped the reading early, if anything did.
func (r *Rows) Finish() (Summary, error) {
	summary := r.summary
	if r.format.Width > 1 && totalLabel.Match(r.label) {
		summary.Total.Note(r.labelLine, r.label)
	}
	return summary, r.scanner.err
}
