package grid

import (
	"fmt"
	"hash/crc32"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"github.com/hoist-data/hoist/shared/cell"
)

// Look is how the table's own rows look, going by the first of them.
type Look struct {
	// Typed has a bit for each of the first 64 columns that holds numbers, dates and the like.
	Typed uint64 `json:"typed,omitempty"`
	// Headers has a checksum for each row of the header.
	Headers []uint32 `json:"headers,omitempty"`
	// Spaced means that a blank row follows every row, and so means nothing.
	Spaced bool `json:"spaced,omitempty"`
}

func checksum(texts []string) uint32 { return crc32.ChecksumIEEE([]byte(strings.Join(texts, "\x00"))) }

// newLook goes by the rows down to the first that could end the table.
func newLook(header, body []Shape) *Look {
	look := &Look{Spaced: len(body) > 2 && body[0].Blank() && body[2].Blank()}
	for _, row := range header {
		look.Headers = append(look.Headers, checksum(row.texts))
	}
	for i, row := range body {
		if i > 1 && row.Typed == 0 && (!row.Blank() || !look.Spaced) {
			if look.Typed = typedColumns(body[:i]); look.Typed != 0 {
				return look
			}
		}
	}
	look.Typed = typedColumns(body)
	return look
}

// isPlainlyOwn is the quick test that nearly every row passes.
func (l *Look) isPlainlyOwn(row *Row) bool {
	for columns := l.Typed; columns != 0 && len(row.Fields) > 1; columns &= columns - 1 {
		if at := bits.TrailingZeros64(columns); at < len(row.Fields) {
			if value := row.Fields[at].Bytes; len(value) > 0 && (value[0]-'0' <= 9 || cell.LooksTyped(row.Fields[at].Trimmed())) {
				return true
			}
		}
	}
	return l.Typed == 0
}

func (l *Look) isHeader(row Shape) bool {
	return l.Typed != 0 && row.texts != nil && slices.Contains(l.Headers, checksum(row.texts))
}

var (
	someWord = regexp.MustCompile(`\pL{3}`)
	sentence = regexp.MustCompile(`^[*#(©]|\pL\s*[:：]|(\S+\s+){3}\S`)
)

// isNote reports whether a row is a line of prose. Right below the data, it must stand where only a typed value could.
func (l *Look) isNote(row Shape, apart bool) bool {
	if row.Typed != 0 || row.Filled > 1 && !row.Prose || row.Filled == 0 {
		return false
	}
	text := strings.TrimSpace(strings.Join(row.texts, " "))
	misplaced := row.words&-row.words&l.Typed != 0
	return someWord.MatchString(text) && (misplaced && (apart || row.wordy) || apart && sentence.MatchString(text))
}

type verdict uint8

const (
	ordinary verdict = iota
	repeatedHeader
	// doubtful is a row that has been made a bad one.
	doubtful
	ending
)

// lookahead bounds the notes below a table, and the rows from which a second one is known.
const lookahead = 40

// peek returns the shapes of a row and those after it, and whether the file ends with them.
func (r *Rows) peek(first Shape) (shapes []Shape, whole bool) {
	for len(r.ahead) < lookahead {
		row := r.scanner.Scan()
		if whole = row == nil && r.scanner.Err() == nil; row == nil {
			break
		}
		r.ahead = append(r.ahead, row.clone())
	}
	shapes = append(shapes, first)
	for _, row := range r.ahead {
		shapes = append(shapes, ShapeOf(row))
	}
	return shapes, whole
}

// judge decides whether a row belongs to the table. It returns a copy if it had to read on.
func (r *Rows) judge(row *Row) (*Row, verdict) {
	look := r.table.Look
	apart := r.blanks > 1 || r.blanks == 1 && !look.Spaced
	if !apart && look.isPlainlyOwn(row) {
		return row, ordinary
	}
	first := ShapeOf(row)
	switch {
	case look.isHeader(first):
		return row, repeatedHeader
	case !look.isNote(first, apart) && !mayHead(first, look, apart):
		return row, ordinary
	}
	row = row.clone()
	shapes, whole := r.peek(first)
	head := slices.IndexFunc(shapes, func(s Shape) bool { return !s.Blank() && !look.isNote(s, true) })
	if head < 0 && whole {
		r.summary.Notes.Note(row.Line, row.Text())
		r.summary.Notes.Count = int64(CountFilled(shapes))
		return row, ending
	}
	if apart = apart || head > 0 && slices.ContainsFunc(shapes[:head], Shape.Blank); head < 0 || !mayHead(shapes[head], look, apart) || look.isHeader(shapes[head]) {
		return row, ordinary
	}
	body := shapes[head+1:]
	if end := slices.IndexFunc(body, Shape.Blank); end >= 0 && !look.Spaced {
		body = body[:end]
	}
	switch body = slices.DeleteFunc(body, Shape.Blank); {
	case r.isAnotherTable(shapes[head], body, apart):
		r.summary.Second.Note(row.Line, row.Text())
		return row, ending
	case apart && len(body) > 0 && bits.OnesCount64(shapes[head].words&look.Typed) > 1:
		row.Malformed = fmt.Sprintf("a second table seems to start here (%q); if so, state the first one's last row with --end-row", cell.Excerpt(row.Text()))
		return row, doubtful
	}
	return row, ordinary
}

// mayHead reports whether a row could be another table's header.
func mayHead(row Shape, look *Look, apart bool) bool {
	return row.texts != nil && row.Filled > 1 && (apart || bits.OnesCount64(row.words&look.Typed) > 1)
}

// isAnotherTable holds only if none of the rows under a header could be the first table's.
func (r *Rows) isAnotherTable(header Shape, body []Shape, apart bool) bool {
	if len(body) == 0 || len(body) == 1 && !apart {
		return false
	}
	typed := r.table.Look.Typed
	otherTypes := !slices.ContainsFunc(body, func(row Shape) bool { return row.words&typed == 0 })
	// Some formats pad every row, and others none.
	width := func(row Shape) int {
		if r.table.Grows {
			return row.Used
		}
		return row.Width
	}
	otherWidth := width(header) != r.table.Width && header.Used != r.table.Width-r.table.Unnamed && Count(body, func(row Shape) bool { return width(row) != width(header) })*10 <= len(body) && !slices.ContainsFunc(body, func(row Shape) bool { return width(row) == r.table.Width })
	standsOut := slices.ContainsFunc(body, func(row Shape) bool { return row.Typed&header.words != 0 })
	return otherTypes && (apart || standsOut) && header.words&typed != 0 || otherWidth && standsOut
}
