package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/tideway-dev/tideway/internal/instance"
)

func (a *app) backup() *cobra.Command {
	var dir string
	command := a.command(
		"backup FILE",
		"Write an archive of a data folder, even while a server uses it",
		cobra.ExactArgs(1),
		func(ctx context.Context, args []string) (err error) {
			for _, known := range instance.Discover() {
				dir = cmp.Or(dir, known.Dir)
			}
			if dir, err = dataDir(dir); err != nil {
				return err
			}
			unreadable, err := instance.Backup(ctx, dir, args[0])
			if err != nil {
				return err
			}
			for _, file := range unreadable {
				a.err.printf("Left out, since this user may not read it: %s\n", file)
			}
			a.err.printf("Backed up %s to %s. It holds neither the key that opens its secrets, nor anything that is kept in S3.\n", dir, args[0])
			return nil
		},
	)
	command.Flags().StringVar(&dir, "data", "", "the data `folder` (default the running server's, or ~/.tideway)")
	fromEnvironment(command)
	return command
}

func (a *app) restore() *cobra.Command {
	var dir string
	command := a.command(
		"restore FILE",
		"Unpack a backup into a new data folder",
		cobra.ExactArgs(1),
		func(_ context.Context, args []string) (err error) {
			if dir, err = dataDir(dir); err != nil {
				return err
			}
			if err := instance.Restore(args[0], dir); err != nil {
				return err
			}
			a.err.printf("Restored. Put the old key file in it, or give --key, and start it with: tideway serve --data %s\n", dir)
			return nil
		},
	)
	command.Flags().StringVar(&dir, "data", "", "the data `folder` (default ~/.tideway)")
	fromEnvironment(command)
	return command
}
