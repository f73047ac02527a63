// Command bench measures the gateway beside a server built on the official Go SDK and an Eino agent, and
// prints a Markdown table. It wants a Linux machine with two idle cores, and redis-server on PATH.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/aura-gateway/aura/bench/rig"
)

// bench is one run of the command.
type bench struct {
	ctx     context.Context
	machine *rig.Machine

	rows                *regexp.Regexp
	length, soak, siege time.Duration
	rounds, hogTenants  int
	oursOnly            bool
	profile             string
}

// entry is one line of a table. Its cells follow its name, and the last is the verdict.
type entry struct {
	name  string
	cells func(*bench) ([]string, error)
}

func main() {
	if slices.Equal(os.Args[1:], []string{hogsCommand}) {
		exitOn(runHogs(os.Stdin, os.Stdout))
		return
	}
	b := &bench{rows: regexp.MustCompile("")}
	wide := flag.Bool("wide", false, "time every operation on every binding and store, and large inputs")
	abuse := flag.Bool("abuse", false, "hold streams, soak, overload, misbehave and set tenants against each other")
	flag.Func("rows", "run only the rows whose name matches this `regexp`, in any case", func(pattern string) (err error) {
		b.rows, err = regexp.Compile("(?i)" + pattern)
		return err
	})
	flag.DurationVar(&b.length, "time", 2*time.Second, "how long to measure each server, after a warm-up of half that")
	flag.IntVar(&b.rounds, "rounds", 3, "how many times to measure each row, on fresh servers; the median is printed")
	flag.DurationVar(&b.soak, "soak", time.Minute, "how long each soak of -abuse lasts")
	flag.DurationVar(&b.siege, "siege", 5*time.Minute, "how long the hogs of -abuse press a calm tenant")
	flag.IntVar(&b.hogTenants, "hogs", hogGroups, "how many tenants the hogs of -abuse belong to, from 1 to 4")
	flag.BoolVar(&b.oursOnly, "ours", false, "leave out what each row is compared with")
	flag.StringVar(&b.profile, "profile", "", "write the gateway's `cpu` or heap profile, or its trace, under each row to bin/bench")
	flag.Parse()

	header, entries := comparisonHeader, append(compare(slices.Concat(goalRows(), durableRows(), waysInRows(), workRows())), planEntries()...)
	switch {
	case *abuse:
		header, entries = abuseHeader, abuseEntries()
	case *wide:
		entries = compare(wideRows())
	}
	exitOn(b.run(header, entries))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(header []string, entries []entry) (err error) {
	entries = slices.DeleteFunc(entries, func(e entry) bool { return !b.rows.MatchString(e.name) })
	if len(entries) == 0 {
		return errors.New("no row matches -rows")
	}
	if !slices.Contains([]string{"", "cpu", "heap", "trace"}, b.profile) {
		return errors.New("-profile takes cpu, heap or trace")
	}
	if b.rounds < 1 {
		return errors.New("-rounds must be at least 1")
	}
	if b.hogTenants < 1 || b.hogTenants > hogGroups {
		return fmt.Errorf("-hogs must be from 1 to %d", hogGroups)
	}
	if shortest := shortestHold + sessionWaits; b.siege < shortest {
		return fmt.Errorf("-siege must be at least %s, or the hogs cannot reach their limits", shortest)
	}
	var stop context.CancelFunc
	b.ctx, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b.machine, err = rig.Prepare(b.ctx)
	if err != nil {
		return err
	}
	debug.SetGCPercent(400) // collections here would show up as the server's latency

	fmt.Printf("%s.\n\n", b.machine)
	printLine(header)
	printLine(slices.Repeat([]string{"---"}, len(header)))
	failed := 0
	for _, e := range entries {
		cells, err := e.cells(b)
		if b.ctx.Err() != nil {
			return context.Cause(b.ctx)
		}
		if err != nil {
			failed++
			cells = append(make([]string, len(header)-2), "**failed**: "+err.Error())
		}
		printLine(append([]string{e.name}, cells...))
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d rows failed", failed, len(entries))
	}
	return nil
}

func printLine(cells []string) {
	inCell := strings.NewReplacer("|", `\|`, "\n", " ")
	for _, cell := range cells {
		fmt.Print("| ", inCell.Replace(cell), " ")
	}
	fmt.Println("|")
}
