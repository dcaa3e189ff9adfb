package cell

import (
	"time"

	"github.com/hoist-data/hoist/shared/rowfile"
)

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
