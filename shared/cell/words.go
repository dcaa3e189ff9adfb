package cell

import (
	"encoding/binary"

	"github.com/hoist-data/hoist/shared/rowfile"
)

// The scanners here take eight bytes as one word, because a loop over digits mispredicts its end in
// nearly every value. They may read a value's spare capacity, and never depend on what is there.
const (
	wordSize = 8
	ones     = 0x0101010101010101
	highBits = 0x80 * ones
)

func word(v []byte) uint64 { return binary.LittleEndian.Uint64(v[:wordSize]) }

// overNine is not zero if any byte of the word is.
func overNine(w uint64) uint64 { return (w + 0x76*ones | w) & highBits }

// unsigned returns what follows a minus sign, if there is one, in a window large enough to read
// two words of. negative is 1 or 0. The length is zero for a value that has no room after it.
func unsigned(v []byte) (window *[2 * wordSize]byte, length int, negative uint64) {
	if len(v) == 0 || cap(v) <= len(window) {
		return nil, 0, 0
	}
	signed := (*[2*wordSize + 1]byte)(v[:len(window)+1])
	negative = (uint64(signed[0]^'-') - 1) >> 63
	return (*[2 * wordSize]byte)(signed[negative:]), len(v) - int(negative), negative
}

// lastDigits takes a word's first n bytes, one to eight, as the last of eight digits; firstDigits, as the first.
func lastDigits(w uint64, n int) uint64  { return (w ^ '0'*ones) << (uint(-8*n) & 63) }
func firstDigits(w uint64, n int) uint64 { return lastDigits(w, n) >> (uint(-8*n) & 63) }

// digitGroups turns eight digits into two 16-bit groups of four, the first the higher.
func digitGroups(digits uint64) uint64 {
	pairs := (digits * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	fours := pairs * (100<<16 + 1)
	return fours&0xffff0000 | fours>>48
}

func groupsValue(groups uint64) uint64 { return groups>>16*10000 + groups&0xffff }

var powersOfTen = [...]int64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6}

// digitPairs checks eight bytes against a pattern in which 0 stands for a digit, and returns a word
// in which each digit's byte holds ten times that digit plus the next.
func digitPairs(v []byte, pattern, separators uint64) (uint64, bool) {
	w := word(v) ^ pattern
	return w*10 + w>>8, overNine(w)|w&separators == 0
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
		stamp += int64(fraction) * powersOfTen[6-digits]
		ok = ok && v[plain] == '.' && digits > 0 && len(rest) == 0
	}
	return stamp, ok && dateOK && hour < 24 && minute < 60 && second < 60
}
