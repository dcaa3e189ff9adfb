package csv

import (
	"bytes"

	"github.com/hoist-data/hoist/shared/cell"
)

// split reads the record at the start of data. It returns its length and physical lines, or that it needs more data.
func (s *scanner) split(data []byte) (length int, lines int64, complete bool) {
	end, next, found := s.lineEnd(data, 0)
	if !found && !s.atEOF {
		return 0, 0, false
	}
	s.flaw = 0
	if s.special <= s.position {
		s.special = s.position + s.indexSpecial(data)
	}
	if s.special >= s.position+end && len(s.Delimiter) == 1 && end < maxFields && end+stride <= len(data) {
		s.splitPlain(data, end)
		s.raw, s.terminated = data[:end], next > end
		return next, 1, true
	}
	p := parser{scanner: s, data: data, end: end, next: next}
	if !p.parse() {
		return 0, 0, false
	}
	s.raw, s.terminated = data[:p.end], p.next > p.end
	if p.end == end {
		return p.next, 1, true
	}
	return p.next, 1 + s.countBreaks(s.raw), true
}

func (s *scanner) indexSpecial(data []byte) int {
	if at := bytes.IndexByte(data, s.Quote); at >= 0 && s.Quote != 0 {
		data = data[:at]
	}
	if s.EscapeBare {
		if at := bytes.IndexByte(data, s.Escape); at >= 0 {
			return at
		}
	}
	return len(data)
}

// parser splits one record that may hold quotes and escapes. Its methods return false when they need more data.
type parser struct {
	*scanner
	data []byte
	at   int
	// end and next bound the physical line that at is on.
	end, next int
}

func (p *parser) parse() bool {
	p.fields, p.unescaped = p.fields[:0], p.unescaped[:0]
	for {
		var complete bool
		if open := p.skipSpaces(p.at); open < p.end && p.data[open] == p.Quote && p.Quote != 0 {
			complete = p.quotedField(open)
		} else {
			complete = p.bareField()
		}
		if !complete || p.flaw != 0 || p.at >= p.end {
			return complete
		}
		if len(p.fields) >= maxFields {
			p.flaw = tooManyFields
			return true
		}
		p.at += len(p.Delimiter)
	}
}

func (p *parser) delimiterAt(i int) bool {
	n := len(p.Delimiter)
	return n > 0 && i+n <= p.end && p.data[i] == p.Delimiter[0] && (n == 1 || string(p.data[i:i+n]) == p.Delimiter)
}

func (p *parser) skipSpaces(i int) int {
	for i < p.end && p.data[i]&^' ' == 0 && !p.delimiterAt(i) {
		i++
	}
	return i
}

// moveTo finds the physical line that holds i.
func (p *parser) moveTo(i int) bool {
	var found bool
	p.end, p.next, found = p.lineEnd(p.data, i)
	return found || p.atEOF
}

func (p *parser) bareField() bool {
	start := p.at
	p.at = p.end
	if p.Delimiter != "" {
		if n := bytes.Index(p.data[start:p.end], []byte(p.Delimiter)); n >= 0 {
			p.at = start + n
		}
	}
	if p.EscapeBare && bytes.IndexByte(p.data[start:p.at], p.Escape) >= 0 {
		return p.escapedBareField(start)
	}
	p.fields = append(p.fields, cell.Value{Bytes: p.data[start:p.at]})
	return true
}

func (p *parser) escapedBareField(start int) bool {
	mark := len(p.unescaped)
	for p.at = start; p.at < p.end && !p.delimiterAt(p.at); {
		take := 1
		if p.data[p.at] == p.Escape {
			switch following := p.at + 1; {
			case following == p.end && p.next > p.end:
				p.at, take = following, p.next-following
				if !p.moveTo(p.next) {
					return false
				}
			case p.escapable(following):
				p.at++
			}
		}
		p.unescaped = append(p.unescaped, p.data[p.at:p.at+take]...)
		p.at += take
	}
	p.fields = append(p.fields, cell.Value{Bytes: p.unescaped[mark:]})
	return true
}

func (p *parser) escapable(i int) bool {
	if i >= len(p.data) {
		return false
	}
	c := p.data[i]
	return c == p.Escape || c == p.Quote && c != 0 || p.EscapeBare && p.Delimiter != "" && c == p.Delimiter[0]
}

func (p *parser) quotedField(open int) bool {
	mark, from, search := len(p.unescaped), open+1, open+1
	for {
		n := bytes.IndexByte(p.data[search:], p.Quote)
		if n < 0 {
			return p.atEOF && p.recover(unclosedQuote, len(p.data))
		}
		quote := search + n
		for p.Escape != 0 && search <= quote {
			n = bytes.IndexByte(p.data[search:quote], p.Escape)
			if n < 0 {
				break
			}
			if search += n + 1; p.escapable(search) {
				p.unescaped, from = append(p.unescaped, p.data[from:search-1]...), search
				search++
			}
		}
		switch {
		case search > quote: // It was escaped.
			continue
		case quote+1 == len(p.data) && !p.atEOF:
			return false
		case quote+1 < len(p.data) && p.data[quote+1] == p.Quote:
			p.unescaped = append(p.unescaped, p.data[from:quote+1]...)
			from, search = quote+2, quote+2
			continue
		}
		value := p.data[from:quote]
		if from > open+1 {
			p.unescaped = append(p.unescaped, value...)
			value = p.unescaped[mark:]
		}
		return p.closeQuote(value, quote)
	}
}

func (p *parser) closeQuote(value []byte, quote int) bool {
	end, next := p.end, p.next
	if quote >= end && !p.moveTo(quote) {
		return false
	}
	if p.at = p.skipSpaces(quote + 1); p.at < p.end && !p.delimiterAt(p.at) {
		limit, complete := p.endOfBrokenQuote(quote)
		p.end, p.next = end, next
		return complete && p.recover(textAfterQuote, limit)
	}
	p.fields = append(p.fields, cell.Value{Bytes: value, Quoted: true})
	return true
}

// endOfBrokenQuote returns how far a value could reach whose quote, at stray, closes nothing. If its line
// leaves a quote open, that is the end of the first later line to close it, within a few.
func (p *parser) endOfBrokenQuote(stray int) (limit int, complete bool) {
	const mostLines = 32
	quotes := func(from int) int { return bytes.Count(p.data[from:p.end], []byte{p.Quote}) }
	limit = p.next
	for open, lines := quotes(stray+1)%2 == 1, 0; open && lines < mostLines && p.next > p.end; lines++ {
		from := p.next
		if !p.moveTo(from) {
			return 0, false
		}
		if open = quotes(from)%2 == 0; !open {
			limit = p.next
		}
	}
	return limit, true
}

// recover ends a record whose quote, opened on the current line, went wrong before limit. The record
// stops at the first later line that has a whole row's delimiters, so a stray quote costs only its own row.
func (p *parser) recover(f flaw, limit int) bool {
	p.flaw = f
	for p.next < limit {
		end, next, _ := p.lineEnd(p.data, p.next)
		if p.width <= 1 || bytes.Count(p.data[p.next:end], []byte(p.Delimiter)) >= p.width-1 {
			break
		}
		p.end, p.next = end, next
	}
	return true
}
