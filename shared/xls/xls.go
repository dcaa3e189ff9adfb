// Package xls reads the binary workbooks of Excel 5 to 2003: BIFF5 and BIFF8.
package xls

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/encoding"

	"github.com/hoist-data/hoist/shared/sheet"
)

// MaxBytes bounds a file, which is read whole.
const MaxBytes = 256 << 20

// The records that are read, by their numbers in [MS-XLS].
const (
	formulaRecord    = 0x0006
	eofRecord        = 0x000a
	dateModeRecord   = 0x0022
	filePassRecord   = 0x002f
	fontRecord       = 0x0031
	continueRecord   = 0x003c
	codePageRecord   = 0x0042
	boundSheetRecord = 0x0085
	mulRKRecord      = 0x00bd
	rStringRecord    = 0x00d6
	xfRecord         = 0x00e0
	mergeCellsRecord = 0x00e5
	sstRecord        = 0x00fc
	labelSSTRecord   = 0x00fd
	numberRecord     = 0x0203
	labelRecord      = 0x0204
	boolErrRecord    = 0x0205
	stringRecord     = 0x0207
	rkRecord         = 0x027e
	formatRecord     = 0x041e
	bofRecord        = 0x0809
)

// worksheet is the kind of part, as its first record gives it, that holds cells.
const worksheet = 0x10

// Signature starts a compound file, which holds a legacy workbook or an encrypted new one.
const Signature = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

var errTooOld = errors.New("the workbook is from Excel 4 or earlier, which Hoist does not read; save it as XLSX")

// Book is a [sheet.Book].
type Book struct {
	stream []byte
	biff8  bool
	// codePage is the encoding of BIFF5's text. stated means that the user named it.
	codePage encoding.Encoding
	stated   bool
	date1904 bool
	sheets   []sheet.Sheet
	// offsets has each sheet's place in the stream, and starts has the same in order.
	offsets, starts []int
	styles          []sheet.Style
	strings         [][]byte
}

// Open takes a whole file. A BIFF5 file's text is in the given encoding or, if that is nil, in the one that it declares.
func Open(file []byte, charset encoding.Encoding) (*Book, error) {
	b := &Book{stream: file, codePage: charset, stated: charset != nil}
	if bytes.HasPrefix(file, []byte(Signature)) {
		var err error
		if b.stream, err = workbookStream(file); err != nil {
			return nil, err
		}
	}
	return b, b.readGlobals()
}

func (b *Book) readGlobals() error {
	records := records{stream: b.stream}
	bof := records.next()
	switch version := bof.u16(); {
	case bof.kind != bofRecord && bof.kind&0xff == bofRecord&0xff:
		return errTooOld
	case bof.kind != bofRecord:
		return sheet.Damaged("it does not start as a workbook does")
	default:
		b.biff8 = version >= 0x0600
	}
	if bof.u16() == worksheet { // Some programs write one sheet and nothing else.
		b.sheets, b.offsets = []sheet.Sheet{{Name: "Sheet1"}}, []int{0}
	}
	formats := map[int]sheet.Style{}
	var used []int
	for r := records.next(); r.kind != eofRecord; r = records.next() {
		switch r.kind {
		case filePassRecord:
			return sheet.ErrEncrypted
		case codePageRecord:
			if page := r.u16(); !b.stated && !b.biff8 {
				if b.codePage = codePages[page]; b.codePage == nil {
					return fmt.Errorf("the workbook's text is in code page %d; name that with --encoding", page)
				}
			}
		case fontRecord: // Where no code page is declared, the fonts' script shows it.
			if r.skip(12); b.codePage == nil {
				b.codePage = codePages[scriptPages[r.u8()]]
			}
		case dateModeRecord:
			b.date1904 = r.u16() == 1
		case formatRecord:
			id := r.u16()
			formats[id] = sheet.StyleOf(string(b.text(r, b.biff8)))
		case xfRecord:
			r.skip(2)
			used = append(used, r.u16())
		case boundSheetRecord:
			offset, visibility, kind := r.u32(), r.u8(), r.u8()
			if name := b.text(r, false); kind <= 1 { // The others are charts and code.
				b.sheets, b.offsets = append(b.sheets, sheet.Sheet{Name: strings.ToValidUTF8(string(name), "?"), Hidden: visibility&3 != 0}), append(b.offsets, offset)
			}
		case sstRecord:
			b.readStrings(r)
		}
		if records.cutOff {
			return sheet.Damaged("it ends inside its first part")
		}
	}
	for _, id := range used {
		style, defined := formats[id]
		if !defined {
			style = sheet.BuiltIn(id)
		}
		b.styles = append(b.styles, style)
	}
	b.mendOffsets(records)
	return b.orderSheets()
}

// mendOffsets moves an offset that points inside a sheet, as some programs' do, to that sheet's start.
func (b *Book) mendOffsets(rest records) {
	startsAt := func(offset int) bool {
		return (&record{data: b.stream[min(offset, len(b.stream)):]}).u16() == bofRecord
	}
	if !slices.ContainsFunc(b.offsets, func(offset int) bool { return !startsAt(offset) }) {
		return
	}
	var starts, ends []int
	for depth, start, holdsCells := 0, 0, false; !rest.cutOff; {
		at := len(b.stream) - len(rest.stream)
		switch r := rest.next(); r.kind {
		case bofRecord:
			if depth++; depth == 1 {
				r.skip(2)
				start, holdsCells = at, r.u16() == worksheet
			}
		case eofRecord:
			if depth == 1 && holdsCells {
				starts, ends = append(starts, start), append(ends, at)
			}
			depth = max(depth-1, 0)
		}
	}
	for i, offset := range b.offsets {
		if at, _ := slices.BinarySearch(ends, offset); !startsAt(offset) && at < len(ends) && starts[at] < offset {
			b.offsets[i] = starts[at]
		}
	}
}

// orderSheets lets each sheet be bounded by the next, so that a small file cannot hold thousands of large ones.
func (b *Book) orderSheets() error {
	if b.starts = slices.Compact(slices.Sorted(slices.Values(b.offsets))); len(b.starts) < len(b.offsets) {
		return sheet.Damaged("two sheets are said to be in the same place")
	}
	return nil
}

func (b *Book) sheetStream(index int) []byte {
	start, end := b.offsets[index], len(b.stream)
	if at, _ := slices.BinarySearch(b.starts, start); at+1 < len(b.starts) {
		end = min(end, b.starts[at+1])
	}
	return b.stream[min(start, end):end]
}

// readStrings goes by the data, as some programs miscount. A cell whose string is missing makes a bad row.
func (b *Book) readStrings(r *record) {
	for r.skip(8); r.more(); {
		text := b.text(r, true)
		if r.short {
			return
		}
		b.strings = append(b.strings, text)
	}
}

// Sheets implements [sheet.Book].
func (b *Book) Sheets() []sheet.Sheet { return b.sheets }

// Close implements [sheet.Book].
func (*Book) Close() error { return nil }
