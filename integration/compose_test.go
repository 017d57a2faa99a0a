package integration

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/knadh/koanf/parsers/yaml"
	"github.com/knadh/koanf/providers/rawbytes"
	"github.com/knadh/koanf/v2"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"golang.org/x/sync/errgroup"

	"github.com/millrace-cdc/millrace/deploy/stack"
)

// container is a service of deploy/compose.yaml.
type container struct {
	Command     []string          `koanf:"command"`
	Environment map[string]string `koanf:"environment"`
	Volumes     []string          `koanf:"volumes"`
	Healthcheck struct {
		Test []string `koanf:"test"`
	} `koanf:"healthcheck"`
}

func readCompose(t *testing.T) (containers map[string]container) {
	t.Helper()
	text, err := os.ReadFile("../deploy/compose.yaml")
	must(t, err)
	k := koanf.New(".")
	must(t, k.Load(rawbytes.Provider(text), yaml.Parser()))
	must(t, k.Unmarshal("services", &containers))
	return containers
}

// mounted returns the content of the files that are mounted into the container, by their path there.
func (c container) mounted(t *testing.T) map[string][]byte {
	t.Helper()
	files := map[string][]byte{}
	for _, volume := range c.Volumes {
		if parts := strings.Split(volume, ":"); strings.HasPrefix(volume, "./") {
			text, err := os.ReadFile(filepath.Join("../deploy", parts[0]))
			must(t, err)
			files[parts[1]] = text
		}
	}
	return files
}

// initialize does as a database's image does: it feeds the mounted files to a client, in the order of their names.
func (c container) initialize(t *testing.T, client string, args ...string) {
	t.Helper()
	files := c.mounted(t)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		cmd := exec.CommandContext(t.Context(), client, args...)
		cmd.Stdin = bytes.NewReader(files[path])
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", path, err, out)
		}
	}
}

// composeJob starts databases that have only what compose's SQL files give them.
func composeJob(t *testing.T, containers map[string]container) *job {
	t.Helper()
	my, pg := containers["mysql"], containers["postgres"]
	j := &job{t: t, name: "inventory", source: &source{}}
	var g errgroup.Group
	g.Go(func() (err error) {
		j.source.MySQL, err = stack.StartMySQL(t.Context(), stack.MySQLOptions{Flags: my.Command})
		return stopLater(t, j.source.MySQL, err)
	})
	g.Go(func() (err error) {
		j.target, err = stack.StartPostgres(t.Context(), stack.PostgresOptions{})
		return stopLater(t, j.target, err)
	})
	must(t, g.Wait())

	j.src = j.connect("")
	j.exec("REVOKE ALL PRIVILEGES, GRANT OPTION FROM " + my.Environment["MYSQL_USER"])
	my.initialize(t, filepath.Join(j.source.BinDir, "mysql"), "--no-defaults", "--host=127.0.0.1", "--user=root",
		"--port="+strconv.Itoa(j.source.Port), "--default-character-set=latin1") // the image sets no locale
	j.exec("USE " + j.name)

	db := pg.Environment["POSTGRES_DB"]
	j.dst = j.connectTarget("postgres")
	j.execTarget("DROP ROLE "+stack.SinkUser, "CREATE DATABASE "+db)
	j.target.SinkPassword += `'@/ $\` // the SQL file and the URL must both keep it as it is
	t.Setenv("PG_PASSWORD", j.target.SinkPassword)
	pg.initialize(t, filepath.Join(j.target.BinDir, "psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", j.target.AdminURL(db))
	j.dst = j.connectTarget(db)
	return j
}

// up runs a container's command on its own file with local addresses, and waits until its health check passes.
func (c container) up(j *job, addresses ...string) *service {
	j.t.Helper()
	listen, err := stack.FreeAddress()
	must(j.t, err)
	local := strings.NewReplacer(append(addresses, "0.0.0.0:8080", listen)...)
	paths := map[string]string{}
	for path, text := range c.mounted(j.t) {
		paths[path] = configFile(j.t, local.Replace(string(text)))
	}
	start := func(command []string) *service {
		args := slices.Clone(command[1:])
		for i, arg := range args {
			if path, ok := paths[arg]; ok {
				args[i] = path
			}
		}
		return j.start(command[0], args...)
	}
	probe := c.Healthcheck.Test[1:]
	start(probe).awaitExit(1)
	s := start(c.Command)
	j.await(s.name+" to be healthy", func() error {
		health := start(probe)
		health.mayExit = true
		<-health.process.Done()
		return unless(health.cmd.ProcessState.Success(), "%s", health.output())
	})
	return s
}

func TestComposeFilesRunOnTheLocalStack(t *testing.T) {
	containers := readCompose(t)
	j := composeJob(t, containers)
	registry := srfake.New()
	t.Cleanup(registry.Close)
	addresses := []string{
		"mysql:3306", j.source.Addr, "postgres:5432", j.target.Addr,
		"redpanda:9092", kafka.Brokers[0], "http://redpanda:8081", registry.URL(),
	}
	capture := containers["capture"].up(j, addresses...)
	for range 3 {
		containers["apply"].up(j, addresses...)
	}
	j.awaitEqual()
	j.awaitRows("SELECT name, city FROM st_customers WHERE id = 2", "Björn|Malmö")
	j.await("three members to share the partitions", func() error {
		groups, err := admin.DescribeGroups(t.Context(), "inventory-millrace")
		busy := 0
		for _, member := range groups["inventory-millrace"].Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				busy++
			}
		}
		return unless(busy == 3, "%d have some (%v)", busy, err)
	})

	j.exec("INSERT INTO customers VALUES (3, 'Chidi', 'Lagos')", "ALTER TABLE products ADD stock INT DEFAULT 7",
		"UPDATE products SET price = 2.65 WHERE id = 1", "DELETE FROM orders WHERE id = 2")
	j.createItems("suppliers", 10)
	j.awaitEqual()
	client, err := sr.NewClient(sr.URLs(registry.URL()))
	must(t, err)
	versions, err := client.SubjectVersions(t.Context(), "inventory.inventory.products-value")
	if must(t, err); len(versions) != 2 {
		t.Errorf("the registry has the versions %v of products, want two", versions)
	}

	// Compose and systemd restart on failure only, so a stop must end with 0.
	capture.mayExit = true
	j.start("capture", append([]string{"stop"}, capture.cmd.Args[1:]...)...).awaitExit(0)
	capture.awaitExit(0)
	j.stopAll()
}
