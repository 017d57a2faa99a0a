package main

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
)

const (
	// total spans two tables. A transfer moves an amount from one to the other, and so leaves it as it is.
	total     = "SELECT ((SELECT sum(price) FROM st_products) + (SELECT sum(discount) FROM st_orders))::text"
	transfers = 200

	// lastChange follows the transfers, so a reader knows that it has seen them all once lastArrived is true.
	lastChange  = "UPDATE customers SET city = 'Accra' WHERE id = 3"
	lastArrived = "(SELECT city = 'Accra' FROM st_customers WHERE id = 3)"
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
	// If the writer fails, its context ends the reader, which would wait for the last change for ever.
	writer, whileWriting := errgroup.WithContext(ctx)
	writer.Go(db.transfer)
	reads, err := db.watchTotal(whileWriting, want)
	if err := errors.Join(writer.Wait(), err); err != nil {
		return err
	}
	fmt.Printf("   %d transactions moved an amount between products and orders. All %d reads of PostgreSQL saw the total %s\n", transfers, reads, want)
	return db.awaitEqual(ctx, tables...)
}

// transfer moves an amount there and back, over and over.
func (db *databases) transfer() error {
	amount := 1
	for range transfers {
		err := db.execSource("BEGIN",
			fmt.Sprintf("UPDATE products SET price = price + %d WHERE id = 1", amount),
			fmt.Sprintf("UPDATE orders SET discount = discount - %d WHERE id = 1", amount),
			"COMMIT")
		if err != nil {
			return err
		}
		amount = -amount
	}
	return db.execSource(lastChange)
}

// watchTotal reads the total in the target until the last change has arrived, and fails if it ever differs.
func (db *databases) watchTotal(ctx context.Context, want string) (reads int, err error) {
	for done := false; !done; reads++ {
		var got string
		if err := db.target.QueryRow(ctx, total+", "+lastArrived).Scan(&got, &done); err != nil {
			return 0, err
		}
		if got != want {
			return 0, fmt.Errorf("a reader saw the total %s in place of %s", got, want)
		}
	}
	return reads, nil
}
