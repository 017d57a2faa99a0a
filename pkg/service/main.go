package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/millrace-cdc/millrace/pkg/config"
)

// Version is set at link time.
var Version = "dev"

// memoryLimit makes the garbage collector work harder before a service reaches 256 MB.
// It is soft: a row larger than this still passes.
const memoryLimit = 180 << 20

// ErrReported ends a command with exit status 1, after it has printed why.
var ErrReported = errors.New("see above")

// Main runs a command and exits: 0 when all is well, 1 on a fault, 2 on wrong
// usage or configuration. SIGTERM and SIGINT cancel the command's context; a
// second signal ends the process at once.
func Main(root *cobra.Command) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)

	started := false // an error before this is cobra's, about the command line
	root.PersistentPreRun = func(*cobra.Command, []string) { started = true }
	root.Version = Version
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true
	command, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
	case !started:
		fmt.Fprintf(os.Stderr, "%s: %v\nSee '%s --help'.\n", root.Name(), err, command.CommandPath())
		os.Exit(2)
	case errors.As(err, new(config.Error)):
		fmt.Fprintf(os.Stderr, "%s: %v\n", root.Name(), err)
		os.Exit(2)
	case errors.Is(err, ErrReported):
		os.Exit(1)
	case command != root:
		fmt.Fprintf(os.Stderr, "%s: %v\n", command.CommandPath(), err)
		os.Exit(1)
	default: // the service itself, whose log may be JSON
		slog.Error("stopped: " + err.Error())
		os.Exit(1)
	}
}

// Action is what a command does.
type Action = func(command *cobra.Command, args []string) error

// Configure gives root the --config flag. The function that it returns wraps an action, so that the file is loaded into settings first.
func Configure(root *cobra.Command, settings config.File) func(Action) Action {
	path := root.PersistentFlags().StringP("config", "c", "", "the configuration `FILE`, in YAML")
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml") // fails only for an unknown flag
	return func(action Action) Action {
		return func(command *cobra.Command, args []string) error {
			if err := config.Load(*path, settings); err != nil {
				return err
			}
			return action(command, args)
		}
	}
}

// ConfigPath returns the value of --config.
func ConfigPath(command *cobra.Command) string { return command.Flag("config").Value.String() }

// SetUpLog sends structured logs to out.
func SetUpLog(settings config.Log, out io.Writer) {
	options := &slog.HandlerOptions{Level: settings.Level.Level}
	var handler slog.Handler = slog.NewTextHandler(out, options)
	if settings.Format == "json" {
		handler = slog.NewJSONHandler(out, options)
	}
	slog.SetDefault(slog.New(handler))
}
