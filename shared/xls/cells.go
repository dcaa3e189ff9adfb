package xls

import (
	"cmp"
	"math"

	"github.com/hoist-data/hoist/shared/sheet"
)

var errorNames = map[int]string{0x00: "#NULL!", 0x07: "#DIV/0!", 0x0f: "#VALUE!", 0x17: "#REF!", 0x1d: "#NAME?", 0x24: "#NUM!", 0x2a: "#N/A"}

// Open implements [sheet.Book].
func (b *Book) Open(index int) (sheet.Source, error) {
	records := records{stream: b.sheetStream(index)}
	if records.next().kind != bofRecord {
		return nil, sheet.Damaged("sheet %q is not where it is said to be", b.sheets[index].Name)
	}
	stored := &sheet.Stored{Date1904: b.date1904}
	// A chart inside the sheet has a beginning, cells and an end of its own.
	for depth := 1; depth > 0; {
		switch r := records.next(); {
		case records.cutOff:
			return nil, sheet.Damaged("sheet %q has no end", b.sheets[index].Name)
		case r.kind == bofRecord:
			depth++
		case r.kind == eofRecord:
			depth--
		case depth == 1:
			if err := b.readRecord(r, stored); err != nil {
				return nil, err
			}
		}
	}
	return stored, nil
}

func (b *Book) readRecord(r *record, stored *sheet.Stored) error {
	const oldInteger, oldBoolErr, biff3Formula, biff4Formula = 0x0002, 0x0005, 0x0206, 0x0406
	switch r.kind {
	case mergeCellsRecord:
		for n := r.u16(); n > 0 && r.more(); n-- {
			stored.Merged = append(stored.Merged, sheet.Merge{Top: int32(r.u16()), Bottom: int32(r.u16()), Column: int32(r.u16())})
			r.skip(2)
		}
	case stringRecord: // It has the result of the formula before it.
		if last := len(stored.Cells) - 1; last >= 0 && stored.Cells[last].Kind == sheet.Uncalculated {
			stored.Cells[last].Kind, stored.Cells[last].Text = sheet.Text, b.text(r, true)
		}
	case mulRKRecord:
		const cellBytes = 6
		for row, column := int32(r.u16()), int32(r.u16()); len(r.data) > cellBytes; column++ {
			stored.Cells = append(stored.Cells, sheet.Cell{Row: row, Column: column, Kind: sheet.Number, Style: b.style(r.u16()), Number: unpack(r.u32())})
		}
	case numberRecord, rkRecord, labelSSTRecord, labelRecord, rStringRecord, boolErrRecord, formulaRecord, biff3Formula, biff4Formula:
		c := sheet.Cell{Row: int32(r.u16()), Column: int32(r.u16()), Style: b.style(r.u16())}
		b.readValue(r, &c)
		stored.Cells = append(stored.Cells, c)
	default:
		if r.kind >= oldInteger && r.kind <= oldBoolErr {
			return errTooOld
		}
	}
	if r.short {
		return sheet.Damaged("a record of type %#x is too short", r.kind)
	}
	return nil
}

func (b *Book) style(index int) *sheet.Style {
	if index >= len(b.styles) {
		return nil
	}
	return &b.styles[index]
}

func (b *Book) readValue(r *record, c *sheet.Cell) {
	switch r.kind {
	case numberRecord:
		c.Kind, c.Number = sheet.Number, math.Float64frombits(r.u64())
	case rkRecord:
		c.Kind, c.Number = sheet.Number, unpack(r.u32())
	case labelSSTRecord:
		c.Text = []byte{0xff} // This is no valid text, and so makes a bad row.
		if index := r.u32(); index < len(b.strings) {
			c.Text = b.strings[index]
		}
	case labelRecord, rStringRecord:
		c.Text = b.text(r, true)
	case boolErrRecord:
		setBoolOrError(c, r.u8(), r.u8() != 0)
	default:
		setResult(c, r.u64())
	}
}

func setBoolOrError(c *sheet.Cell, value int, isError bool) {
	if c.Kind, c.Number = sheet.Bool, float64(value); isError {
		c.Kind, c.Text = sheet.Error, []byte(cmp.Or(errorNames[value], "#ERROR"))
	}
}

// setResult reads a formula's cached value, which is a number unless it has the bits of no number.
func setResult(c *sheet.Cell, bits uint64) {
	const text, boolean, failure = 0, 1, 2
	switch kind := bits & 0xff; {
	case bits>>48 != 0xffff:
		c.Kind, c.Number = sheet.Number, math.Float64frombits(bits)
	case kind == text:
		c.Kind = sheet.Uncalculated
	case kind == boolean || kind == failure:
		setBoolOrError(c, int(bits>>16&0xff), kind == failure)
	}
}

// unpack reads an RK number: 30 bits of an integer or of a float's top, which may stand for hundredths.
func unpack(rk int) float64 {
	const hundredths, integer = 1, 2
	value := math.Float64frombits(uint64(rk&^3) << 32)
	if rk&integer != 0 {
		value = float64(int32(rk) >> 2)
	}
	if rk&hundredths != 0 {
		value /= 100
	}
	return value
}
