package targettest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hoist-data/hoist/shared/job"
	"github.com/hoist-data/hoist/shared/rowfile"
	"github.com/hoist-data/hoist/shared/schema"
	"github.com/hoist-data/hoist/shared/target"
	"github.com/hoist-data/hoist/shared/task"
)

var (
	plain    = task.Writing{}
	truncate = task.Writing{Mode: task.Truncate}
	upsert   = task.Writing{Mode: task.Upsert}
	before   = []string{"1|Oslo", "2|Lyon"}
)

func (r *Rig) cities(extra string) {
	r.t.Helper()
	r.Exec("CREATE TABLE t (id bigint PRIMARY KEY, city text"+extra+")", "INSERT INTO t (id, city) VALUES (1, 'Oslo'), (2, 'Lyon')")
}

// Many returns a header and enough rows for a target to take its bulk path.
func Many() []string {
	lines := []string{"id|city"}
	for i := range 5000 {
		lines = append(lines, fmt.Sprintf("%d|%s", i, strings.Repeat("x", 900)))
	}
	return lines
}

// Run checks that a target keeps the contract.
func Run(t *testing.T, newDatabase func(testing.TB) *Database, open target.Opener) {
	for _, cases := range []map[string]func(*testing.T, *Rig){creating, modes, refusing, referring, once} {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) { test(t, NewRig(t, newDatabase(t), open)) })
		}
	}
}

var creating = map[string]func(*testing.T, *Rig){
	"values come back as they went in": func(_ *testing.T, r *Rig) {
		header := "i|long|short|f|d|tm|ts|u|j|s"
		rows := []string{
			`-9223372036854775808|-12345678901234567890.123456789|0.1|NaN|0001-01-01|23:59:59.999999|1999-12-31 23:59:59.5|00000000-0000-0000-0000-0000000000ff|{"a":1,"a":1e400}|007`,
			`9223372036854775807|0.000000000000000000000000000001|-1234567.125|0.25|9999-12-31|00:00:00|2038-01-19 03:14:08|ffffffff-0000-4000-8000-000000000000|[ ]|it's "x"; --`,
			strings.Repeat("|"+Null, 10)[1:],
		}
		r.Publishes(r.Plan(plain, append([]string{header}, rows...)...), 3, 0, 0)
		r.Holds("t", rows...)
		r.Publishes(r.Plan(task.Writing{Mode: task.Upsert, Key: []string{"u"}}, header, rows[0], rows[1]), 0, 0, 2)
	},
	"the catalog shows the users' tables": func(t *testing.T, r *Rig) {
		load := r.Plan(plain, "a b|n", "x|")
		r.Publishes(load, 1, 0, 0)
		names, err := r.Target.Tables(t.Context())
		rows, sampleErr := r.Target.Sample(t.Context(), &load.Table, 5)
		if err := errors.Join(err, sampleErr); err != nil || !slices.Equal(names, []schema.TableName{load.Table.Name}) || *rows[0][0] != "x" || rows[0][1] != nil {
			t.Errorf("the tables are %v and the rows %v, %v", names, rows, err)
		}
	},
	"numbers compare as numbers": func(t *testing.T, r *Rig) {
		r.Publishes(r.Plan(plain, "price", "9.5", "100.25"), 2, 0, 0)
		if got := r.Query("SELECT count(*) FROM t WHERE price > 50"); got[0] != "1" {
			t.Errorf("%s prices are over 50, want 1", got[0])
		}
	},
	"a large new table gets its key": func(t *testing.T, r *Rig) {
		lines := Many()
		r.Publishes(r.Plan(task.Writing{Key: []string{"id"}}, lines...), 5000, 0, 0)
		r.Holds("t", lines[1:]...)
		if got := r.Plan(plain, lines[:2]...).Planned.PrimaryKey; !slices.Equal(got, []string{"id"}) || len(r.Tables()) != 1 {
			t.Errorf("the key is %v and the tables are %v", got, r.Tables())
		}
	},
	"a failed create leaves no table": func(t *testing.T, r *Rig) {
		load := r.Plan(task.Writing{Key: []string{"id"}}, append(Many(), "4321|again")...)
		r.Refuses(load, 5000)
		if _, err := r.Target.Abort(t.Context(), load.Claim); err != nil || len(r.Tables()) > 0 {
			t.Errorf("Abort = %v, and left %v", err, r.Tables())
		}
	},
	"a large new table keeps the last of a repeated key": func(t *testing.T, r *Rig) {
		r.Publishes(r.Plan(task.Writing{Key: []string{"id"}, OnConflict: task.Replace}, append(Many(), "7|last")...), 5000, 0, 1)
		if got := r.Query("SELECT city FROM t WHERE id = 7"); got[0] != "last" || len(r.Tables()) != 1 {
			t.Errorf("row 7 is %.20q and the tables are %v", got, r.Tables())
		}
	},
	"a table that appeared is not overwritten": func(t *testing.T, r *Rig) {
		load := r.Plan(plain, "id|city", "3|Rome")
		r.cities("")
		if _, err := r.Target.Publish(t.Context(), load); !errors.Is(err, target.ErrTableChanged) {
			t.Errorf("Publish = %v", err)
		}
		r.Holds("t", before...)
	},
	"rows are not sent to columns of another type": func(t *testing.T, r *Rig) {
		r.cities("")
		load := r.Plan(plain, "id|city", "3|Rome")
		for _, change := range []string{"DROP TABLE t", "CREATE TABLE t (id double precision, city text)"} {
			r.Exec(change)
			if _, err := r.Target.Publish(t.Context(), load); !errors.Is(err, target.ErrTableChanged) {
				t.Errorf("after %s, Publish = %v", change, err)
			}
		}
	},
	"a work file that is cut short loads nothing": func(t *testing.T, r *Rig) {
		large := r.Plan(plain, Many()...)
		cutShort(t, r, large)
		if _, err := r.Target.Abort(t.Context(), large.Claim); err != nil || len(r.Tables()) > 0 {
			t.Errorf("Abort = %v, and left %v", err, r.Tables())
		}
		r.cities("")
		cutShort(t, r, r.Plan(truncate, "id|city", "3|Rome", "4|Bern"))
		r.Holds("t", before...)
	},
}

func cutShort(t *testing.T, r *Rig, load target.Load) {
	whole := load.Open
	load.Open = func(ctx context.Context, part target.Part) (io.ReadCloser, error) {
		rows, err := whole(ctx, part)
		return io.NopCloser(io.LimitReader(rows, part.Bytes/2)), err
	}
	if _, err := r.Target.Publish(t.Context(), load); !errors.Is(err, rowfile.ErrDamaged) {
		t.Errorf("Publish = %v", err)
	}
}

var modes = map[string]func(*testing.T, *Rig){
	"append adds, and leaves defaults to the table": func(_ *testing.T, r *Rig) {
		r.cities(", tier text NOT NULL DEFAULT 'basic'")
		r.Publishes(r.Plan(plain, "city|id", "Rome|3"), 1, 0, 0)
		r.Holds("t", "1|Oslo|basic", "2|Lyon|basic", "3|Rome|basic")
	},
	"skip keeps the first row": func(_ *testing.T, r *Rig) {
		r.cities(" UNIQUE")
		r.Publishes(r.Plan(task.Writing{OnConflict: task.Skip}, "id|city", "2|Nice", "3|Rome", "3|Bern", "4|Oslo", "4|Graz"), 2, 0, 3)
		r.Holds("t", "1|Oslo", "2|Lyon", "3|Rome", "4|Graz")
	},
	"replace keeps the last row": func(_ *testing.T, r *Rig) {
		r.cities("")
		r.Publishes(r.Plan(task.Writing{OnConflict: task.Replace}, "id|city", "2|Nice", "3|Rome", "3|Bern", "2|Metz"), 1, 1, 2)
		r.Holds("t", "1|Oslo", "2|Metz", "3|Bern")
	},
	"NULLs in a unique column never conflict": func(_ *testing.T, r *Rig) {
		r.Exec("CREATE TABLE t (code text UNIQUE, n bigint)")
		r.Publishes(r.Plan(task.Writing{OnConflict: task.Skip}, "code|n", Null+"|1", Null+"|2", "a|3", "a|4"), 3, 0, 1)
	},
	"upsert changes only what differs": func(_ *testing.T, r *Rig) {
		r.cities(", note text DEFAULT 'new'")
		r.Exec("UPDATE t SET note = 'old'")
		r.Publishes(r.Plan(upsert, "id|city", "1|Oslo", "2|"+Null, "3|Rome"), 1, 1, 1)
		r.Holds("t", "1|Oslo|old", "2|"+Null+"|old", "3|Rome|new")
	},
	"upsert needs no index, and counts a row once": func(_ *testing.T, r *Rig) {
		r.Exec("CREATE TABLE t (a bigint, b text, n bigint)", "INSERT INTO t VALUES (1, 'x', 0), (1, 'x', 0), (1, 'y', 0)")
		r.Publishes(r.Plan(task.Writing{Mode: task.Upsert, Key: []string{"a", "b"}}, "a|b|n", "1|x|5", "1|y|0", "2|x|6"), 1, 1, 1)
		r.Holds("t", "1|x|5", "1|x|5", "1|y|0", "2|x|6")
	},
	"truncate keeps views": func(_ *testing.T, r *Rig) {
		r.cities("")
		r.Exec("CREATE VIEW v AS SELECT * FROM t")
		r.Publishes(r.Plan(truncate, "id|city", "2|Rome"), 1, 0, 0)
		r.Holds("v", "2|Rome")
	},
	"truncate never cascades": func(t *testing.T, r *Rig) {
		r.cities("")
		r.Exec("CREATE TABLE child (id bigint REFERENCES t ON DELETE CASCADE)", "INSERT INTO child VALUES (1), (NULL)")
		if _, err := r.Target.Publish(t.Context(), r.Plan(truncate, "id|city", "1|Rome")); err == nil || !strings.Contains(err.Error(), "child") {
			t.Errorf("Publish = %v", err)
		}
		r.Holds("child", "1", Null)
		r.Exec("DELETE FROM child WHERE id = 1")
		r.Publishes(r.Plan(truncate, "id|city", "1|Rome"), 1, 0, 0)
		r.Holds("child", Null)
	},
	"a column is added with the rows, or not at all": func(_ *testing.T, r *Rig) {
		r.cities("")
		add := task.Writing{ExtraColumns: task.AddExtra}
		r.Refuses(r.Plan(add, "id|size", "1|7"), 0)
		r.Holds("t", before...)
		r.Publishes(r.Plan(add, "id|size", "3|7"), 1, 0, 0)
		r.Holds("t", "1|Oslo|"+Null, "2|Lyon|"+Null, "3|"+Null+"|7")
	},
	"the next id is past the loaded ones": func(_ *testing.T, r *Rig) {
		id := "INTEGER PRIMARY KEY"
		if r.IsPostgres {
			id = "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY"
		}
		r.Exec("CREATE TABLE t (id " + id + ", city text, loud text GENERATED ALWAYS AS (upper(city)) STORED)")
		r.Publishes(r.Plan(upsert, "id|city|loud", "50|Oslo|x"), 1, 0, 0)
		r.Publishes(r.Plan(plain, "id|city", "7|Lyon"), 1, 0, 0)
		r.Publishes(r.Plan(plain, "city", "Rome"), 1, 0, 0)
		r.Holds("t", "50|Oslo|OSLO", "7|Lyon|LYON", "51|Rome|ROME")
	},
}

var refusing = map[string]func(*testing.T, *Rig){
	"a taken key fails every mode that must": func(t *testing.T, r *Rig) {
		r.cities("")
		for _, refusals := range [][]target.Refusal{
			r.Refuses(r.Plan(plain, "id|city", "3|Rome", "2|Nice"), 1),
			r.Refuses(r.Plan(truncate, "id|city", "3|Rome", "4|Bern", "3|Nice"), 2),
			r.Refuses(r.Plan(upsert, "id|city", "1|Rome", "1|Rome"), 1),
			r.Refuses(r.Plan(task.Writing{Key: []string{"city"}}, "id|city", "3|Rome", "4|Lyon"), 1),
		} {
			if !refusals[0].Conflict {
				t.Errorf("%+v is not a conflict", refusals[0])
			}
		}
		r.Holds("t", before...)
	},
	"refused rows are found, up to the tolerance": func(t *testing.T, r *Rig) {
		r.Exec("CREATE TABLE parent (id bigint PRIMARY KEY)", "INSERT INTO parent VALUES (1)",
			"CREATE TABLE t (n bigint CHECK (n >= 0), parent bigint REFERENCES parent)")
		lines := slices.Insert(slices.Repeat([]string{"1|1"}, 20_000), 0, "n|parent")
		lines[1], lines[17_000], lines[20_000] = "-1|1", "1|9", "-2|1"
		load := r.Plan(plain, lines...)
		r.Refuses(load, 0)
		load.Tolerance = 5
		if refusals := r.Refuses(load, 0, 16_999, 19_999); refusals[1].Conflict || !strings.Contains(strings.ToLower(refusals[1].Reason), "foreign key") {
			t.Errorf("the second refusal is %+v", refusals[1])
		}
		r.Holds("t")
	},
}

var referring = map[string]func(*testing.T, *Rig){
	"a row may refer to a later one": func(_ *testing.T, r *Rig) {
		r.Exec("CREATE TABLE t (id bigint PRIMARY KEY, boss bigint REFERENCES t)")
		r.Refuses(r.Plan(plain, "id|boss", "1|3", "2|99", "3|4", "4|"), 1)
		lines := []string{"id|boss"}
		for id := range 200 {
			lines = append(lines, fmt.Sprintf("%d|199", id))
		}
		r.Publishes(r.Plan(plain, lines...), 200, 0, 0)
		r.Publishes(r.Plan(upsert, "id|boss", "1|500", "500|"), 1, 1, 0)
	},
	"a rehearsal finds repeated and taken keys, and writes nothing": func(t *testing.T, r *Rig) {
		rehearse := func(options task.Writing, lines ...string) error {
			return r.Target.Rehearse(t.Context(), r.Plan(options, lines...))
		}
		repeated := rehearse(task.Writing{Key: []string{"id"}}, "id", "1", "1")
		r.cities("")
		for _, err := range []error{repeated, rehearse(plain, "id", "3", "2")} {
			if refused, ok := errors.AsType[*target.RefusedError](err); !ok || refused.Rows[0].Row != 1 {
				t.Errorf("Rehearse = %v", err)
			}
		}
		if err := errors.Join(rehearse(truncate, "id", "2"), rehearse(upsert, "id|city", "2|Nice")); err != nil {
			t.Error(err)
		}
		r.Holds("t", before...)
	},
}

var once = map[string]func(*testing.T, *Rig){
	"twins publish once": func(t *testing.T, r *Rig) {
		lines := Many()
		load := r.Plan(plain, lines...)
		var twins sync.WaitGroup
		for range 3 {
			twins.Go(func() {
				if receipt, err := r.Target.Publish(t.Context(), load); err != nil || receipt.Counts.Inserted != 5000 {
					t.Errorf("Publish = %+v, %v", receipt, err)
				}
			})
		}
		twins.Wait()
		r.Holds("t", lines[1:]...)
		if tables := r.Tables(); len(tables) != 1 {
			t.Errorf("the tables are %v", tables)
		}
	},
	"nothing publishes after an abort": func(t *testing.T, r *Rig) {
		load := r.Plan(task.Writing{IdempotencyKey: "k"}, Many()...)
		if receipt, err := r.Target.Abort(t.Context(), load.Claim); err != nil || receipt.Committed {
			t.Fatalf("Abort = %+v, %v", receipt, err)
		}
		if receipt, err := r.Target.Publish(t.Context(), load); err != nil || receipt.Committed || len(r.Tables()) > 0 {
			t.Fatalf("Publish = %+v, %v, and made %v", receipt, err, r.Tables())
		}
		load.Claim.Job = job.NewID()
		r.Publishes(load, 5000, 0, 0)
	},
	"an abort after publishing finds the receipt": func(t *testing.T, r *Rig) {
		load := r.Plan(plain, "id", "1")
		published := r.Publishes(load, 1, 0, 0)
		if receipt, err := r.Target.Abort(t.Context(), load.Claim); err != nil || !receipt.Committed || receipt.Counts != published.Counts {
			t.Errorf("Abort = %+v, %v", receipt, err)
		}
	},
	"an idempotency key is used once": func(t *testing.T, r *Rig) {
		first := r.Publishes(r.Plan(task.Writing{IdempotencyKey: "k"}, "id", "1"), 1, 0, 0)
		if again := r.Publishes(r.Plan(task.Writing{IdempotencyKey: "k"}, "id", "2", "3"), 1, 0, 0); again.Job != first.Job {
			t.Errorf("the receipt is of job %s, want %s", again.Job, first.Job)
		}
		r.Publishes(r.Plan(task.Writing{IdempotencyKey: "other"}, "id", "4"), 1, 0, 0)
		r.Holds("t", "1", "4")
	},
}
