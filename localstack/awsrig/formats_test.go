package awsrig

import (
	"bytes"
	"path/filepath"

	"github.com/parquet-go/parquet-go"
	"github.com/xuri/excelize/v2"
)

// otherFormats covers the files that are read in pieces and not from their start, and a job with two tables.
func otherFormats(s *site) {
	book, dir := excelize.NewFile(), s.TempDir()
	must(book.NewSheet("Fees"))
	check(book.SetSheetCol("Sheet1", "A1", &[]any{"n", 1, "many"}))
	check(book.SetSheetCol("Fees", "A1", &[]any{"fee", 2.5}))
	check(book.SaveAs(filepath.Join(dir, "in.xlsx")))
	s.Exec("CREATE TABLE sheet1 (n bigint)")
	id := s.hoist(0, "load", filepath.Join(dir, "in.xlsx"), "--to", s.connection, "--sheet", "*", "--max-rejects", "1").ID
	s.Holds("sheet1", "1")
	s.Holds("fees", "2.5")

	s.hoist(0, "jobs", "rejects", id, filepath.Join(dir, "bad.xlsx"))
	if got := must(must(excelize.OpenFile(filepath.Join(dir, "bad.xlsx"))).GetCellValue("Rejected", "C2")); got != "many" {
		s.Errorf("the rejected cell is %q", got)
	}

	type row struct {
		N int64 `parquet:"n"`
	}
	var file bytes.Buffer
	check(parquet.Write(&file, []row{{7}, {8}}, parquet.MaxRowsPerRowGroup(1)))
	s.load(0, file.String())
	s.Holds("t", "7", "8")
}
