package schema

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// MaxNameBytes bounds every name that Hoist makes, so a file gets the same names in every target.
const MaxNameBytes = 63

// PostgreSQL gives every table these columns.
var reserved = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

var symbolWords = strings.NewReplacer("$", " usd ", "€", " eur ", "£", " gbp ", "¥", " yen ", "#", " num ",
	"+", " plus ", "<", " lt ", ">", " gt ", "=", " eq ")

// SnakeCase turns a heading into lower snake_case, keeping letters of any script.
func SnakeCase(heading string) string {
	runes := []rune(strings.ReplaceAll(norm.NFC.String(heading), "%", " pct "))
	var name strings.Builder
	gap := false
	for i, r := range runes {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r) {
			gap = true
			continue
		}
		if name.Len() > 0 && (gap || startsWord(runes, i)) {
			name.WriteByte('_')
		}
		name.WriteRune(unicode.ToLower(r))
		gap = false
	}
	return name.String()
}

// startsWord finds the humps of orderID and HTTPStatus, but none in IDs.
func startsWord(runes []rune, i int) bool {
	if i == 0 || !unicode.IsUpper(runes[i]) {
		return false
	}
	if unicode.IsLower(runes[i-1]) {
		return true
	}
	lowerAt := func(j int) bool { return j < len(runes) && unicode.IsLower(runes[j]) }
	plural := lowerAt(i+1) && runes[i+1] == 's' && !lowerAt(i+2)
	return lowerAt(i+1) && !plural
}

// Spellings lists the names that a heading can be given, plainest first. Each depends on the heading
// alone, so columns whose headings differ only in punctuation never swap when their order does.
func Spellings(heading string) []string {
	plain := SnakeCase(heading)
	if slices.Contains(reserved, plain) {
		plain += "_"
	}
	fingerprint := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(heading)))
	marked := strings.TrimPrefix(cut(plain, MaxNameBytes-len(fingerprint))+fingerprint, "_")
	names := []string{plain, SnakeCase(symbolWords.Replace(heading)), marked}
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return name == "" || len(name) > MaxNameBytes || slices.Contains(reserved, name)
	})
}

// ColumnNames gives each heading a distinct name, the same on every run.
func ColumnNames(headings []string) []string {
	spellings := map[string][]string{}
	claims := map[string]int{}
	for _, heading := range headings {
		if _, seen := spellings[heading]; !seen && heading != "" {
			spellings[heading] = Spellings(heading)
			for _, name := range spellings[heading] {
				claims[name]++
			}
		}
	}
	names := make([]string, len(headings))
	taken := map[string]bool{}
	for i, heading := range headings {
		names[i] = fmt.Sprintf("column_%d", i+1)
		if options := spellings[heading]; len(options) > 0 {
			at := slices.IndexFunc(options, func(name string) bool { return claims[name] == 1 || name == heading })
			if at < 0 {
				at = len(options) - 1
			}
			names[i] = options[at]
		}
		stem := names[i]
		for n := 2; taken[names[i]] || (names[i] != stem || heading == "") && claims[names[i]] > 0; n++ {
			suffix := fmt.Sprintf("_%d", n)
			names[i] = cut(stem, MaxNameBytes-len(suffix)) + suffix
		}
		taken[names[i]] = true
	}
	return names
}

func cut(name string, limit int) string {
	return strings.ToValidUTF8(name[:min(len(name), limit)], "")
}
