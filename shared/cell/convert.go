package cell

import (
	"cmp"
	"math"

	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
)

func (e *Encoder) appendNumber(dst, v []byte, class Class, line int64) ([]byte, Fault) {
	t, n := &e.reading.Type, &e.number
	if class == nonFinite {
		return e.appendNonFinite(dst, v)
	}
	// classify has left the number in n, unless it took the other mark.
	if scanned := class != onlyText && (withPoint | withComma).has(class) && n.mark == e.mark; !scanned && !n.scan(v, e.mark) {
		if n.scan(v, '.'+','-e.mark) {
			return dst, otherMark
		}
		return dst, wrongType
	}
	if e.reading.Unsure && e.rules.Mark == 0 && (eitherMark.has(class) || class == onlyText && n.groups > 0) {
		return dst, unknownMark
	}
	n.scale += e.shift
	var change Fault
	if n.padded {
		change = leadingZeros
	}
	rounded := func(exact bool) {
		if !exact {
			change = wouldRound
		}
	}
	switch t.Kind {
	case schema.Integer:
		rounded(n.round(0))
		value, fits := n.int64()
		if !fits || !fitsBits(value, t.Bits) {
			return dst, outOfRange
		}
		dst = appendInteger(dst, value, t.Bits)
	case schema.Float:
		value, survives := n.float(cmp.Or(t.Bits, 64))
		e.evidence.LostAsFloat = e.evidence.LostAsFloat || !survives
		if math.IsInf(value, 0) {
			return dst, outOfRange
		}
		rounded(survives)
		dst = appendFloat(dst, value, t.Bits)
	default:
		if t.Precision > 0 {
			rounded(n.round(t.Scale))
			if len(n.digits) > 0 && len(n.digits)-n.scale > t.Precision-t.Scale {
				return dst, outOfRange
			}
		}
		// A short column also keeps any whole number that fits 64 bits.
		if _, whole := n.int64(); t.Short && !whole && n.long() {
			rounded(false)
		}
		dst = rowfile.AppendDecimal(dst, n.negative && len(n.digits) > 0, n.digits, n.scale)
	}
	return dst, e.coerce(change, v, line)
}

func (e *Encoder) appendNonFinite(dst, v []byte) ([]byte, Fault) {
	t := &e.reading.Type
	value, _ := scanNonFinite(v)
	switch {
	case t.Kind == schema.Float:
		return appendFloat(dst, value, t.Bits), 0
	case t.Kind == schema.Decimal && (t.Precision == 0 || math.IsNaN(value)):
		return rowfile.AppendNonFiniteDecimal(dst, value), 0
	}
	return dst, wrongType
}

func fitsBits(value int64, bits int) bool {
	return bits == 0 || value>>(bits-1) == 0 || value>>(bits-1) == -1
}

func appendInteger(dst []byte, value int64, bits int) []byte {
	switch bits {
	case 16:
		return rowfile.Append16(dst, uint16(value))
	case 32:
		return rowfile.Append32(dst, uint32(value))
	}
	return rowfile.Append64(dst, uint64(value))
}

func appendFloat(dst []byte, value float64, bits int) []byte {
	if bits == 32 {
		return rowfile.Append32(dst, math.Float32bits(float32(value)))
	}
	return rowfile.Append64(dst, math.Float64bits(value))
}

func (e *Encoder) appendMoment(dst, v []byte, line int64) ([]byte, Fault) {
	kind := e.reading.Type.Kind
	var m moment
	if kind == schema.Time {
		if !m.scanClockAlone(v) {
			return dst, wrongType
		}
		micros, change := e.roundMicros(&m)
		return rowfile.Append64(dst, uint64(micros)), e.coerce(change, v, line)
	}
	if !m.scan(v) && !m.scanCompact(v, e.rules.Order != "") {
		return appendEndless(dst, v, kind)
	}
	return e.appendScanned(dst, &m, v, line)
}

func (e *Encoder) appendScanned(dst []byte, m *moment, v []byte, line int64) ([]byte, Fault) {
	kind := e.reading.Type.Kind
	days, fault := e.resolveDate(m, v, line)
	if fault != 0 {
		return dst, fault
	}
	micros, change := e.roundMicros(m)
	stamp := days*rowfile.MicrosPerDay + micros
	offset := int64(m.offsetSeconds) * 1e6
	switch {
	case kind == schema.Date:
		if m.micros != 0 || m.finer {
			change = dropsTime
		}
		return rowfile.Append32(dst, uint32(days)), e.coerce(change, v, line)
	case m.detail == withOffset && kind == schema.TimestampTZ:
		stamp -= offset
	case m.detail == withOffset && e.rules.Zone == nil:
		return dst, dropsOffset
	case m.detail == withOffset:
		stamp += offsetAt(stamp-offset, e.rules.Zone) - offset
	case kind == schema.TimestampTZ && e.rules.Zone == nil:
		e.evidence.TakenAsUTC.Note(line, v)
	case kind == schema.TimestampTZ:
		var instants int
		if stamp, instants = place(stamp, e.rules.Zone); instants == 0 && m.detail != dateOnly {
			return dst, skippedTime
		} else if instants == 2 && m.detail != dateOnly {
			change = repeatedTime
		}
	}
	return rowfile.Append64(dst, uint64(stamp)), e.coerce(change, v, line)
}

func (e *Encoder) resolveDate(m *moment, v []byte, line int64) (int64, Fault) {
	stated := e.rules.Order != ""
	switch {
	case m.order == shortYear && !stated:
		return 0, unknownCentury
	case m.order == shortYear:
		e.evidence.ShortYears.Note(line, v)
	case m.order == eitherOrder && !stated && e.reading.Unsure:
		return 0, unknownOrder
	}
	days, ok := m.days(e.order)
	if !ok {
		return 0, otherOrder
	}
	return days, 0
}

// roundMicros returns the time of day to the column's precision.
func (e *Encoder) roundMicros(m *moment) (int64, Fault) {
	unit := int64(1)
	for range e.reading.Type.Coarseness {
		unit *= 10
	}
	switch {
	case !m.finer && (unit == 1 || m.micros%unit == 0):
		return m.micros, 0
	case unit == 1 && m.roundsUp:
		return m.micros + 1, wouldRound
	}
	return (m.micros + unit/2) / unit * unit, wouldRound
}

// appendEndless takes PostgreSQL's infinity and -infinity, which its exports hold.
func appendEndless(dst, v []byte, kind schema.Kind) ([]byte, Fault) {
	var value int64
	switch {
	case isWord(v, "infinity"):
		value = math.MaxInt64
	case isWord(v, "-infinity"):
		value = math.MinInt64
	default:
		return dst, wrongType
	}
	if kind == schema.Date {
		return rowfile.Append32(dst, uint32(value>>32)), 0
	}
	return rowfile.Append64(dst, uint64(value)), 0
}
