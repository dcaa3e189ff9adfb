package cell

import (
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
	// terse is 1:30, 2024.1.5 or 1234-5-6, which are times and dates only where one is expected.
	terse bool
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
