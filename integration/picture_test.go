//go:build picture

package integration

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/millrace-cdc/millrace/deploy/browser"
)

// TestPicture takes docs/page.png from a shop that takes orders during its first snapshot.
func TestPicture(t *testing.T) {
	j := newJob(t, gtid)
	j.exec("CREATE DATABASE shop", "USE shop")
	for _, table := range []struct {
		name, columns, values string
		rows                  int
	}{
		{"categories", "name VARCHAR(40)", "CONCAT('Category ', n)", 48},
		{"customers", "email VARCHAR(80), country CHAR(2)", "CONCAT('customer', n, '@example.com'), 'DE'", 42_000},
		{"inventory", "product_id INT, stock INT", "n, 500", 9_400},
		{"order_items", "order_id INT, product_id INT, quantity INT", "n DIV 3, n % 9400, 1 + n % 3", 410_000},
		{"orders", "customer_id INT, total DECIMAL(10,2), placed DATETIME", "n % 42000, n % 300, NOW()", 160_000},
		{"payments", "order_id INT, amount DECIMAL(10,2)", "n, n % 300", 155_000},
		{"products", "name VARCHAR(80), price DECIMAL(8,2)", "CONCAT('Product ', n), n % 90", 9_400},
	} {
		j.exec(fmt.Sprintf("CREATE TABLE %s (id INT AUTO_INCREMENT PRIMARY KEY, %s)", table.name, table.columns),
			fmt.Sprintf("INSERT INTO %s SELECT n, %s FROM %s ORDER BY n", table.name, table.values, numbers(table.rows)), "ANALYZE TABLE "+table.name)
	}
	must(t, j.target.CreateDatabase(t.Context(), "warehouse"))
	j.capture.Name, j.apply.Name, j.capture.Source.Tables, j.apply.Target.URL = "shop", "shop", []string{`shop\..*`}, j.target.SinkURL("warehouse")
	j.capture.Snapshot.ChunkRows, j.capture.More["snapshot.rows_per_second"] = 500, "3500"
	j.apply.More["http.listen"] = "'127.0.0.1:0'"
	j.startCapture()
	tab := browser.Open(t, j.startApply().url())
	tab.Scheme("light")
	tab.Do(chromedp.EmulateViewport(1280, 800, chromedp.EmulateScale(1.5)))

	random := rand.New(rand.NewPCG(1, 1))
	changes := []string{"ALTER TABLE customers ADD COLUMN newsletter BOOL NOT NULL DEFAULT 0", "ALTER TABLE categories MODIFY name VARCHAR(120)"}
	const span = 2 * time.Minute // the charts' width
	for start, done := time.Now(), 0; time.Since(start) < span; time.Sleep(100 * time.Millisecond) {
		orders := 1 + random.IntN(12)
		j.exec("BEGIN", "INSERT INTO orders (customer_id, total, placed) SELECT n, 25, NOW() FROM "+numbers(orders),
			"INSERT INTO order_items (order_id, product_id, quantity) SELECT LAST_INSERT_ID(), n, 1 FROM "+numbers(3*orders),
			"INSERT INTO payments (order_id, amount) SELECT n, 25 FROM "+numbers(orders),
			fmt.Sprintf("UPDATE inventory SET stock = stock - 1 WHERE id > %d LIMIT %d", random.IntN(9000), orders), "COMMIT")
		if time.Since(start) > span/3*time.Duration(done+1) && done < len(changes) {
			j.exec(changes[done])
			done++
		}
	}
	tab.Await("#snapshot", "left")
	tab.Save("../docs/page.png")
}
