package csv

import "bytes"

// guessBoundary moves a scanner that starts one byte before a range to where the range's first record
// probably begins. The chunk before it will say whether that was right.
func (s *scanner) guessBoundary(limit int64) {
	for {
		end, next, found := s.lineEnd(s.buffer, s.position)
		if found {
			s.position = next
			break
		}
		if s.position = end; s.atEOF || s.err != nil || s.nextOffset() >= limit {
			return
		}
		s.fill()
	}
	if !s.atEOF {
		s.fill()
	}
	if window := s.buffer[s.position:]; s.Quote != 0 && s.startsInsideQuotes(window) {
		s.position += s.endOfOpenRecord(window)
	}
}

// startsInsideQuotes looks for the first quote whose neighbours show whether it opens or closes a field.
func (d Dialect) startsInsideQuotes(window []byte) bool {
	edge := func(i int) bool {
		return i < 0 || i >= len(window) || window[i] == '\n' || window[i] == '\r' ||
			d.Delimiter != "" && (window[i] == d.Delimiter[0] || window[i] == d.Delimiter[len(d.Delimiter)-1])
	}
	flipped, closed := false, false
	for at := 0; ; {
		n := bytes.IndexByte(window[at:], d.Quote)
		if n < 0 {
			return closed && !flipped
		}
		first := at + n
		at = len(window) - len(bytes.TrimLeft(window[first:], string(d.Quote)))
		if (at-first)%2 == 0 || d.Escape != 0 && first > 0 && window[first-1] == d.Escape {
			continue
		}
		opens, closes := edge(first-1) && !edge(at), edge(at) && !edge(first-1)
		switch {
		case closed: // Two closing quotes running are inch marks.
			return !closes && !flipped
		case opens:
			return flipped
		case closes:
			closed = true
		case edge(at):
			flipped = !flipped
		default:
			return false
		}
	}
}

// endOfOpenRecord returns where the next record starts, or zero if that is past the window.
func (d Dialect) endOfOpenRecord(window []byte) int {
	inside := true
	for at := 0; ; {
		end, next, found := d.lineEnd(window, at)
		if !found {
			return 0
		}
		quotes := bytes.Count(window[at:end], []byte{d.Quote})
		if d.Escape != 0 {
			quotes -= bytes.Count(window[at:end], []byte{d.Escape, d.Quote})
		}
		if inside = inside != (quotes%2 == 1); !inside {
			return next
		}
		at = next
	}
}
