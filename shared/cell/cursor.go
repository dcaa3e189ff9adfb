package cell

// cursor reads a value from the left.
type cursor []byte

func (c *cursor) take(text string) bool {
	if len(*c) < len(text) || (*c)[0] != text[0] || len(text) > 1 && string((*c)[:len(text)]) != text {
		return false
	}
	*c = (*c)[len(text):]
	return true
}

func (c *cursor) takeOneOf(set string) byte {
	for i := 0; len(*c) > 0 && i < len(set); i++ {
		if (*c)[0] == set[i] {
			*c = (*c)[1:]
			return set[i]
		}
	}
	return 0
}

func (c *cursor) number(most int) (value, digits int) {
	rest := *c
	for ; digits < most && digits < len(rest) && isDigit(rest[digits]); digits++ {
		value = value*10 + int(rest[digits]-'0')
	}
	*c = rest[digits:]
	return value, digits
}

func (c *cursor) word() []byte {
	n := 0
	for n < len(*c) && (*c)[n]|' '-'a' < 26 {
		n++
	}
	word := (*c)[:n]
	*c = (*c)[n:]
	return word
}

var months = [...]string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
var weekdays = [...]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}

// dateInitials has a bit for each second letter that follows a first letter in a month or weekday.
var dateInitials = func() (initials [26]uint32) {
	for _, name := range append(months[:], weekdays[:]...) {
		initials[name[0]-'a'] |= 1 << (name[1] - 'a')
	}
	return initials
}()

// mayStartDate is false for most words, and true for every month and weekday.
func mayStartDate(v []byte) bool {
	first, second := v[0]|' '-'a', v[1]|' '-'a'
	return first < 26 && dateInitials[first]>>second&1 != 0
}

// name takes one of the names, whole or shortened, and returns its number from 1, or else 0.
func (c *cursor) name(names []string) int {
	if len(*c) < 3 || (*c)[0] <= '9' {
		return 0
	}
	ahead := *c
	word := ahead.word()
	if len(word) < 3 {
		return 0
	}
	for i, name := range names {
		if word[0]|' ' == name[0] && (isWord(word, name[:3]) || isWord(word, name) || name == "september" && isWord(word, "sept")) {
			*c = ahead
			return i + 1
		}
	}
	return 0
}

func (c *cursor) skipOrdinal() {
	if len(*c) > 0 && (*c)[0] >= 'a' {
		_ = c.take("st") || c.take("nd") || c.take("rd") || c.take("th")
	}
}
