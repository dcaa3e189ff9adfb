package cell

import (
	"time"

	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/task"
)

// order is how a date shows which part is the day.
type order uint8

const (
	yearFirst order = iota // or any order that the user stated
	namedMonth
	dayFirst    // 25/04/2024
	monthFirst  // 04/25/2024
	eitherOrder // 03/04/2024
	sameEitherWay
	shortYear
	orderCount
)

// detail is how much follows a date.
type detail uint8

const (
	dateOnly detail = iota
	localTime
	withOffset
	detailCount
)

func dateClass(o order, d detail) Class { return firstDate + Class(o)*Class(detailCount) + Class(d) }

// moment is a date or time as written.
type moment struct {
	order  order
	detail detail
	// Where only numbers give them, month and day are in the order of dayFirst.
	year, month, day int
	byNumbers        bool
	micros           int64
	offsetSeconds    int
	// finer means that digits past the microsecond are not all zero; roundsUp, that they make half of one.
	finer, roundsUp bool
	// terse is 1:30, 2024.1.5 or 1234-5-6, which are a time and a date only where one is expected.
	terse bool
}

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

// scan reads a date with an optional time and offset.
func (m *moment) scan(v []byte) bool {
	if len(v) < len("1/2/24") || len(v) > 64 || !isDigit(v[0]) && !mayStartDate(v) {
		return false
	}
	*m = moment{}
	c := cursor(v)
	if !m.scanDate(&c) {
		return false
	}
	if len(c) == 0 {
		return true
	}
	if !c.take(", ") && c.takeOneOf("T t") == 0 {
		return false
	}
	terse, clock := m.terse, v[len(v)-len(c)-1:]
	ok := m.scanClock(&c)
	m.detail, m.terse = localTime, terse
	if ok && len(c) > 0 {
		// 10:00-11:00 is more often a span of time.
		m.detail, m.terse = withOffset, terse || clock[0] == ' ' && c[0] == '-' && len(clock)-len(c) <= len(" 10:00")
		ok = m.scanOffset(&c)
	}
	return ok && len(c) == 0
}

// scanCompact reads 20240131 and, if the order is stated, 31012024 or 01312024.
func (m *moment) scanCompact(v []byte, orderStated bool) bool {
	return len(v) == 8 && (m.scan([]byte{v[0], v[1], v[2], v[3], '-', v[4], v[5], '-', v[6], v[7]}) ||
		orderStated && m.scan([]byte{v[0], v[1], '/', v[2], v[3], '/', v[4], v[5], v[6], v[7]}))
}

func (m *moment) scanDate(c *cursor) bool {
	if c.name(weekdays[:]) > 0 && !c.take(", ") && !c.take(" ") {
		return false
	}
	first, firstDigits := c.number(4)
	switch firstDigits {
	case 4:
		return m.scanYearFirst(c, first)
	case 3:
		return false
	case 0: // Jan 5, 2024
		if m.month = c.name(months[:]); m.month == 0 {
			return false
		}
		c.take(".")
		c.takeOneOf(" -/")
		m.day, _ = c.number(2)
		c.skipOrdinal()
		m.order = namedMonth
		return (c.take(", ") || c.takeOneOf(" -/,") != 0) && m.scanYear(c) && validDate(m.year, m.month, m.day)
	}
	c.skipOrdinal()
	separator := c.takeOneOf("/-. ")
	m.day = first
	if m.month = c.name(months[:]); m.month > 0 { // 5 Jan 2024
		c.takeOneOf(".,")
		c.takeOneOf("/- ")
		m.order = namedMonth
		return m.scanYear(c) && validDate(m.year, m.month, m.day)
	}
	var secondDigits int
	m.month, secondDigits = c.number(2)
	if separator == 0 || separator == ' ' || c.takeOneOf("/-.") != separator || !m.scanYear(c) {
		return false
	}
	m.byNumbers = true
	asDayFirst, asMonthFirst := validDate(m.year, m.month, m.day), validDate(m.year, m.day, m.month)
	m.terse = unlikelyYear(m.year) && firstDigits+secondDigits < 4
	switch {
	case m.order == shortYear:
		m.terse = separator == '.' && firstDigits+secondDigits < 4
	case !asMonthFirst:
		m.order = dayFirst
	case !asDayFirst:
		m.order = monthFirst
	case m.day == m.month:
		m.order = sameEitherWay
	default:
		m.order = eitherOrder
	}
	return asDayFirst || asMonthFirst
}

func (m *moment) scanYearFirst(c *cursor, year int) bool {
	m.year = year
	if c.take("年") {
		m.month, _ = c.number(2)
		ok := c.take("月")
		m.day, _ = c.number(2)
		return ok && c.take("日") && validDate(m.year, m.month, m.day)
	}
	separator := c.takeOneOf("-/.")
	var monthDigits, dayDigits int
	if m.month, monthDigits = c.number(2); monthDigits == 0 {
		m.month = c.name(months[:])
	}
	if separator == 0 || c.takeOneOf("-/.") != separator {
		return false
	}
	m.day, dayDigits = c.number(2)
	m.terse = monthDigits > 0 && monthDigits+dayDigits < 4 && (separator == '.' || unlikelyYear(year))
	return validDate(m.year, m.month, m.day)
}

func unlikelyYear(year int) bool { return year < 1500 || year > 2500 }

// centuryPivot is POSIX's: 69 is 1969, and 68 is 2068.
const centuryPivot = 69

func (m *moment) scanYear(c *cursor) bool {
	year, digits := c.number(4)
	if digits == 2 {
		m.order = shortYear
		if year += 1900; year < 1900+centuryPivot {
			year += 100
		}
	}
	m.year = year
	return digits == 2 || digits == 4
}

func (m *moment) scanClockAlone(v []byte) bool {
	*m = moment{}
	c := cursor(v)
	return m.scanClock(&c) && len(c) == 0
}

func (m *moment) scanClock(c *cursor) bool {
	hour, hourDigits := c.number(2)
	if hourDigits == 0 || !c.take(":") {
		return false
	}
	minute, digits := c.number(2)
	second := 0
	m.terse = hourDigits == 1
	if digits == 2 && c.take(":") {
		m.terse = false
		if second, digits = c.number(2); c.takeOneOf(".,") != 0 && !m.scanFraction(c) {
			return false
		}
	}
	ahead := *c
	_ = ahead.take(" ") || ahead.take("\u202f")
	if half := ahead.word(); len(half) == 2 && half[1]|' ' == 'm' && (half[0]|' ' == 'a' || half[0]|' ' == 'p') {
		if hour < 1 || hour > 12 {
			return false
		}
		if hour %= 12; half[0]|' ' == 'p' {
			hour += 12
		}
		*c, m.terse = ahead, false
	}
	m.micros += int64(hour*3600+minute*60+second) * 1e6
	return digits == 2 && hour < 24 && minute < 60 && second < 60
}

func (m *moment) scanFraction(c *cursor) bool {
	micros, digits := c.number(6)
	for range 6 - digits {
		micros *= 10
	}
	m.micros = int64(micros)
	m.roundsUp = len(*c) > 0 && isDigit((*c)[0]) && (*c)[0] >= '5'
	rest, _ := c.number(9)
	m.finer = rest != 0
	return digits > 0
}

func (m *moment) scanOffset(c *cursor) bool {
	c.take(" ")
	if (c.takeOneOf("Zz") != 0 || c.take("UTC") || c.take("GMT")) && len(*c) == 0 {
		return true
	}
	sign := c.takeOneOf("+-")
	hours, hourDigits := c.number(2)
	minutes, seconds, digits := 0, 0, 2
	if c.take(":") || len(*c) > 0 {
		minutes, digits = c.number(2)
	}
	if digits == 2 && c.take(":") {
		seconds, digits = c.number(2)
	}
	if m.offsetSeconds = hours*3600 + minutes*60 + seconds; sign == '-' {
		m.offsetSeconds = -m.offsetSeconds
	}
	return sign != 0 && hourDigits > 0 && digits == 2 && hours <= 15 && minutes < 60 && seconds < 60
}

// class applies the order that the user stated, if any.
func (m *moment) class(stated task.DateOrder) Class {
	switch {
	case m.terse:
		return onlyText
	case m.finer:
		return tooFine
	case stated == "":
		return dateClass(m.order, m.detail)
	}
	if _, ok := m.days(stated); !ok {
		return onlyText
	}
	return dateClass(yearFirst, m.detail)
}

// days counts from 2000-01-01. It fails if there is no such date in that order.
func (m *moment) days(in task.DateOrder) (int64, bool) {
	month, day := m.month, m.day
	if m.byNumbers && in == task.MonthFirst {
		month, day = day, month
	}
	if !validDate(m.year, month, day) {
		return 0, false
	}
	return civilDays(m.year, month, day), true
}

var monthLengths = [13]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func validDate(year, month, day int) bool {
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return false
	}
	return day <= int(monthLengths[month]) || month == 2 && day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0)
}

// civilDays starts the year in March, which puts the leap day last. It is several times faster than time.Date.
func civilDays(year, month, day int) int64 {
	y, m := uint32(year), uint32(month)
	if m <= 2 {
		y, m = y-1, m+12
	}
	const marchOfYearZero = 730425
	return int64(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5+uint32(day)-1) - marchOfYearZero
}

func unixOf(micros int64) time.Time {
	return time.UnixMicro(micros + rowfile.EpochDays*rowfile.MicrosPerDay)
}

func offsetAt(instant int64, zone *time.Location) int64 {
	_, seconds := unixOf(instant).In(zone).Zone()
	return int64(seconds) * 1e6
}

// place finds the instants at which the zone's clocks showed wall: none, one or two. It returns the earliest.
func place(wall int64, zone *time.Location) (instant int64, count int) {
	before, after := offsetAt(wall-rowfile.MicrosPerDay, zone), offsetAt(wall+rowfile.MicrosPerDay, zone)
	instant = wall - before
	if before == after {
		return instant, 1
	}
	for _, offset := range [...]int64{after, before} {
		if offsetAt(wall-offset, zone) == offset {
			instant = wall - offset
			count++
		}
	}
	return instant, count
}
