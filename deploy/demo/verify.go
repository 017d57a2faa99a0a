package main

import (
	"context"
	"fmt"
	"strings"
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
