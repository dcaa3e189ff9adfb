// Package cell reads single values: what each could be, what a whole column therefore is, and
// how a value is encoded for a column without being changed.
//
// Every value falls in one [Class], whatever column it is read for. A column's [Evidence] counts
// its classes, and [Infer] depends on those counts alone. So evidence from chunks can be added up,
// and the type never depends on a sample or on where a file was split.
package cell

import (
	"bytes"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/hoist-data/hoist/shared/task"
)

// Value is a field as a file holds it.
type Value struct {
	Bytes  []byte
	Quoted bool
	// Number means that the format knows it for one, so its decimal mark is a point whatever the text around it has.
	Number bool
}

// Trimmed returns an unquoted value without its spaces and NUL padding, and a quoted one whole.
func (v Value) Trimmed() []byte {
	if v.Quoted {
		return v.Bytes
	}
	return trim(v.Bytes)
}

// Blank reports whether the field holds nothing, not even an empty pair of quotes.
func (v Value) Blank() bool { return !v.Quoted && len(trim(v.Bytes)) == 0 }

func trim(b []byte) []byte {
	for len(b) > 0 && b[0]&^' ' == 0 {
		b = b[1:]
	}
	for len(b) > 0 && b[len(b)-1]&^' ' == 0 {
		b = b[:len(b)-1]
	}
	return b
}

// Class is a set of values that fit the same types in the same ways.
type Class uint8

const (
	onlyText Class = iota
	missingWord
	boolean
	uuid
	json
	clock
	shortClock // 1:30 may be a score or a duration
	tooFine    // a time with digits past the microsecond

	integer
	decimal       // 1e-5, or any decimal whose mark is known
	pointDecimal  // 1.5
	commaDecimal  // 1,5
	pointOrGroups // 1.250
	commaOrGroups // 1,250
	commaGroups   // 1,250,000
	pointGroups   // 1.250.000
	spaceGroups   // 1 250
	nonFinite

	// One class follows for each order and detail of a date.
	firstDate
	classCount = firstDate + Class(orderCount)*Class(detailCount)
)

// classSet has one bit for each class.
type classSet uint64

func setOf(classes ...Class) (set classSet) {
	for _, c := range classes {
		set |= 1 << c
	}
	return set
}

func (s classSet) has(c Class) bool           { return s>>c&1 != 0 }
func (s classSet) meets(other classSet) bool  { return s&other != 0 }
func (s classSet) within(other classSet) bool { return s&^other == 0 }

// Conventions are what is known of a file before its values are read.
type Conventions struct {
	// Mark is the decimal mark, or zero if each column must show its own.
	Mark  byte
	Order task.DateOrder
}

// LooksTyped reports whether a value reads as something other than text, under any conventions.
func LooksTyped(value []byte) bool {
	if len(value) == 0 {
		return false
	}
	var n number
	class := Conventions{}.classify(value, &n)
	if bare, sign := unsign(nil, value); class == onlyText && sign != 0 {
		return isNumber(Conventions{}.classify(bare, &n))
	}
	return class != onlyText && class != missingWord
}

// LooksMissing reports whether a value is empty, or a word such as NA.
func LooksMissing(value []byte) bool { return len(value) == 0 || classifyWord(value) == missingWord }

// classify takes a value that is not empty. It leaves a number in n.
func (c Conventions) classify(v []byte, n *number) Class {
	switch first := v[0]; {
	case isDigit(first) || first == '-' || first == '+' || first == '.' || first == ',':
		if n.scan(v, '.') || n.scan(v, ',') {
			return c.settleNumber(n)
		}
		if _, ok := scanNonFinite(v); ok {
			return nonFinite
		}
	case first == '{' || first == '[':
		if jsontext.Value(v).IsValid(jsontext.AllowDuplicateNames(true)) {
			return json
		}
		return onlyText
	case len(v) <= len("infinity"):
		if class := classifyWord(v); class != onlyText {
			return class
		}
	}
	var id [16]byte
	if scanUUID(v, &id) {
		return uuid
	}
	var m moment
	if m.scan(v) {
		return m.class(c.Order)
	}
	if isDigit(v[0]) && m.scanClockAlone(v) {
		if m.finer {
			return tooFine
		}
		if m.terse {
			return shortClock
		}
		return clock
	}
	return onlyText
}

func classifyWord(v []byte) Class {
	switch v[0] | ' ' {
	case 't', 'f':
		if isWord(v, "true") || isWord(v, "false") {
			return boolean
		}
	case 'n', 'i', '#', '\\' | ' ':
		if isWord(v, "na") || isWord(v, "n/a") || isWord(v, "null") || isWord(v, `\n`) || isWord(v, "#n/a") {
			return missingWord
		}
		if _, ok := scanNonFinite(v); ok {
			return nonFinite
		}
	}
	return onlyText
}

func isDigit(b byte) bool { return b-'0' <= 9 }

// isWord compares with a lower-case ASCII word. Equal lengths keep Unicode's odd foldings out.
func isWord(v []byte, word string) bool {
	return len(v) == len(word) && bytes.EqualFold(v, []byte(word))
}

func scanNonFinite(v []byte) (float64, bool) {
	if isWord(v, "nan") {
		return math.NaN(), true
	}
	sign := 1
	if v[0] == '-' {
		sign = -1
	}
	if v[0] == '-' || v[0] == '+' {
		v = v[1:]
	}
	return math.Inf(sign), isWord(v, "inf") || isWord(v, "infinity")
}

// hexValues holds 0xff for what is no hex digit.
var hexValues = func() (values [256]byte) {
	for i := range values {
		values[i] = byte(bytes.IndexByte([]byte("0123456789abcdef"), bytes.ToLower([]byte{byte(i)})[0]))
	}
	return values
}()

var uuidPairs = [16]uint8{0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34}

func scanUUID(v []byte, id *[16]byte) bool {
	if len(v) != 36 || v[8] != '-' || v[13] != '-' || v[18] != '-' || v[23] != '-' {
		return false
	}
	var all byte
	for i, at := range &uuidPairs {
		high, low := hexValues[v[at]], hexValues[v[at+1]]
		id[i] = high<<4 | low
		all |= high | low
	}
	return all <= 0xf
}
