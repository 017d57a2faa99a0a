package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"syscall"
)

type options struct {
	only           *regexp.Regexp
	runs, peerRuns int
	scale          float64
	limits, list   bool
	chart, bin     string
}

func main() {
	log.SetFlags(log.Ltime)
	opts, err := parseFlags()
	if err != nil {
		log.Print(err)
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, opts)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func parseFlags() (options, error) {
	var o options
	only := flag.String("only", "", "run the workloads whose name matches this `regex`")
	peer := flag.Bool("peer", true, "measure Debezium")
	flag.IntVar(&o.runs, "runs", 3, "runs of Millrace and of the limits; 0 measures the peer and one run of the limits")
	flag.IntVar(&o.peerRuns, "peer-runs", 3, "runs of Debezium on orders/; it has one on each wide shape")
	flag.BoolVar(&o.limits, "limits", true, "measure the direct pipe and PostgreSQL's own upsert")
	flag.Float64Var(&o.scale, "scale", 1, "multiply every row count and duration by this")
	flag.StringVar(&o.chart, "chart", "", "write an SVG chart to this `file`")
	flag.StringVar(&o.bin, "bin", "bin", "the `folder` that holds capture and apply")
	flag.BoolVar(&o.list, "list", false, "name the workloads and exit")
	flag.Parse()
	if flag.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flag.Arg(0))
	}
	if o.runs < 0 || o.peerRuns < 0 || o.scale <= 0 {
		return o, errors.New("-runs and -peer-runs cannot be negative, and -scale must be positive")
	}
	if !*peer {
		o.peerRuns = 0
	}
	var err error
	if o.only, err = regexp.Compile(*only); err != nil {
		return o, fmt.Errorf("-only: %w", err)
	}
	return o, nil
}

func run(ctx context.Context, opts options) error {
	all := slices.Concat(coreScenarios(opts.scale), modeScenarios(opts.scale), wideScenarios(opts.scale), growthScenarios(opts.scale))
	names := workloadNames(all, opts.only)
	if len(names) == 0 {
		return fmt.Errorf("no workload matches %q: see -list", opts.only)
	}
	if opts.list {
		for _, name := range names {
			fmt.Println(name)
		}
		return nil
	}

	r, err := startRig(ctx, opts)
	if err != nil {
		return err
	}
	defer r.close()
	all = slices.DeleteFunc(all, func(s scenario) bool { return !slices.ContainsFunc(s.workloads(), opts.only.MatchString) })
	if err := r.warmUp(ctx, slices.ContainsFunc(all, func(s scenario) bool { return s.peer })); err != nil {
		return fmt.Errorf("warm up: %w", err)
	}

	// A failed workload must not cost the results of the others.
	var out report
	failures := []error{r.measureLive(ctx, &out)}
	for _, s := range all {
		if ctx.Err() != nil {
			break
		}
		results, err := r.measure(ctx, s, opts)
		out.results = append(out.results, results...)
		failures = append(failures, err)
	}
	fmt.Print(out.markdown(opts))
	if opts.chart != "" {
		failures = append(failures, os.WriteFile(opts.chart, []byte(chart(out.results)), 0o644))
	}
	return errors.Join(append(failures, ctx.Err())...)
}

func workloadNames(scenarios []scenario, only *regexp.Regexp) []string {
	names := liveWorkloads()
	for _, s := range scenarios {
		if s.growth != growthLarge {
			names = append(names, s.workloads()...)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return !only.MatchString(name) })
}
