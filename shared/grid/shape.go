package grid

import (
	"bytes"

	"github.com/hoist-data/hoist/shared/cell"
)

// SampleRows is how many rows a layout is found from.
const SampleRows = 200

// Shape is what finding a layout needs to know of one row.
type Shape struct {
	Width, Used, Filled, Quoted int
	// These have a bit for each of the first 64 columns that holds a typed value, a year, or text.
	Typed, years, words uint64
	Flawed, Multiline   bool
	startsBlank         bool
	// wordy means that it has a space or a colon, as titles do; Prose, a space after every delimiter.
	wordy, Prose bool
	// texts is kept for a row that could be part of a header.
	texts []string
}

// Blank reports whether the row holds nothing.
func (s Shape) Blank() bool       { return s.Filled == 0 && !s.Flawed }
func (s Shape) startsTyped() bool { return s.Typed&1 != 0 }

// ShapeOf sums a row up.
func ShapeOf(r *Row) Shape {
	s := Shape{
		Width: len(r.Fields), Used: Used(r.Fields, false), Flawed: r.Malformed != "", Multiline: bytes.ContainsAny(r.Raw, "\r\n"),
		wordy: bytes.ContainsAny(r.Text(), " :#"), Prose: true,
	}
	for i, field := range r.Fields {
		s.Prose = s.Prose && (i == 0 || bytes.HasPrefix(field.Bytes, []byte(" ")))
		if field.Blank() {
			s.startsBlank = s.startsBlank || i == 0
			continue
		}
		s.Filled++
		if field.Quoted {
			s.Quoted++
		}
		switch value := field.Trimmed(); {
		case i >= 64:
		case cell.LooksTyped(value):
			s.Typed |= 1 << i
			if len(value) == 4 && string(value) >= "1900" && string(value) <= "2100" {
				s.years |= 1 << i
			}
		case !cell.LooksMissing(value):
			s.words |= 1 << i
		}
	}
	if s.Typed == s.years && s.Used <= MaxColumns {
		for _, field := range r.Fields[:s.Used] {
			s.texts = append(s.texts, string(bytes.TrimSpace(field.Bytes[:min(len(field.Bytes), maxHeadingBytes)])))
		}
	}
	return s
}

// typedColumns has a bit for each column in which at least two rows have typed values, and hardly any has words.
func typedColumns(rows []Shape) (columns uint64) {
	var some uint64
	for _, row := range rows {
		some |= row.Typed
	}
	for bit := uint64(1); bit != 0 && bit <= some; bit <<= 1 {
		typed, words := 0, 0
		for i := range rows {
			typed, words = typed+int(min(rows[i].Typed&bit, 1)), words+int(min(rows[i].words&bit, 1))
		}
		if typed >= 2 && typed >= 4*words {
			columns |= bit
		}
	}
	return columns
}
