package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"
)

func demonstrateVerify(ctx context.Context, p *pipeline, db *databases) error {
	const damage = "UPDATE st_customers SET city = 'Atlantis' WHERE id = 1; DELETE FROM st_products WHERE id = 2"
	fmt.Println("   " + damage)
	if _, err := db.target.Exec(ctx, damage); err != nil {
		return err
	}
	fmt.Println("   $ apply verify --source capture.yaml --repair")
	cmd := p.command("apply", "verify", "--source", p.path("capture.yaml"), "--repair")
	out, _ := cmd.Output() // the comparison below judges the outcome
	for line := range strings.Lines(string(out)) {
		fmt.Print("   " + line)
	}
	return db.awaitEqual(ctx, tables...)
}

// The transactions move an amount between the two tables, and back.
const (
	total     = "SELECT ((SELECT sum(price) FROM st_products) + (SELECT sum(discount) FROM st_orders))::text"
	transfers = 200
)

func demonstrateTransactions(ctx context.Context, p *pipeline, db *databases) error {
	if err := p.restartApply("  consistency: transaction\n"); err != nil {
		return err
	}
	if err := db.demonstrate(ctx, change{"orders", "ALTER TABLE orders ADD discount INT DEFAULT 5"}); err != nil {
		return err
	}
	var want string
	if err := db.target.QueryRow(ctx, total).Scan(&want); err != nil {
		return err
	}
	var writes errgroup.Group
	writes.Go(func() (err error) {
		for i := 0; i < transfers && err == nil; i++ {
			for _, sql := range []string{"BEGIN", fmt.Sprintf("UPDATE products SET price = price + %d WHERE id = 1", 1-i%2*2),
				fmt.Sprintf("UPDATE orders SET discount = discount - %d WHERE id = 1", 1-i%2*2), "COMMIT"} {
				_, failed := db.source.Execute(sql)
				err = errors.Join(err, failed)
			}
		}
		_, failed := db.source.Execute("UPDATE customers SET city = 'Accra' WHERE id = 3")
		return errors.Join(err, failed)
	})
	reads := 0
	for done := false; !done; reads++ {
		var got string
		if err := db.target.QueryRow(ctx, total+", (SELECT city = 'Accra' FROM st_customers WHERE id = 3)").Scan(&got, &done); err != nil {
			return errors.Join(err, writes.Wait())
		} else if got != want {
			return errors.Join(fmt.Errorf("a reader saw the total %s in place of %s", got, want), writes.Wait())
		}
	}
	fmt.Printf("   %d transactions moved an amount between products and orders. All %d reads of PostgreSQL saw the total %s\n", transfers, reads, want)
	return errors.Join(writes.Wait(), db.awaitEqual(ctx, tables...))
}

// restartApply adds a line to apply's file, whose last section is target.
func (p *pipeline) restartApply(line string) error {
	apply := p.services[1]
	apply.stopping.Store(true)
	text, err := os.ReadFile(p.path("apply.yaml"))
	if err = errors.Join(err, apply.process.Stop(drainTimeout)); err != nil {
		return err
	}
	p.services = p.services[:1]
	return errors.Join(os.WriteFile(p.path("apply.yaml"), append(text, line...), 0o600), p.startService("apply"))
}
