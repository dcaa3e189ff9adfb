package cell

import (
	"math"
	"math/bits"

	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
)

// Row is a row being encoded.
type Row struct {
	Bytes []byte
	// Line is where the row stands in its chunk.
	Line int64
}

// A shortcut encodes a type's usual spelling without classifying it first. It must give the value
// and the evidence that the long way gives, to which it leaves everything else.
type shortcut func(*Encoder, *Row, *Value) Fault

// Append encodes one value. After a fault, the caller discards the row.
func (e *Encoder) Append(row *Row, field *Value) Fault { return e.shortcut(e, row, field) }

func longWay(e *Encoder, row *Row, field *Value) (fault Fault) {
	row.Bytes, fault = e.appendAny(row.Bytes, *field, row.Line)
	return fault
}

var shortcuts = map[schema.Kind]shortcut{
	schema.Integer: plainInteger, schema.Decimal: plainNumber, schema.Float: plainNumber,
	schema.Date: isoDate, schema.Timestamp: isoTimestamp, schema.TimestampTZ: isoUTC,
	schema.UUID: plainUUID, schema.Boolean: plainBoolean, schema.Text: plainText,
}

func (e *Encoder) chooseShortcut() shortcut {
	t := e.reading.Type
	chosen := shortcuts[t.Kind]
	if chosen == nil || t.Coarseness > 0 || t.Kind == schema.Float && t.Bits == 32 || t.Scale < 0 {
		return longWay
	}
	e.isFloat, e.mostWhole, e.mostScale = t.Kind == schema.Float, wordSize-1, mostLongScale
	if t.Precision > 0 {
		e.mostWhole, e.mostScale = min(e.mostWhole, t.Precision-t.Scale), min(e.mostScale, t.Scale)
	}
	if len(e.rules.Nulls) == 0 {
		return chosen
	}
	return func(e *Encoder, row *Row, field *Value) Fault {
		if e.isStatedNull(field.Bytes) {
			return longWay(e, row, field)
		}
		return chosen(e, row, field)
	}
}

// note counts a value.
func (e *Encoder) note(class Class, row *Row, field *Value) {
	t := &e.tallies[class]
	if t.Count++; t.Count == 1 {
		t.beginAt(row, field)
	}
}

//go:noinline
func (t *Tally) beginAt(row *Row, field *Value) { t.begin(row.Line, field.Bytes) }

func plainInteger(e *Encoder, row *Row, field *Value) Fault {
	window, length, negative := unsigned(field.Bytes)
	if length == 0 || length > schema.ShortDigits || window[0] == '0' && length > 1 {
		return longWay(e, row, field)
	}
	var value, high uint64
	low := lastDigits(word(window[:]), length)
	if length > wordSize {
		head := (length - wordSize) & 7
		high, low = lastDigits(word(window[:]), head), word(window[head:])^'0'*ones
		value = groupsValue(digitGroups(high)) * 1e8
	}
	value = ((value + groupsValue(digitGroups(low))) ^ -negative) + negative
	if overNine(low)|overNine(high) != 0 || !fitsBits(int64(value), e.reading.Type.Bits) {
		return longWay(e, row, field)
	}
	if e.reading.Type.Bits == 0 {
		row.Bytes = rowfile.Append64(row.Bytes, value)
	} else {
		row.Bytes = appendInteger(row.Bytes, int64(value), e.reading.Type.Bits)
	}
	e.note(integer, row, field)
	return 0
}

func plainNumber(e *Encoder, row *Row, field *Value) Fault {
	window, length, negative := unsigned(field.Bytes)
	if length == 0 {
		return longWay(e, row, field)
	}
	first := word(window[:])
	wholeDigits := min(bits.TrailingZeros64(overNine(first^'0'*ones))>>3, length)
	scale, class := 0, integer
	var fraction uint64
	if wholeDigits < length {
		scale, class = length-wholeDigits-1, decimal
		fraction = firstDigits(word(window[wholeDigits&7+1:]), min(scale, wordSize))
		if scale == 0 || window[wholeDigits&7] != e.mark || overNine(fraction) != 0 {
			return longWay(e, row, field)
		}
	}
	if wholeDigits == 0 || wholeDigits > e.mostWhole || scale > e.mostScale || wholeDigits > 1 && byte(first) == '0' {
		return longWay(e, row, field)
	}
	if e.rules.Mark == 0 && scale > 0 {
		if class = markClass(e.mark, mayBeThousands(wholeDigits, scale, byte(first) == '0')); e.reading.Unsure && eitherMark.has(class) {
			return longWay(e, row, field)
		}
	}
	whole := lastDigits(first, wholeDigits)
	switch {
	case scale > wordSize:
		if !e.appendLongFraction(row, field.Bytes, negative, whole, wholeDigits, scale) {
			return longWay(e, row, field)
		}
	case e.isFloat:
		// Both operands are exact, so the quotient is the nearest float.
		value := float64(groupsValue(digitGroups(whole))*1e8+groupsValue(digitGroups(fraction))) / 1e8
		row.Bytes = rowfile.Append64(row.Bytes, math.Float64bits(value)|negative<<63)
	case whole|fraction == 0 && negative != 0:
		return longWay(e, row, field)
	case wholeDigits <= 4 && scale <= 4:
		row.Bytes = rowfile.AppendDecimal4(row.Bytes, negative, uint32(digitGroups(whole>>32|fraction<<32)), scale)
	default:
		row.Bytes = rowfile.AppendDecimalPairs(row.Bytes, negative, []uint32{uint32(digitGroups(whole)), uint32(digitGroups(fraction))}, scale)
	}
	e.note(class, row, field)
	return 0
}

const mostLongScale = 20

// appendLongFraction is for the sixteen or so decimal places with which programs print floats.
func (e *Encoder) appendLongFraction(row *Row, v []byte, negative, whole uint64, wholeDigits, scale int) bool {
	// The long way must first have found the column to have long numbers, and it alone can fit one to a float.
	if e.isFloat || cap(v) < len(v)+wordSize || wholeDigits+scale > schema.ShortDigits && (!e.evidence.Long || e.reading.Type.Short) {
		return false
	}
	pairs, some := [4]uint32{uint32(digitGroups(whole))}, whole
	for i, fraction := 1, v[len(v)-scale:]; len(fraction) > 0; i, fraction = i+1, fraction[min(len(fraction), wordSize):] {
		digits := firstDigits(word(fraction), min(len(fraction), wordSize))
		if overNine(digits) != 0 {
			return false
		}
		pairs[i], some = uint32(digitGroups(digits)), some|digits
	}
	if some == 0 {
		return false
	}
	row.Bytes = rowfile.AppendDecimalPairs(row.Bytes, negative, pairs[:1+(scale+wordSize-1)/wordSize], scale)
	return true
}

func isoDate(e *Encoder, row *Row, field *Value) Fault {
	days, ok := scanISODate(field.Bytes)
	if !ok || len(field.Bytes) != len("2024-01-31") {
		return otherMoment(e, row, field)
	}
	row.Bytes = rowfile.Append32(row.Bytes, uint32(days))
	e.note(dateClass(yearFirst, dateOnly), row, field)
	return 0
}

func isoTimestamp(e *Encoder, row *Row, field *Value) Fault {
	stamp, ok := scanISOTimestamp(field.Bytes)
	if !ok {
		return otherMoment(e, row, field)
	}
	row.Bytes = rowfile.Append64(row.Bytes, uint64(stamp))
	e.note(dateClass(yearFirst, localTime), row, field)
	return 0
}

func isoUTC(e *Encoder, row *Row, field *Value) Fault {
	v := field.Bytes
	stamp, ok := scanISOTimestamp(v[:max(len(v)-1, 0)])
	if !ok || v[len(v)-1] != 'Z' {
		return otherMoment(e, row, field)
	}
	row.Bytes = rowfile.Append64(row.Bytes, uint64(stamp))
	e.note(dateClass(yearFirst, withOffset), row, field)
	return 0
}

// otherMoment scans a date once, where the long way would first try it as a number.
func otherMoment(e *Encoder, row *Row, field *Value) (fault Fault) {
	var m moment
	if !m.scan(field.Bytes) {
		return longWay(e, row, field)
	}
	class := m.class(e.rules.Order)
	e.note(class, row, field)
	row.Bytes, fault = e.appendScanned(row.Bytes, &m, field.Bytes, row.Line)
	return e.qualify(fault, class)
}

func plainUUID(e *Encoder, row *Row, field *Value) Fault {
	var id [16]byte
	if !scanUUID(field.Bytes, &id) {
		return longWay(e, row, field)
	}
	row.Bytes = rowfile.AppendBytes(row.Bytes, id[:])
	e.note(uuid, row, field)
	return 0
}

// booleanWords holds true and false, moved to the top of a word.
var booleanWords = [2]uint64{0x65757274 << 32, 0x65736c6166 << 24}

func plainBoolean(e *Encoder, row *Row, field *Value) Fault {
	v := field.Bytes
	if uint(len(v)-4) > 1 || cap(v) < wordSize || (word(v)|' '*ones)<<(uint(64-8*len(v))&63) != booleanWords[len(v)&1] {
		return longWay(e, row, field)
	}
	row.Bytes = rowfile.AppendBool(row.Bytes, len(v) == 4)
	e.note(boolean, row, field)
	return 0
}

func plainText(e *Encoder, row *Row, field *Value) (fault Fault) {
	v, class := field.Bytes, onlyText
	switch {
	case len(v) == 0 || v[0] <= ' ' || v[len(v)-1] <= ' ':
		return longWay(e, row, field)
	case !e.reading.Inferred || plainlyText(v):
	case len(v) > wordSize || cap(v) < wordSize || overNine(lastDigits(word(v), len(v))) != 0:
		return longWay(e, row, field)
	case v[0] != '0' || len(v) == 1: // Beside codes such as 00501 there are others such as 10001.
		class = integer
	}
	row.Bytes, fault = e.appendText(row.Bytes, v)
	if e.note(class, row, field); fault != 0 {
		fault = e.qualify(fault, class)
	}
	return fault
}

// plainlyText tells most words from every other class, by their ends alone.
func plainlyText(v []byte) bool {
	first, last := v[0]|' ', v[len(v)-1]
	switch {
	case v[0] >= 0x80: // It could be a currency sign.
		return !isDigit(last)
	case first-'a' >= 26:
		return false
	case len(v) <= len("infinity"):
		return first != 't' && first != 'f' && first != 'n' && first != 'i' && !isDigit(last)
	}
	// What else starts with a letter is a UUID, or a date whose digits come after a name.
	return (len(v) != 36 || v[8] != '-') && !mayStartDate(v)
}
