package cell

import (
	"encoding/binary"
	"math"

	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
)

// A shortcut encodes a type's usual spelling without classifying it first. It must give the bytes
// and the evidence that appendAny gives, to which it leaves everything else.
type shortcut uint8

const (
	noShortcut shortcut = iota
	integerShortcut
	decimalShortcut
	floatShortcut
	dateShortcut
	timestampShortcut
	utcShortcut
	uuidShortcut
	booleanShortcut
	textShortcut
)

func (e *Encoder) chooseShortcut() shortcut {
	t := e.reading.Type
	if t.Coarseness > 0 || t.Kind == schema.Float && t.Bits == 32 || t.Scale < 0 {
		return noShortcut
	}
	return map[schema.Kind]shortcut{
		schema.Integer: integerShortcut, schema.Decimal: decimalShortcut, schema.Float: floatShortcut,
		schema.Date: dateShortcut, schema.Timestamp: timestampShortcut, schema.TimestampTZ: utcShortcut,
		schema.UUID: uuidShortcut, schema.Boolean: booleanShortcut, schema.Text: textShortcut,
	}[t.Kind]
}

// Append encodes one value from the given line. After a fault, the caller discards what was appended.
func (e *Encoder) Append(dst []byte, field Value, line int64) ([]byte, Fault) {
	v := field.Bytes
	if len(v) == 0 || e.isStatedNull(v) {
		return e.appendAny(dst, field, line)
	}
	switch e.shortcut {
	case integerShortcut:
		if value, ok := scanPlainInteger(v); ok && fitsBits(value, e.reading.Type.Bits) {
			e.tallies[integer].Note(line, v)
			return appendInteger(dst, value, e.reading.Type.Bits), 0
		}
	case decimalShortcut, floatShortcut:
		if out, ok := e.appendPlainNumber(dst, v, line); ok {
			return out, 0
		}
	case dateShortcut:
		if days, ok := scanISODate(v); ok && len(v) == 10 {
			e.tallies[dateClass(yearFirst, dateOnly)].Note(line, v)
			return rowfile.Append32(dst, uint32(days)), 0
		}
	case timestampShortcut:
		if stamp, ok := scanISOTimestamp(v); ok {
			e.tallies[dateClass(yearFirst, localTime)].Note(line, v)
			return rowfile.Append64(dst, uint64(stamp)), 0
		}
	case utcShortcut:
		if stamp, ok := scanISOTimestamp(v[:len(v)-1]); ok && v[len(v)-1] == 'Z' {
			e.tallies[dateClass(yearFirst, withOffset)].Note(line, v)
			return rowfile.Append64(dst, uint64(stamp)), 0
		}
	case uuidShortcut:
		var id [16]byte
		if scanUUID(v, &id) {
			e.tallies[uuid].Note(line, v)
			return rowfile.AppendBytes(dst, id[:]), 0
		}
	case booleanShortcut:
		if value := string(v) == "true"; value || string(v) == "false" {
			e.tallies[boolean].Note(line, v)
			return rowfile.AppendBool(dst, value), 0
		}
	case textShortcut:
		if v[0] > ' ' && v[len(v)-1] > ' ' && (!e.reading.Inferred || plainlyText(v)) {
			e.tallies[onlyText].Note(line, v)
			return e.appendText(dst, v)
		}
	}
	return e.appendAny(dst, field, line)
}

func (e *Encoder) isStatedNull(v []byte) bool {
	for _, word := range e.rules.Nulls {
		if word == string(v) {
			return true
		}
	}
	return false
}

// plainlyText tells most words from every other class, by their ends alone.
func plainlyText(v []byte) bool {
	first, last := v[0]|' ', v[len(v)-1]
	switch {
	case v[0] >= 0x80:
		return true
	case first-'a' >= 26 || isDigit(last) || len(v) == 36 && v[8] == '-':
		return false
	case len(v) <= len("infinity"):
		return first != 't' && first != 'f' && first != 'n' && first != 'i'
	}
	// A date that starts with a name and ends in a letter ends in AM, PM, Z, UTC or GMT.
	last |= ' '
	return last != 'm' && last != 'z' && last != 'c' && last != 't'
}

// scanPlainInteger takes at most ShortDigits digits.
func scanPlainInteger(v []byte) (int64, bool) {
	sign := int64(1)
	if v[0] == '-' {
		sign, v = -1, v[1:]
	}
	if len(v) == 0 || len(v) > schema.ShortDigits || v[0] == '0' && len(v) > 1 {
		return 0, false
	}
	var value int64
	for _, b := range v {
		if !isDigit(b) {
			return 0, false
		}
		value = value*10 + int64(b-'0')
	}
	return sign * value, true
}

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15}

func (e *Encoder) appendPlainNumber(dst, v []byte, line int64) ([]byte, bool) {
	negative := v[0] == '-'
	start := 0
	if negative {
		start = 1
	}
	var whole, fraction uint64
	i := start
	for ; i < len(v) && isDigit(v[i]); i++ {
		whole = whole*10 + uint64(v[i]-'0')
	}
	wholeDigits, scale := i-start, 0
	class := integer
	if i < len(v) {
		if scale = len(v) - i - 1; v[i] != e.mark || scale == 0 {
			return dst, false
		}
		for _, b := range v[i+1:] {
			if !isDigit(b) {
				return dst, false
			}
			fraction = fraction*10 + uint64(b-'0')
		}
		if class = decimal; e.rules.Mark == 0 {
			class = markClass(e.mark, mayBeThousands(wholeDigits, scale, whole == 0))
		}
	}
	t := &e.reading.Type
	if wholeDigits == 0 || wholeDigits+scale > schema.ShortDigits || wholeDigits > 1 && v[start] == '0' ||
		e.reading.Unsure && eitherMark.has(class) || t.Precision > 0 && (scale > t.Scale || wholeDigits > t.Precision-t.Scale) {
		return dst, false
	}
	e.tallies[class].Note(line, v)
	if e.shortcut == decimalShortcut {
		return rowfile.AppendSmallDecimal(dst, negative && whole|fraction != 0, whole, fraction, scale), true
	}
	// Both operands are exact, so the quotient is the nearest float.
	value := float64(whole*powersOfTen[scale]+fraction) / float64(powersOfTen[scale])
	if negative {
		value = -value
	}
	return rowfile.Append64(dst, math.Float64bits(value)), true
}

// digitPairs checks eight bytes against a pattern in which 0 stands for a digit, and returns a word
// in which each digit's byte holds ten times that digit plus the next.
func digitPairs(v []byte, pattern, separators uint64) (uint64, bool) {
	word := binary.LittleEndian.Uint64(v) ^ pattern
	overNine := (word + 0x7676767676767676 | word) & 0x8080808080808080
	return word*10 + word>>8, overNine|word&separators == 0
}

// The patterns 0000-00- and 00:00:00, little-endian.
const (
	datePattern, dateSeparators   = 0x2d30302d30303030, 0xff0000ff00000000
	clockPattern, clockSeparators = 0x30303a30303a3030, 0x0000ff0000ff0000
)

// scanISODate reads the date at the start of v.
func scanISODate(v []byte) (days int64, ok bool) {
	if len(v) < 10 || !isDigit(v[8]) || !isDigit(v[9]) {
		return 0, false
	}
	pairs, ok := digitPairs(v, datePattern, dateSeparators)
	year, month, day := int(uint8(pairs))*100+int(uint8(pairs>>16)), int(uint8(pairs>>40)), int(v[8]-'0')*10+int(v[9]-'0')
	return civilDays(year, month, day), ok && validDate(year, month, day)
}

func scanISOTimestamp(v []byte) (stamp int64, ok bool) {
	const plain = len("2024-01-31 12:00:00")
	if len(v) < plain || len(v) > plain+len(".000000") || v[10] != ' ' && v[10] != 'T' {
		return 0, false
	}
	days, dateOK := scanISODate(v)
	pairs, ok := digitPairs(v[11:], clockPattern, clockSeparators)
	hour, minute, second := int64(uint8(pairs)), int64(uint8(pairs>>24)), int64(uint8(pairs>>48))
	stamp = days*rowfile.MicrosPerDay + (hour*3600+minute*60+second)*1e6
	if len(v) > plain {
		rest := cursor(v[plain+1:])
		fraction, digits := rest.number(6)
		stamp += int64(fraction) * int64(powersOfTen[6-digits])
		ok = ok && v[plain] == '.' && digits > 0 && len(rest) == 0
	}
	return stamp, ok && dateOK && hour < 24 && minute < 60 && second < 60
}
