package sheet

import (
	"regexp"
	"strings"
)

// Style is what a number format says of a value's meaning. The zero value is a plain number.
type Style struct {
	date, clock, elapsed bool
	// mask is a pattern such as 00000 or 000-00-0000, whose zeros are part of a code.
	mask string
}

// The styles for a format that knows a value to be a date or a time.
var (
	Date     = Style{date: true}
	DateTime = Style{date: true, clock: true}
	Clock    = Style{clock: true}
)

// BuiltIn returns the style of a format that a workbook uses without defining it.
func BuiltIn(id int) Style {
	switch {
	case id == 22 || id == 77:
		return DateTime
	case id == 46 || id == 79:
		return Style{elapsed: true}
	case id >= 18 && id <= 21, id == 32, id == 33, id == 45, id == 47, id == 75, id == 76, id == 78, id == 80:
		return Clock
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58, id >= 71 && id <= 81: // The later ones are Asian.
		return Date
	}
	return Style{}
}

var (
	// inert matches the parts of a format that are only shown: quoted and escaped text, padding, colours and locales.
	inert       = regexp.MustCompile(`(?i)"[^"]*"|[\\_*].|\[[^\]]*\]|general|standard|[0#.]e[+-]`)
	elapsedPart = regexp.MustCompile(`(?i)\[(h+|m+|s+)\]`)
	meridiem    = regexp.MustCompile(`(?i)am/pm|a/p`)
	// decoration matches what can surround a mask: padding, colours, conditions, locales and the marks of literal text.
	decoration = regexp.MustCompile(`_.|\[[^\]]*\]|[\\"]`)
	maskSyntax = regexp.MustCompile(`^0[0 -]*0$`)
)

// keepElapsed tells the hours of [h] from the unit of "[h]".
func keepElapsed(part string) string {
	if part[0] != '[' {
		return ""
	}
	return elapsedPart.FindString(part)
}

// StyleOf reads a number format by its first section, which is for positive values.
func StyleOf(code string) Style {
	shown, _, _ := strings.Cut(code, ";")
	if mask := decoration.ReplaceAllString(shown, ""); maskSyntax.MatchString(mask) && !elapsedPart.MatchString(shown) {
		return Style{mask: mask}
	}
	var s Style
	letters, _, _ := strings.Cut(inert.ReplaceAllStringFunc(code, keepElapsed), ";")
	if s.elapsed = elapsedPart.MatchString(letters); s.elapsed {
		return s
	}
	// Letters beside a number's own digits are a unit that was not quoted. A time's digits are its fraction of a second.
	if letters = strings.ToLower(meridiem.ReplaceAllString(letters, "h")); strings.ContainsAny(letters, "0#?") && !strings.Contains(letters, "s.0") {
		return s
	}
	s.clock = strings.ContainsAny(letters, "hs")
	s.date = strings.ContainsAny(letters, "yd") || !s.clock && strings.Contains(letters, "m")
	return s
}
