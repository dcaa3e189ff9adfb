// Package rowfile is the format of work files: PostgreSQL's binary COPY rows, without header or trailer.
//
// A row is a 16-bit field count, then each field as a 32-bit length (-1 for NULL) and its bytes.
// Integers are big-endian. Dates count days, and timestamps microseconds, from 2000-01-01.
package rowfile

import (
	"encoding/binary"
	"math"
)

var be = binary.BigEndian

// EpochDays is the number of days from 1970-01-01 to 2000-01-01.
const EpochDays = 10957

// MicrosPerDay is the length of a day in a timestamp's units.
const MicrosPerDay = 86_400_000_000

// The signs of a decimal.
const (
	positive         = 0x0000
	negative         = 0x4000
	notANumber       = 0xC000
	positiveInfinity = 0xD000
	negativeInfinity = 0xF000
)

// AppendRow starts a row.
func AppendRow(dst []byte, fields int) []byte { return be.AppendUint16(dst, uint16(fields)) }

// AppendNull appends a NULL of any type.
func AppendNull(dst []byte) []byte { return be.AppendUint32(dst, math.MaxUint32) }

// AppendBytes appends text, JSON, a label or a UUID's 16 bytes.
func AppendBytes(dst, value []byte) []byte {
	return append(be.AppendUint32(dst, uint32(len(value))), value...)
}

// AppendParsedJSON appends JSON for a column that stores it as a tree.
func AppendParsedJSON(dst, value []byte) []byte {
	const version = 1
	return append(append(be.AppendUint32(dst, uint32(len(value)+1)), version), value...)
}

// AppendBool appends a boolean.
func AppendBool(dst []byte, value bool) []byte {
	var b byte
	if value {
		b = 1
	}
	return append(be.AppendUint32(dst, 1), b)
}

// Append16 appends a 16-bit integer.
func Append16(dst []byte, value uint16) []byte {
	return be.AppendUint16(be.AppendUint32(dst, 2), value)
}

// Append32 appends a date, or the bits of a 32-bit integer or float.
func Append32(dst []byte, value uint32) []byte { return be.AppendUint64(dst, 4<<32|uint64(value)) }

// Append64 appends a time, a timestamp, or the bits of a 64-bit integer or float.
func Append64(dst []byte, value uint64) []byte {
	return be.AppendUint64(be.AppendUint32(dst, 8), value)
}

// A decimal is four 16-bit numbers (how many base-10000 digits, the weight of the first, the sign,
// the decimal places shown) and then those digits. Readers accept zeros at either end.
func appendDecimalHead(dst []byte, count, weight int, sign uint16, scale int) []byte {
	return be.AppendUint64(be.AppendUint32(dst, uint32(8+2*count)), uint64(count)<<48|uint64(uint16(weight))<<32|uint64(sign)<<16|uint64(scale))
}

// AppendDecimal4 appends a decimal with one base-10000 digit on each side of the point. isNegative is 1 or 0.
func AppendDecimal4(dst []byte, isNegative uint64, groups uint32, scale int) []byte {
	const lengthCountWeight = 12<<32 | 2<<16
	return be.AppendUint64(be.AppendUint64(dst, lengthCountWeight), isNegative*negative<<48|uint64(scale)<<32|uint64(groups))
}

// AppendDecimalPairs appends a decimal from pairs of base-10000 digits: one before the point, and the rest after it.
func AppendDecimalPairs(dst []byte, isNegative uint64, pairs []uint32, scale int) []byte {
	dst = appendDecimalHead(dst, 2*len(pairs), 1, uint16(isNegative*negative), scale)
	for _, pair := range pairs {
		dst = be.AppendUint32(dst, pair)
	}
	return dst
}

// AppendDecimal appends digits/10^scale, where digits are ASCII and scale may be negative.
func AppendDecimal(dst []byte, isNegative bool, digits []byte, scale int) []byte {
	point := len(digits) - scale
	weight := (point+3)>>2 - 1
	first := point - 4*(weight+1)
	count := (len(digits) - first + 3) >> 2
	sign := uint16(positive)
	if isNegative {
		sign = negative
	}
	dst = appendDecimalHead(dst, count, weight, sign, max(scale, 0))
	for at := first; at < len(digits); at += 4 {
		if at >= 0 && at+4 <= len(digits) {
			four := digits[at : at+4]
			dst = be.AppendUint16(dst, uint16(four[0]-'0')*1000+uint16(four[1]-'0')*100+uint16(four[2]-'0')*10+uint16(four[3]-'0'))
			continue
		}
		var group uint16
		for i := at; i < at+4; i++ {
			group *= 10
			if i >= 0 && i < len(digits) {
				group += uint16(digits[i] - '0')
			}
		}
		dst = be.AppendUint16(dst, group)
	}
	return dst
}

// AppendNonFiniteDecimal appends NaN or an infinity.
func AppendNonFiniteDecimal(dst []byte, value float64) []byte {
	sign := uint16(notANumber)
	if value > 0 {
		sign = positiveInfinity
	} else if value < 0 {
		sign = negativeInfinity
	}
	return appendDecimalHead(dst, 0, 0, sign, 0)
}

// AppendArray appends an array of already encoded elements, with the length of each dimension.
func AppendArray(dst []byte, elementID uint32, dimensions []int, elements []byte) []byte {
	const mayHoldNulls, lowerBound = 1, 1
	dst = be.AppendUint32(dst, uint32(12+8*len(dimensions)+len(elements)))
	dst = be.AppendUint32(be.AppendUint32(be.AppendUint32(dst, uint32(len(dimensions))), mayHoldNulls), elementID)
	for _, length := range dimensions {
		dst = be.AppendUint32(be.AppendUint32(dst, uint32(length)), lowerBound)
	}
	return append(dst, elements...)
}
