package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

func main() {
	keep := flag.Bool("keep", false, "keep running until Ctrl-C, and print how to connect")
	bin := flag.String("bin", "bin", "folder of the capture and apply binaries")
	examples := flag.String("examples", "deploy", "folder of capture.yaml and apply.yaml")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *bin, *examples, *keep)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, bin, examples string, keep bool) (err error) {
	// A service that dies cancels ctx with the end of its log, which explains more than the wait that it cut short.
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	heading("1. Start the servers")
	p, err := startPipeline(ctx, bin, fail)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		err = errors.Join(err, p.stop())
	}()
	db, err := openDatabases(ctx, p.MySQL, p.Postgres)
	if err != nil {
		return err
	}
	defer db.close(ctx)

	heading("2. Start capture and apply, which copy the tables that match one pattern")
	started := time.Now()
	if err := p.startServices(examples); err != nil {
		return err
	}
	if err := db.awaitEqual(ctx, tables...); err != nil {
		return p.explain(err)
	}
	page, err := p.page()
	if err != nil {
		return err
	}
	fmt.Printf("   %d tables arrived in %s. The live page is at %s\n", len(tables), since(started), page)
	if err := db.show(ctx, tables...); err != nil {
		return err
	}

	heading("3. Change MySQL, and time each change until PostgreSQL shows it")
	for _, c := range changes {
		if err := db.demonstrate(ctx, c); err != nil {
			return p.explain(err)
		}
	}
	if err := db.show(ctx, tables...); err != nil {
		return err
	}

	heading("4. Damage PostgreSQL behind Millrace's back; verify finds it and repairs it")
	if err := demonstrateVerify(ctx, p, db); err != nil {
		return p.explain(err)
	}

	heading("5. Restart apply with consistency: transaction, and watch a total that spans two tables")
	if err := demonstrateTransactions(ctx, p, db); err != nil {
		return p.explain(err)
	}

	if !keep {
		fmt.Println("\nBoth sides are equal. To try your own SQL, run: make demo KEEP=1")
		return nil
	}
	heading("6. Both sides are equal. Try your own SQL; Ctrl-C stops everything and deletes the data")
	if err := p.printHowToConnect(); err != nil {
		return err
	}
	<-ctx.Done()
	if cause := context.Cause(ctx); errors.Is(cause, errServiceExited) {
		return cause
	}
	return nil
}

func heading(text string) { fmt.Printf("\n%s\n", text) }

func since(start time.Time) time.Duration { return time.Since(start).Round(time.Millisecond) }
