package load

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/hoist-data/hoist/shared/filestore"
)

// KeepRejects joins the chunks' bad rows into a file that outlives the job, and returns its path or URL.
func (e *Env) KeepRejects(ctx context.Context, p *Plan) (string, error) {
	if p.Survey.Rows.Rejected == 0 {
		return "", nil
	}
	// The name is the round's, so a straggler from an earlier round cannot replace the file.
	key := p.Job + "/rejects-" + strconv.Itoa(p.Round) + ".csv"
	return e.Rejects.Locate(key), filestore.Write(ctx, e.Rejects, key, func(w io.Writer) error {
		out := csv.NewWriter(w)
		if err := out.Write([]string{"file", "line", "column", "reason", "text"}); err != nil {
			return err
		}
		for _, chunk := range p.Chunks {
			if chunk.Rejects != "" {
				if err := e.copyRejects(ctx, out, p.Files[chunk.File].Name, chunk); err != nil {
					return err
				}
			}
		}
		out.Flush()
		return out.Error()
	})
}

func (e *Env) copyRejects(ctx context.Context, out *csv.Writer, file string, chunk Chunk) error {
	in, err := e.Work.Open(ctx, chunk.Rejects, 0)
	if err != nil {
		return err
	}
	defer in.Close()
	for decoder := json.NewDecoder(in); decoder.More(); {
		var r Reject
		if err := decoder.Decode(&r); err != nil {
			return err
		}
		if err := out.Write([]string{inert(file), strconv.FormatInt(chunk.Line+r.Line, 10), inert(r.Column), inert(r.Reason), inert(r.Text)}); err != nil {
			return err
		}
	}
	return nil
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula. It does so before
// an apostrophe too, so dropping one always gives the text back.
func inert(text string) string {
	if strings.IndexAny(text, "=+-@\t\r'") == 0 {
		return "'" + text
	}
	return text
}
