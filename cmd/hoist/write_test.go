package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/target/targettest"
)

func TestMappingToAnExistingTable(t *testing.T) {
	const columns = `id bigint NOT NULL, "HomeCity" text, tier text DEFAULT 'basic'`
	cases := []struct {
		content, options string
		// row is empty where the load must fail, saying so.
		row, says string
	}{
		{"home city,ID\nOslo,1\n", "", "1|Oslo|basic", ""},
		{"id,homecity\n1,007\n", "", "1|007|basic", ""},
		{"1,Oslo\n", "--no-header", "1|Oslo|basic", ""},
		{"x,y,z\n1,Oslo,\n", "--by-position", "1|Oslo|" + null, ""},
		{"no,town\n1,Oslo\n", "--map id=no --map home_city=#2 --map tier='it''s'", "1|Oslo|it's", ""},
		{"id,tier\n1,gold\n", "--map tier=DEFAULT --extra-columns ignore", "1|" + null + "|basic", "not loaded from the file: tier"},
		{"id\n1\n", "--map tier=NULL", "1|" + null + "|" + null, ""},
		{"id,Shoe Size\n1,42\n", "--extra-columns add", "1|" + null + "|basic|42", "shoe_size is added"},
		{"id\n0042\n", "--coerce", "42|" + null + "|basic", "changed under --coerce: 1"},
		{"id\n0042\n", "", "", "--coerce"},
		{"id,home_cty\n1,Oslo\n", "", "", "did you mean HomeCity?"},
		{"id,tier!,tier?\n1,a,b\n", "", "", "ambiguous"},
		{"id,tier,tier\n1,a,b\n", "--extra-columns ignore", "", "ambiguous"},
		{"id,\n1,x\n", "", "", "column_2"},
		{"tier\ngold\n", "", "", "required column id"},
		{"id\n1\n", "--map tier=id --map id=id", "", "already feeds"},
		{"id\n1\n", "--map teir=id", "", "--map teir=id"},
		{"tier\na\n", "--map id='x'", "", "not a valid integer"},
		{"id,tier\n1,a\n2,\n", "--mode upsert --key tier --max-rejects 5", "", "line 3, column tier"},
		{"id\n1\n", "--mode upsert", "", "--key"},
		{"id\n1\n", "--mode upsert --key tier", "", "nothing in the file feeds the key"},
	}
	onEachTarget(t, func(u *user) {
		for _, c := range cases {
			u.Logf("%q %s", c.content, c.options)
			u.Exec("DROP TABLE IF EXISTS t", "CREATE TABLE t ("+columns+")")
			if o := u.load(c.content, c.options); c.row == "" {
				o.fails(c.says)
				u.Holds("t")
			} else {
				o.succeeds(c.says)
				u.Holds("t", c.row)
			}
		}
	})
}

func TestASecondLoadFindsTheColumnsOfTheFirst(t *testing.T) {
	long := strings.Repeat("q", 70)
	onEachTarget(t, func(u *user) {
		u.load("Cost $,Cost €,n,n,xmin,"+long+"a,"+long+"b,\"x\"\"); --\"\n1,2,3,4,5,6,7,8\n", "").succeeds()
		u.load("\"x\"\"); --\","+long+"b,"+long+"a,xmin,n,n,Cost €,Cost $\n8,7,6,5,3,4,2,1\n", "").succeeds()
		u.load("Cost €\n2\n", "").succeeds()
		u.Holds("t", "1|2|3|4|5|6|7|8", "1|2|3|4|5|6|7|8", null+"|2"+strings.Repeat("|"+null, 6))
	})
}

func TestAnExistingColumnsValuesSettleTheirOwnOrderAndMark(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.Exec("CREATE TABLE t (day date, n numeric)")
		u.load("day;n\n03/04/2024;1\n", "--max-rejects 5").fails("--date-order")
		u.load("day;n\n2024-01-01;1,250\n", "--max-rejects 5").fails("--decimal")
		u.load("day;n\n"+strings.Repeat("03/04/2024;1,125\n", 20_000)+"04/25/2024;0,5\n", "").succeeds()
		if got := slices.Compact(u.Rows("t")); !slices.Equal(got, []string{"2024-03-04|1.125", "2024-04-25|0.5"}) {
			u.Errorf("the rows are %q", got)
		}
	})
}

func TestNoDataNeverEmptiesATableUnasked(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.load("id\n", "").succeeds()
		u.load("id\n1\n", "").succeeds()
		for _, content := range []string{"", "id\n", "id\n1,2\n"} {
			u.load(content, "--mode truncate --max-rejects 1").fails("--allow-empty")
		}
		u.Holds("t", "1")
		u.load("", "--mode truncate --allow-empty").succeeds()
		u.Holds("t")
	})
}

func TestARepeatedIdempotencyKeyWritesNothing(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.load("id\n1\n1\n", "--idempotency-key k --key id").fails()
		first := u.load("id\n1\n", "--idempotency-key k").counts(job.Counts{Read: 1, Inserted: 1})
		u.load("id\n1\n", "--idempotency-key k").counts(job.Counts{Read: 1, Skipped: 1}).succeeds(first.ID)
		u.Holds("t", "1")
	})
}

func TestADryRunReportsEverythingAndWritesNothing(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.run("load", u.write("t.csv", "a\n1\n"), "--to", u.Address, "--dry-run").succeeds("create table t", "integer")
		u.load("a\n1\n1\n", "--dry-run --key a").fails("line 3", "repeated")
		if len(u.Tables()) > 0 {
			u.Fatal(u.Tables())
		}
		u.Exec("CREATE TABLE t (n integer, day date, email text NOT NULL)")
		plan := u.load("n,day\n1.5,2024-01-01\n2,soon\nx,2024-01-01\n", "--dry-run --chunk-size 10").fails("email", "line 4").Plan
		if len(plan.Mapping) != 3 || !slices.Equal(plan.Unmapped, []string{"email"}) || len(plan.Problems) != 2 || plan.Problems[0].Count != 2 {
			u.Errorf("the plan is %+v", plan)
		}
		u.Holds("t")
	})
}

func TestATableInASchema(t *testing.T) {
	onEachTarget(t, func(u *user) {
		for _, name := range []string{"sales.Q1 orders", "SALES.Q1 orders"} {
			u.run("load", u.write("in.csv", "a\n1\n"), "--to", u.Address, "--table", name, "--ledger-schema", "books").succeeds()
		}
		if u.IsPostgres {
			u.Holds(`sales."Q1 orders"`, "1", "1")
			u.Holds("(SELECT outcome FROM books._hoist_ledger) l", "committed", "committed")
		} else {
			u.Holds(`"sales.Q1 orders"`, "1", "1")
		}
	})
}

const definition = `
description: "it's */ a table"
columns:
  - {name: id, source: No., type: integer, primary_key: true, description: "'); --\\"}
  - {name: code, type: text, length: 3, nullable: false}
  - {name: price, type: decimal, precision: 5, scale: 2, default: 1.25}
  - {name: note, type: text, default: "now'); --"}
  - {name: seen, type: date, default: now}
`

func TestASchemaFileDefinesTheTable(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.write("t.yaml", definition)
		for content, says := range map[string]string{"No.,code\n1,abcd\n": "too long", "No.,code\n1,\n": "missing", "No.,code,price\n1,a,1.255\n": "rounded"} {
			u.load(content, "--schema t.yaml").fails(says)
		}
		u.run("create", "--schema", "t.yaml", "--to", u.Address).succeeds("Created new table t")
		u.run("create", "--schema", "t.yaml", "--to", u.Address).fails("already exists")
		u.load("No.,code\n1,007\n", "--schema t.yaml").succeeds()
		u.load("id,code\n1,x\n", "").fails("--on-conflict")
		u.Holds("(SELECT id, code, price, note FROM t WHERE seen IS NOT NULL) v", "1|007|1.25|now'); --")
		described := "SELECT sql FROM sqlite_schema WHERE name = 't'"
		if u.IsPostgres {
			described = "SELECT obj_description('t'::regclass), col_description('t'::regclass, 1)"
		}
		if got := u.Query(described)[0]; !strings.Contains(got, "a table") || !strings.Contains(got, `'); --\`) {
			u.Errorf("the descriptions are %q", got)
		}
		u.run("create", "--schema", u.write("bad.yaml", "columns: [{name: n, type: integer, default: x}]"), "--to", u.Address).fails("default")
	})
}

func TestASavedSchemaMakesTheSameTable(t *testing.T) {
	u := newUser(t, targettest.SQLite(t))
	u.write("t.csv", "Report\n\nZip Code;Price;n;n\n00501;9,5;1;2\n10001;100,25;3;4\n")
	u.run("infer", "t.csv", "--save", "t.yaml").succeeds("delimiter ';'", "header in row 3", "zip_code  text", "00501")
	u.run("infer", "t.csv", "--save", "t.yaml").fails("exists")
	u.run("jobs").succeeds("None yet")
	u.run("load", "t.csv", "--to", u.Address, "--schema", u.write("t.yaml", strings.Replace(u.read("t.yaml"), "zip_code", "zip", 1))).succeeds()
	u.Holds("(SELECT zip, n, n_2 FROM t WHERE price > 50)", "10001|3|4")
}

func TestSQLiteNeverRoundsALongDecimal(t *testing.T) {
	u := newUser(t, targettest.SQLite(t))
	u.load("short,long\n0.5,0.12345678901234567890\n", "").succeeds("column long is stored as text")
	u.load("short,long\n0.12345678901234567890,1\n", "").fails("line 2, column short", "15 digits")
	u.Holds("t", "0.5|0.12345678901234567890")
}

func TestPostgresRefusesANUL(t *testing.T) {
	u := newUser(t, targettest.Postgres(t))
	u.load("a,b\n1,x\x00y\n2,z\n", "").fails("line 2, column b", "NUL")
	u.load("a,b\n1,x\x00y\n2,z\n", "--max-rejects 1").succeeds()
	u.Holds("t", "2|z")
}

func TestAPartialSuccessHasItsOwnExitStatus(t *testing.T) {
	onEachTarget(t, func(u *user) {
		u.write("a.csv", "id\n1\n")
		u.write("b.csv", "id\n1\n")
		if o := u.loadFrom("*.csv", "--commit file --key id").ends(exitPartial, []string{"first 1 of 2 files", "b.csv, line 2"}); o.Status != job.Partial {
			u.Error(o.stdout)
		}
		u.Holds("t", "1")
	})
}
