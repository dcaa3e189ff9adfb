// Package markup reads the two kinds of text that programs save as .xls: a web page's tables, and Excel 2003's XML.
package markup

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/hoist-data/hoist/shared/sheet"
	"github.com/hoist-data/hoist/shared/task"
)

// maxBytes bounds a file, which is read whole.
const maxBytes = 256 << 20

// Read takes UTF-8, whatever the text declares.
func Read(format task.Format, r io.Reader) (sheet.Book, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return nil, err
	case len(text) > maxBytes:
		return nil, fmt.Errorf("the file takes over %d MiB, which is the limit for its format; save it as XLSX or CSV", maxBytes>>20)
	case !utf8.Valid(text):
		line := 1 + slices.IndexFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) })
		return nil, fmt.Errorf("line %d: the bytes are not valid text in the file's encoding; name the right one with --encoding, such as windows-1252 or gbk", line)
	case format == task.HTML:
		return readHTML(bytes.NewReader(text))
	}
	return readXML(bytes.NewReader(text))
}
