package grid

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/hoist-data/hoist/shared/cell"
)

// Summary is what reading a range found, besides its rows.
type Summary struct {
	// Began is where the range's first row was taken to be, and Reached where the next range's is.
	Began   int64 `json:"began"`
	Reached int64 `json:"reached"`
	Lines   int64 `json:"lines"`
	Tallies
	// Total is set if the last row looks like a total.
	Total cell.Tally `json:"total,omitzero"`
	// Notes and Second are set if the table ends at notes, or at a second table.
	Notes  cell.Tally `json:"notes,omitzero"`
	Second cell.Tally `json:"second,omitzero"`
	// Grown has a heading for each column past the table's width. The range must then be read again.
	Grown []string `json:"grown,omitempty"`
	// BadQuotes means that some quote was out of place; Backslashed, that a malformed row has one after a backslash.
	BadQuotes   bool `json:"bad_quotes,omitempty"`
	Backslashed bool `json:"backslashed,omitempty"`
}

// Ended reports whether the table ends in the range, before the file does.
func (s *Summary) Ended() bool { return s.Notes.Count+s.Second.Count > 0 }

// Tallies count what a warning must tell of.
type Tallies struct {
	// Short counts the rows that lacked their last fields; Empty, those that were only delimiters.
	Short cell.Tally `json:"short,omitzero"`
	Empty cell.Tally `json:"empty,omitzero"`
	// Joined counts the rows whose every line could be a row by itself, as when two stray quotes pair up.
	Joined cell.Tally `json:"joined,omitzero"`
	// Headers counts the repeats of the header, and Voids the error values.
	Headers cell.Tally `json:"headers,omitzero"`
	Voids   cell.Tally `json:"voids,omitzero"`
}

// Add takes in a chunk's tallies.
func (t *Tallies) Add(chunk Tallies, origin cell.Origin) {
	t.Short.Add(chunk.Short.From(origin))
	t.Empty.Add(chunk.Empty.From(origin))
	t.Joined.Add(chunk.Joined.From(origin))
	t.Headers.Add(chunk.Headers.From(origin))
	t.Voids.Add(chunk.Voids.From(origin))
}

// Rows reads the table's rows in a range. A row has the table's width, unless it is malformed.
type Rows struct {
	*Row
	// Stop is where a footer begins.
	Stop int64

	table   Table
	scanner Scanner
	end     int64
	summary Summary
	// ahead holds the rows that have been looked at, and not yet taken.
	ahead []*Row
	taken int64
	// blanks counts the blank rows just passed. In a one-column file they are NULLs once a row follows, which is held meanwhile.
	blanks, blanksFrom int64
	held               *Row
	widest             int
	label              []byte
	labelLine          int64
}

// NewRows takes a scanner at the start of a row, and reads the rows that begin before end.
func NewRows(scanner Scanner, table Table, end int64) *Rows {
	rows := &Rows{Stop: math.MaxInt64, table: table, scanner: scanner, end: end, widest: table.Width}
	rows.summary.Began, _ = scanner.Position()
	return rows
}

func (r *Rows) take() (row *Row) {
	if r.taken++; r.taken > r.table.Rows && r.table.Rows != 0 {
		return nil
	}
	if len(r.ahead) == 0 {
		row = r.scanner.Scan()
	} else {
		row, r.ahead = r.ahead[0], r.ahead[1:]
	}
	if row != nil && row.Offset >= r.Stop {
		return nil
	}
	return row
}

// nextFilled passes over blank rows.
func (r *Rows) nextFilled() *Row {
	for {
		row := r.take()
		if row == nil || r.table.Plain || !row.Blank() {
			return row
		}
		if r.blanks++; r.blanks == 1 {
			r.blanksFrom = row.Line
		}
		if len(row.Fields) > 1 && r.table.Width > 1 {
			r.summary.Empty.Note(row.Line, nil)
		}
	}
}

// Next moves to the next row. It returns false at the end of the range, or with an error.
func (r *Rows) Next() bool {
	for {
		row := r.held
		if row == nil {
			row = r.nextFilled()
		}
		if row == nil {
			r.summary.Reached, r.summary.Lines = r.scanner.Position()
			return false
		}
		if r.blanks > 0 && r.table.Width == 1 {
			r.Row, r.held = &Row{Fields: []cell.Value{{}}, Line: r.blanksFrom}, row
			r.blanks, r.blanksFrom = r.blanks-1, r.blanksFrom+1
			return true
		}
		verdict := ordinary
		// The next range cannot see the blank rows before it, so this one judges the row that follows them.
		if look := r.table.Look; look != nil && (r.blanks > 0 || row.Offset < r.end && !look.isPlainlyOwn(row)) {
			row, verdict = r.judge(row)
		}
		r.held, r.blanks = nil, 0
		switch {
		case verdict == repeatedHeader:
			r.summary.Headers.Note(row.Line, nil)
		case verdict == ending || verdict == ordinary && row.Offset >= r.end:
			r.summary.Reached, r.summary.Lines = row.Offset, row.Line
			return false
		case r.accept(row):
			return true
		}
	}
}

// accept returns false once the table has grown, as from then on only its width matters.
func (r *Rows) accept(row *Row) bool {
	if r.table.Mended {
		row.restore()
	}
	if r.Row = row; len(row.Fields) != r.table.Width && row.Malformed == "" {
		r.reshape()
	}
	if row.Malformed != "" || row.Remarkable {
		if remarker, ok := r.scanner.(Remarker); ok {
			remarker.Remark(row, &r.summary)
		}
	}
	for _, void := range row.Voids {
		r.summary.Voids.Note(row.Line, []byte(void))
	}
	r.keepLabel()
	return r.widest == r.table.Width
}

func (r *Rows) reshape() {
	width, needed := r.table.Width, r.table.Width-r.table.Unnamed
	switch used := Used(r.Fields, true); {
	case r.table.Grows && used > width && !r.table.Mended:
		r.widest = max(r.widest, used)
	case used > width:
		r.Malformed = fmt.Sprintf("the row has %d fields, but the table has %d; quote values that hold the separator, or state --delimiter or --header-row", used, width)
	case len(r.Fields) < needed && r.Unterminated:
		r.Malformed = fmt.Sprintf("the file ends inside this row, after %d of %d fields, so it seems cut off; fetch it again, or drop the row with --skip-footer 1",
			len(r.Fields), needed)
	default:
		if len(r.Fields) < needed && !r.table.Grows {
			r.summary.Short.Note(r.Line, nil)
		}
		for len(r.Fields) < width {
			r.Fields = append(r.Fields, cell.Value{})
		}
		r.Fields = r.Fields[:width]
	}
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
	if r.table.Width > 1 && !r.table.Plain && totalLabel.Match(r.label) {
		summary.Total.Note(r.labelLine, r.label)
	}
	if summary.Grown = make([]string, r.widest-r.table.Width); r.table.Grows {
		if namer, ok := r.scanner.(Namer); ok {
			summary.Grown = namer.Names()[r.table.Width:]
		}
	}
	if _, inFile := errors.AsType[*Error](r.scanner.Err()); inFile && summary.Ended() { // It lies past the table.
		return summary, nil
	}
	return summary, r.scanner.Err()
}
