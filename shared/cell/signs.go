package cell

import (
	"bytes"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/hoist-data/hoist/shared/task"
)

// The signs that evidence gives for a percentage: one that --percent says how to read, and one that nothing does.
const (
	statedPercent = "percent"
	barePercent   = "%"
)

// SignTally counts the numbers that came with one currency or percent sign.
type SignTally struct {
	Sign string `json:"sign"`
	Tally
}

// unsign takes the sign off a value such as -$5, (€5), 5 € or 5%, and appends the rest to dst.
func unsign(dst, v []byte) (bare []byte, sign rune) {
	if last := len(v) - 1; last > 1 && v[0] == '(' && v[last] == ')' { // Accountants write losses so.
		dst, v = append(dst, '-'), v[1:last]
	} else if last > 0 && v[0] == '-' {
		dst, v = append(dst, '-'), v[1:]
	}
	const spaces = " \u00a0\u202f"
	if first, size := utf8.DecodeRune(v); unicode.Is(unicode.Sc, first) {
		sign, v = first, bytes.TrimLeft(v[size:], spaces)
	} else if last, size := utf8.DecodeLastRune(v); last == '%' || unicode.Is(unicode.Sc, last) {
		sign, v = last, bytes.TrimRight(v[:len(v)-size], spaces)
	}
	if sign == 0 || len(v) == 0 {
		return nil, 0
	}
	return append(dst, v...), sign
}

func isNumber(class Class) bool { return (withPoint | withComma).has(class) && class != nonFinite }

// signed classifies a value that is only text as it stands. It returns no sign unless a number is left without that.
func (e *Encoder) signed(v []byte, line int64) (bare []byte, sign string, class Class) {
	var symbol rune
	if bare, symbol = unsign(e.unsigned[:0], v); symbol == 0 {
		return v, "", onlyText
	}
	e.unsigned = bare
	if class = e.rules.classify(bare, &e.number); !isNumber(class) {
		return v, "", onlyText
	}
	if sign = string(symbol); sign == barePercent && e.rules.Percent != "" {
		if sign = statedPercent; e.rules.Percent == task.AsFraction && class == integer {
			class = decimal
		}
	}
	e.evidence.signTally(sign).Note(line, v)
	return bare, sign, class
}

func (e *Evidence) signTally(sign string) *Tally {
	at := slices.IndexFunc(e.Signs, func(t SignTally) bool { return t.Sign == sign })
	if at < 0 {
		at, e.Signs = len(e.Signs), append(e.Signs, SignTally{Sign: sign})
	}
	return &e.Signs[at].Tally
}

// sign is the one that a column's numbers can do without, as it means the same for all of them. ok is false if they have others.
func (e *Evidence) sign() (sign string, ok bool) {
	if len(e.Signs) == 1 && e.Signs[0].Sign != barePercent {
		return e.Signs[0].Sign, true
	}
	return "", len(e.Signs) == 0
}

// DroppedSigns counts the currency signs that a column of numbers leaves out.
func (e *Evidence) DroppedSigns(r Reading) Tally {
	if r.Sign == "" || r.Sign == statedPercent || len(e.Signs) != 1 {
		return Tally{}
	}
	return e.Signs[0].Tally
}
