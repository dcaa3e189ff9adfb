package saved

import (
	"strings"
	"testing"
	"time"
)

func TestNextRuns(t *testing.T) {
	for _, c := range []struct {
		schedule   Schedule
		from, want string
	}{
		{Schedule{Every: "15m"}, "2026-06-01T10:07:00Z", "06-01 10:15, 06-01 10:30"},
		{Schedule{Cron: "0 6 * * MON-FRI", Timezone: "Asia/Tokyo"}, "2026-06-04T22:00:00Z", "06-07 21:00, 06-08 21:00"},
		// Oslo's clocks skip 02:30 on 29 March, and show it twice on 25 October.
		{Schedule{At: "02:30", Timezone: "Europe/Oslo"}, "2026-03-28T12:00:00Z", "03-29 01:30, 03-30 00:30"},
		{Schedule{At: "02:30", Timezone: "Europe/Oslo"}, "2026-10-24T12:00:00Z", "10-25 00:30, 10-26 01:30"},
		{Schedule{Cron: "30 * * * *", Timezone: "Europe/Oslo"}, "2026-10-25T00:00:00Z", "10-25 00:30, 10-25 01:30"},
	} {
		at, err := time.Parse(time.RFC3339, c.from)
		var runs []string
		for i := 0; i < 2 && err == nil; i++ {
			at, err = c.schedule.Next(at)
			runs = append(runs, at.Format("01-02 15:04"))
		}
		if got := strings.Join(runs, ", "); err != nil || got != c.want {
			t.Errorf("%+v: %s, %v; want %s", c.schedule, got, err, c.want)
		}
	}
}

func TestBadSchedules(t *testing.T) {
	for _, s := range []Schedule{{}, {Every: "5s"}, {Every: "0m"}, {At: "25:00"}, {Every: "1h", At: "01:00"}, {Cron: "@every 1s"}, {Cron: "0 0 30 2 *"}, {At: "01:00", Timezone: "Mars"}} {
		if _, err := s.Next(time.Unix(0, 0)); err == nil {
			t.Errorf("%+v was accepted", s)
		}
	}
}
