// Package xlsx reads Office Open XML workbooks. It streams a sheet's rows, and holds only the shared strings.
package xlsx

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/klauspost/compress/zip"
	"golang.org/x/net/html/charset"

	"github.com/hoist-data/hoist/shared/flow"
	"github.com/hoist-data/hoist/shared/sheet"
	"github.com/hoist-data/hoist/shared/textfile"
)

// maxStructureBytes bounds each of the parts that are read whole.
const maxStructureBytes = 64 << 20

// Book is a [sheet.Book].
type Book struct {
	size     int64
	parts    map[string]*zip.File
	sheets   []sheet.Sheet
	paths    []string
	styles   []sheet.Style
	date1904 bool
	strings  sharedStrings
}

func damaged(err error) error {
	if err == nil || flow.IsTransient(err) || errors.Is(err, textfile.ErrBomb) {
		return err
	}
	return sheet.Damaged("%w", err)
}

// partName is the same however a program spelt it.
func partName(name string) string {
	return strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(name, "\\", "/"), "/"))
}

// Open reads the workbook's structure.
func Open(r io.ReaderAt, size int64) (*Book, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, damaged(err)
	}
	b := &Book{size: size, parts: map[string]*zip.File{}}
	for _, file := range archive.File {
		b.parts[partName(file.Name)] = file
	}
	main := "xl/workbook.xml"
	links, err := b.links("")
	for _, link := range links {
		if strings.HasSuffix(link.Type, "/officeDocument") {
			main = link.Target
		}
	}
	switch {
	case err != nil:
		return nil, err
	case strings.HasSuffix(main, ".bin"):
		return nil, errors.New("the file is a binary workbook (XLSB), which Hoist does not read; save it as XLSX")
	case b.parts["mimetype"] != nil && b.parts["content.xml"] != nil:
		return nil, errors.New("the file is in OpenDocument format, which Hoist does not read; save it as XLSX")
	case b.parts[main] == nil || strings.HasPrefix(main, "word/") || strings.HasPrefix(main, "ppt/"):
		return nil, errors.New("the file is a zip archive, but no workbook; extract the file to load")
	}
	return b, b.readStructure(main)
}

func (b *Book) open(name string) (io.ReadCloser, error) {
	part := b.parts[name]
	if part == nil {
		return nil, sheet.Damaged("it lacks its part %s", name)
	}
	// The reader fails if a part is larger than it says.
	if part.UncompressedSize64 > uint64(textfile.MostExpanded(int64(min(part.CompressedSize64, uint64(b.size))))) {
		return nil, textfile.ErrBomb
	}
	const encrypted = 1
	if part.Flags&encrypted != 0 {
		return nil, sheet.ErrEncrypted
	}
	r, err := part.Open()
	return r, damaged(err)
}

func decode[T any](b *Book, name string) (value T, err error) {
	r, err := b.open(name)
	if err != nil {
		return value, err
	}
	defer r.Close()
	if b.parts[name].UncompressedSize64 > maxStructureBytes {
		return value, fmt.Errorf("the workbook's part %s takes over %d MiB, which is the limit", name, maxStructureBytes>>20)
	}
	decoder := xml.NewDecoder(asUTF8(r))
	decoder.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") { // Its byte-order mark has been followed.
			return r, nil
		}
		return charset.NewReaderLabel(label, r)
	}
	err = decoder.Decode(&value)
	return value, damaged(err)
}

func asUTF8(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

type link struct {
	ID     string `xml:"Id,attr"`
	Type   string `xml:",attr"`
	Target string `xml:",attr"`
}

// links lists what a part refers to, by the parts' own names.
func (b *Book) links(from string) ([]link, error) {
	folder, file := path.Split(from)
	name := folder + "_rels/" + file + ".rels"
	if b.parts[name] == nil {
		return nil, nil
	}
	found, err := decode[struct{ Relationship []link }](b, name)
	for i, link := range found.Relationship {
		if target := strings.ReplaceAll(link.Target, "\\", "/"); !strings.HasPrefix(target, "/") {
			link.Target = path.Join(folder, target)
		}
		found.Relationship[i].Target = partName(link.Target)
	}
	return found.Relationship, err
}

type workbookPart struct {
	Properties struct {
		Date1904 string `xml:"date1904,attr"`
	} `xml:"workbookPr"`
	Sheets []struct {
		Name  string `xml:"name,attr"`
		State string `xml:"state,attr"`
		Link  string `xml:"id,attr"`
	} `xml:"sheets>sheet"`
}

func (b *Book) readStructure(main string) error {
	workbook, err := decode[workbookPart](b, main)
	if err != nil {
		return err
	}
	b.date1904 = workbook.Properties.Date1904 == "1" || workbook.Properties.Date1904 == "true"
	links, err := b.links(main)
	byID, stylesPart := map[string]link{}, "xl/styles.xml"
	b.strings = sharedStrings{book: b, part: "xl/sharedstrings.xml"}
	for _, link := range links {
		switch byID[link.ID] = link; path.Base(link.Type) {
		case "styles":
			stylesPart = link.Target
		case "sharedStrings":
			b.strings.part = link.Target
		}
	}
	for _, s := range workbook.Sheets {
		if link := byID[s.Link]; !strings.HasSuffix(link.Type, "/chartsheet") && s.Link != "" {
			b.sheets = append(b.sheets, sheet.Sheet{Name: string(unescapeUnits([]byte(s.Name))), Hidden: s.State != "" && s.State != "visible"})
			b.paths = append(b.paths, link.Target)
		}
	}
	if err = cmp.Or(err, b.checkExpansion()); err != nil || b.parts[stylesPart] == nil {
		return err
	}
	return b.readStyles(stylesPart)
}

// checkExpansion limits the sheets together, as each is looked into, and many can share a part.
func (b *Book) checkExpansion() error {
	left := uint64(textfile.MostExpanded(b.size))
	for _, name := range b.paths {
		if part := b.parts[name]; part != nil {
			if part.UncompressedSize64 > left {
				return textfile.ErrBomb
			}
			left -= part.UncompressedSize64
		}
	}
	return nil
}

func (b *Book) readStyles(name string) error {
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	// Some programs wrap a style in alternatives, and it keeps its place in the count.
	type cellFormat struct {
		ID       int     `xml:"numFmtId,attr"`
		Fallback *format `xml:"Fallback>xf"`
	}
	part, err := decode[struct {
		Formats []format `xml:"numFmts>numFmt"`
		Cells   struct {
			All []cellFormat `xml:",any"`
		} `xml:"cellXfs"`
	}](b, name)
	defined := map[int]sheet.Style{}
	for _, f := range part.Formats {
		defined[f.ID] = sheet.StyleOf(f.Code)
	}
	for _, f := range part.Cells.All {
		if f.Fallback != nil {
			f.ID = f.Fallback.ID
		}
		style, ok := defined[f.ID]
		if !ok {
			style = sheet.BuiltIn(f.ID)
		}
		b.styles = append(b.styles, style)
	}
	return err
}

// Sheets implements [sheet.Book].
func (b *Book) Sheets() []sheet.Sheet { return b.sheets }

// Open implements [sheet.Book].
func (b *Book) Open(index int) (sheet.Source, error) {
	x, err := b.lex(b.paths[index])
	return &rows{book: b, lexer: x, number: -1}, err
}

// Close implements [sheet.Book].
func (b *Book) Close() error {
	if b.strings.lexer != nil {
		b.strings.lexer.close()
	}
	return nil
}
