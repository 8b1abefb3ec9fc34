package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sentiglot/sentiglot/internal/cache"
	"github.com/sentiglot/sentiglot/internal/model"
)

func init() { commands = append(commands, cacheCommand) }

func cacheCommand() *cobra.Command {
	inCache := func(run func(folder string) error) func(*cobra.Command, []string) error {
		return func(*cobra.Command, []string) error {
			if folder := model.DefaultCache(); folder != "" {
				return run(folder)
			}
			return errors.New("there is no cache folder; set SENTIGLOT_CACHE to have one")
		}
	}
	cmd := &cobra.Command{Use: "cache", Short: "Show what the cache holds, or clear its encodings", Args: cobra.NoArgs, RunE: inCache(showCache)}
	cmd.AddCommand(&cobra.Command{
		Use: "clear", Short: "Remove the encodings of texts that training has kept", Args: cobra.NoArgs, RunE: inCache(clearCache),
	})
	return cmd
}

func showCache(folder string) error {
	limit, err := model.EncodingsLimit()
	if err != nil {
		return err
	}
	derived, encodings := cache.Sizes(folder)
	_, err = fmt.Fprintf(stdout(), "folder          %s\npacked weights  %.1f MB\nencodings       %.1f MB, of at most %d\n",
		folder, float64(derived)/1e6, float64(encodings)/1e6, limit/1e6)
	return err
}

func clearCache(folder string) error {
	_, size := cache.Sizes(folder)
	if err := cache.ClearEncodings(folder); err != nil {
		return err
	}
	notef("removed %.1f MB of encodings", float64(size)/1e6)
	return nil
}
