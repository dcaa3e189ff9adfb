package main

import (
	"archive/zip"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/sheet/sheettest"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

// writeSheets makes shop.xlsx. It takes each sheet as its name and then its rows, a line each. Every cell is text.
func (u *user) writeSheets(sheets ...string) {
	u.Helper()
	book := excelize.NewFile()
	must := func(err error) {
		if err != nil {
			u.Fatal(err)
		}
	}
	for _, sheet := range sheets {
		lines := strings.Split(sheet, "\n")
		_, err := book.NewSheet(lines[0])
		must(err)
		for i, line := range lines[1:] {
			at, _ := excelize.CoordinatesToCellName(1, i+1)
			must(book.SetSheetRow(lines[0], at, new(strings.Split(line, ","))))
		}
	}
	must(book.DeleteSheet("Sheet1"))
	must(book.SaveAs("shop.xlsx"))
}

func (u *user) hasTables(want ...string) {
	u.Helper()
	if got := u.Tables(); !slices.Equal(got, want) {
		u.Fatalf("the tables are %v, want %v", got, want)
	}
}

func TestSheetsPublishTogether(t *testing.T) {
	onEachTarget(t, func(u *user) {
		load := func(options string) outcome {
			u.Helper()
			return u.run(append([]string{"load", "shop.xlsx", "--to", u.Address}, strings.Fields(options+" --json")...)...)
		}
		u.writeSheets("Buyers\nid,name\n1,a\n2,b", "Orders\nid,n\n7,1\n8,many", "Blank")
		load("--sheet Buyers --sheet Gone").fails("Gone", "Orders")
		u.Exec("CREATE TABLE orders (id integer, n integer)")
		load("--sheet *").fails("Orders", "many")
		u.hasTables("orders")

		done := load("--sheet * --max-rejects 1 --idempotency-key k").counts(job.Counts{Read: 4, Inserted: 3, Rejected: 1})
		if len(done.Tables) != 2 || done.Tables[1].Table != "orders" || done.Tables[1].Rejected != 1 {
			u.Fatalf("the tables are %+v", done.Tables)
		}
		load("--sheet * --max-rejects 1 --idempotency-key k").succeeds()
		u.Holds("buyers", "1|a", "2|b")
		u.Holds("orders", "7|1")

		// The database refuses the second table's rows only after it has taken the first's.
		u.Exec("DROP TABLE orders", "CREATE TABLE orders (id integer CHECK (id < 8), n text)")
		load("--sheet * --mode truncate").fails("Orders")
		load("--sheet *").fails("Orders")
		u.Holds("buyers", "1|a", "2|b")
		u.Holds("orders")

		load("--table first").succeeds("Orders")
		u.Holds("first", "1|a", "2|b")
		u.writeSheets("May\nn\n1", "June\nn\n2")
		load("--sheet * --table months").succeeds()
		u.Holds("months", "1", "2")
		load("--sheet June --sheet May --table y_{sheet}").succeeds()
		u.hasTables("buyers", "first", "months", "orders", "y_june", "y_may")
	})
}

func TestEachSheetOfATaskHasItsOwnOptions(t *testing.T) {
	u := newUser(t, targettest.Postgres(t))
	u.Exec("CREATE TABLE buyers (id bigint PRIMARY KEY, name text)", "INSERT INTO buyers VALUES (1, 'old')", "CREATE TABLE sales (buyer bigint REFERENCES buyers)")
	u.writeSheets("Orders\nwho\n2", "Buyers\nid,name\n1,a\n2,b", "Notes\ntext\nx")
	u.run("connections", "add", "shop", u.Address).succeeds()
	u.run("apply", u.write("tasks.yaml", `
tasks:
  book:
    source: shop.xlsx
    to: shop
    sheets:
      - {name: Buyers, write: {mode: upsert}}
      - {name: Orders, table: sales, write: {map: [buyer=who]}}
      - {name: Notes}
`)).succeeds()
	u.run("tasks", "run", "book", "--json").counts(job.Counts{Read: 4, Inserted: 3, Updated: 1})
	u.Holds("buyers", "1|a", "2|b")
	u.Holds("sales", "2")
	u.Holds("notes", "x")
}

func TestATaskSaysWhatAChangedFileDoes(t *testing.T) {
	const first, gained, lost, wider = "id,n\n1,1\n", "id,n,more\n2,2,x\n", "id\n2\n", "id,n\n2,2.5\n"
	for _, c := range []struct {
		rule, later, failure string
		rows                 []string
	}{
		{"fail", gained, "more", nil},
		{"fail", lost, "no longer has column n", nil},
		{"fail", wider, "2.5", nil},
		{"add", gained, "", []string{"1|1|" + null, "2|2|x"}},
		{"add", lost, "", []string{"1|1", "2|" + null}},
		{"add", wider, "", []string{"1|1", "2|2.5"}},
		{"add", "id,n\n2,A7\n3,007\n", "", []string{"1|1", "2|A7", "3|007"}},
		{"ignore", gained, "", []string{"1|1", "2|2"}},
		{"ignore", lost, "", []string{"1|1", "2|" + null}},
		{"ignore", wider, "2.5", nil},
	} {
		t.Run(c.rule+" "+c.later, func(t *testing.T) {
			u := newUser(t, targettest.Postgres(t))
			u.run("connections", "add", "shop", u.Address).succeeds()
			u.write("in.csv", first)
			u.run("apply", u.write("tasks.yaml", "tasks: {a: {source: in.csv, to: shop, table: t, on_change: "+c.rule+"}}")).succeeds()
			u.run("tasks", "run", "a").succeeds()
			if u.write("in.csv", c.later); c.failure == "" {
				u.run("tasks", "run", "a").succeeds()
				u.Holds("t", c.rows...)
				return
			}
			u.run("tasks", "run", "a").fails(c.failure)
			u.run("tasks", "run", "a").fails(c.failure)
			u.Holds("t", "1|1")
		})
	}
}

func TestWideningIsUndoneWithItsLoad(t *testing.T) {
	u := newUser(t, targettest.Postgres(t))
	const before = "smallint, character varying(2), numeric(3,1), date"
	u.Exec("CREATE TABLE t (a smallint CHECK (a > 0), b varchar(2), c numeric(3,1), d date)", "INSERT INTO t VALUES (1, 'x', 1.5, '2024-01-02')")
	u.load("a,b,c,d\n-70000,long,1.25,2024-01-02 03:04\n", "--widen").fails()
	if got := u.types("t"); got != before {
		t.Fatalf("the types are %s", got)
	}
	u.load("a,b,c,d\n70000,long,1.25,2024-01-02 03:04\n", "--widen").succeeds("a is widened from smallint")
	if got := u.types("t"); got != "bigint, text, numeric, timestamp without time zone" {
		t.Errorf("the types are %s", got)
	}
	u.Holds("t", "1|x|1.5|2024-01-02 00:00:00", "70000|long|1.25|2024-01-02 03:04:00")
}

func TestSQLiteSaysThatItCannotWiden(t *testing.T) {
	u := newUser(t, targettest.SQLite(t))
	u.Exec("CREATE TABLE t (a integer, b integer)")
	if o := u.load("a,b\n1,2\n", "--widen").succeeds("--widen does nothing"); len(o.Warnings) != 1 {
		t.Errorf("the warnings are %q", o.Warnings)
	}
	u.load("a,b\n1,2.5\n", "--widen").fails("2.5")
	u.Holds("t", "1|2")
}

func TestDataFarDownASheetIsFound(t *testing.T) {
	u := newUser(t, targettest.SQLite(t))
	book := sheettest.XLSX(`<sheetData><row r="60000"><c><v>1</v></c><c><v>2</v></c></row></sheetData>`)
	u.load(string(book.Zip(zip.Deflate)), "--no-header --start-row 1").succeeds()
	u.Holds("t", "1|2")
}

func TestRejectedRowsCanBeMendedAndLoadedAgain(t *testing.T) {
	u := newUser(t, targettest.Postgres(t))
	endpoint, _ := u.serve("127.0.0.1:0")
	for _, via := range []string{"", "--endpoint " + endpoint} {
		u.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t (n integer, code text, note text)")
		id := u.load("n,code,note\n1,a,b\nWRONG,007,=1+1\nWRONG,'=x,\"a,\nb\"\n3,too,many,fields\n", "--max-rejects 3 "+via).succeeds().ID
		download := func(name string) {
			u.run(append([]string{"jobs", "rejects", id, name}, strings.Fields(via)...)...).succeeds()
		}
		want := []string{"2|007|=1+1", "2|'=x|a,\nb"}

		download(id + ".csv")
		if text := u.read(id + ".csv"); !strings.Contains(text, ",'=1+1") && !strings.Contains(text, ";'=1+1") {
			t.Errorf("a spreadsheet would run a formula in %q", text)
		}
		u.load(strings.ReplaceAll(u.read(id+".csv"), "WRONG", "2"), "--mode truncate --max-rejects 1").counts(job.Counts{Read: 3, Inserted: 2, Rejected: 1})
		u.Holds("t", want...)

		download(id + ".xlsx")
		book, err := excelize.OpenFile(id + ".xlsx")
		if err != nil {
			t.Fatal(err)
		}
		if formula, _ := book.GetCellFormula("Rejected", "E2"); formula != "" {
			t.Errorf("the text became the formula %s", formula)
		}
		if book.SetCellInt("Rejected", "C2", 2) != nil || book.SetCellInt("Rejected", "C3", 2) != nil || book.Save() != nil {
			t.Fatal("the workbook cannot be edited")
		}
		u.loadFrom(id+".xlsx", "--mode truncate --max-rejects 1").counts(job.Counts{Read: 3, Inserted: 2, Rejected: 1})
		u.Holds("t", want...)
	}
}
