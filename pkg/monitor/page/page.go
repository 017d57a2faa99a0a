package page

import (
	"embed"
	"encoding/json"
	"io/fs"
	"net/http"
	"strconv"

	"github.com/millrace-cdc/millrace/pkg/monitor/alert"
	"github.com/millrace-cdc/millrace/pkg/monitor/stage"
	"github.com/millrace-cdc/millrace/pkg/status"
)

//go:embed web
var web embed.FS

// Sample is all that the page knows at one time.
type Sample struct {
	Pipeline *status.Pipeline
	Stages   []*stage.Stage
	Points   []Point
	Alerts   []alert.Notice
}

// Handler serves the page.
func Handler(sample func() Sample) http.Handler {
	files, _ := fs.Sub(web, "web") // the name is valid
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServerFS(files))
	mux.HandleFunc("/view.json", func(w http.ResponseWriter, r *http.Request) {
		// A number that is missing or bad counts as 0.
		since, _ := strconv.ParseInt(r.FormValue("since"), 10, 64)
		page, _ := strconv.Atoi(r.FormValue("page"))
		q := query{group: r.FormValue("group"), find: r.FormValue("find"), sort: r.FormValue("sort"), page: page, since: since}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(sample().view(q)) // fails only if the client has gone
	})
	return mux
}
