// Package csv reads delimited text in any dialect, from any byte offset.
package csv

import (
	"bytes"

	"github.com/hoist-data/hoist/shared/task"
)

// maxFields is a spreadsheet's width, to which some exports pad every row.
const maxFields = 16384

// Dialect is how a file separates and quotes its fields. A zero or empty character means none.
type Dialect struct {
	Delimiter string `json:"delimiter"`
	Quote     byte   `json:"quote,omitempty"`
	// Escape, before a quote, a delimiter, a line break or itself, makes that character text.
	// A doubled quote is always one quote.
	Escape byte `json:"escape,omitempty"`
	// EscapeBare has Escape work outside quotes too.
	EscapeBare bool `json:"escape_bare,omitempty"`
	// Padded means that a space after the delimiter is part of it.
	Padded bool `json:"padded,omitempty"`
	// CR means that a carriage return ends a line by itself. Otherwise it is text, except before a line feed.
	CR bool `json:"cr,omitempty"`
}

// Options spells the dialect as the options that state it.
func (d Dialect) Options() task.Reading {
	options := task.Reading{Delimiter: d.Delimiter, Quote: task.None}
	if d.Delimiter == "" {
		options.Delimiter = task.None
	}
	if d.Quote != 0 {
		options.Quote = string(d.Quote)
	}
	if d.Escape != 0 {
		options.Escape = string(d.Escape)
	}
	return options
}

// lineEnd finds where the text of the line at from ends, and where the next line starts.
// Without a line break, both are at the end of data, and found is false.
func (d Dialect) lineEnd(data []byte, from int) (end, next int, found bool) {
	if d.CR {
		return anyLineEnd(data, from)
	}
	end, next = len(data), len(data)
	if at := bytes.IndexByte(data[from:], '\n'); at >= 0 {
		end, next, found = from+at, from+at+1, true
	}
	for end > from && data[end-1] == '\r' {
		end--
	}
	return end, next, found
}

func anyLineEnd(data []byte, from int) (end, next int, found bool) {
	at := bytes.IndexAny(data[from:], "\r\n")
	if at < 0 {
		return len(data), len(data), false
	}
	end = from + at
	if bytes.HasPrefix(data[end:], []byte("\r\n")) {
		return end, end + 2, true
	}
	// A line feed may yet follow a last carriage return.
	return end, end + 1, end+1 < len(data) || data[end] == '\n'
}

func (d Dialect) countBreaks(data []byte) int64 {
	breaks := bytes.Count(data, []byte("\n"))
	if d.CR {
		breaks += bytes.Count(data, []byte("\r")) - bytes.Count(data, []byte("\r\n"))
	}
	return int64(breaks)
}
