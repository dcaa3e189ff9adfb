package saved

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/hoist-data/hoist/shared/task"
)

// Schedule takes one of Every, At and Cron.
type Schedule struct {
	Every    string `json:"every,omitempty" yaml:"every,omitempty" doc:"Minutes, hours or days: 15m, 6h, 2d."`
	At       string `json:"at,omitempty" yaml:"at,omitempty" doc:"A time of day: 02:30."`
	Cron     string `json:"cron,omitempty" yaml:"cron,omitempty" doc:"Five fields: 0 6 * * MON-FRI."`
	Timezone string `json:"timezone,omitempty" yaml:"timezone,omitempty" doc:"The default is UTC."`
}

var everySyntax = regexp.MustCompile(`^([1-9]\d{0,3})([mhd])$`)

// Next returns the first run after the given time. A time of day that a clock change skips runs just
// after the change, and one that it repeats runs once.
func (s Schedule) Next(after time.Time) (time.Time, error) {
	zone, err := task.Reading{Timezone: s.Timezone}.Location()
	if err != nil {
		return time.Time{}, err
	}
	if all := s.Every + s.At + s.Cron; all == "" || all != cmp.Or(s.Every, s.At, s.Cron) {
		return time.Time{}, errors.New("a schedule takes one of every, at and cron")
	}
	if s.Every != "" {
		return s.nextInterval(after)
	}
	expression := s.Cron
	if s.At != "" {
		at, err := time.Parse("15:04", s.At)
		if err != nil {
			return time.Time{}, fmt.Errorf("at %q is not a time of day such as 02:30", s.At)
		}
		expression = fmt.Sprintf("%d %d * * *", at.Minute(), at.Hour())
	}
	return nextByCron(expression, after.In(cmp.Or(zone, time.UTC)))
}

// nextInterval counts from a fixed time, so runs do not drift.
func (s Schedule) nextInterval(after time.Time) (time.Time, error) {
	match := everySyntax.FindStringSubmatch(s.Every)
	if match == nil {
		return time.Time{}, fmt.Errorf("every %q is not an interval such as 15m, 6h or 2d", s.Every)
	}
	count, _ := strconv.Atoi(match[1])
	interval := time.Duration(count) * map[string]time.Duration{"m": time.Minute, "h": time.Hour, "d": 24 * time.Hour}[match[2]]
	return after.Truncate(interval).Add(interval).UTC(), nil
}

var fiveFields = regexp.MustCompile(`^\s*[^\s@=]+\s+(\S+)(\s+\S+){3}\s*$`)

func nextByCron(expression string, after time.Time) (time.Time, error) {
	fields := fiveFields.FindStringSubmatch(expression)
	if fields == nil {
		return time.Time{}, fmt.Errorf("cron %q does not have five fields", expression)
	}
	schedule, err := cron.ParseStandard(expression)
	if err != nil {
		return time.Time{}, fmt.Errorf("cron %q: %w", expression, err)
	}
	next := schedule.Next(after)
	for everyHour := fields[1] == "*"; !everyHour && !next.IsZero() && isRepeated(next); {
		next = schedule.Next(next)
	}
	if next.IsZero() {
		return next, fmt.Errorf("cron %q never comes", expression)
	}
	return next.UTC(), nil
}

// isRepeated reports whether the clocks have already shown this time, before they went back.
func isRepeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, now := t.Zone()
	_, before := change.Add(-time.Second).Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-now)*time.Second
}
