package main

import (
	"fmt"
	"math"
	"slices"
)

var comparisonHeader = []string{"Workload", "Ours", "Compared with", "Its figure", "Ratio", "Goal", "Verdict"}

// row measures ours, and what it is compared with, in the same way. Less is always better.
type row struct {
	name  string
	meter meter
	ours  trial
	// label names the other trial, and is empty when there is none.
	label string
	other trial
	goal  goal
}

// goal judges a pair of figures. The zero value sets none.
type goal struct {
	text string
	met  func(ours, other float64) bool
}

func betterBy(times float64) goal {
	return goal{fmt.Sprintf("%g× better", times), func(ours, other float64) bool { return ours*times <= other }}
}

func within(times float64) goal {
	return goal{fmt.Sprintf("within %g×", times), func(ours, other float64) bool { return ours <= other*times }}
}

// atMost rounds as counts are printed, so that a heartbeat among thousands of tasks is not a miss.
func atMost(limit float64) goal {
	return goal{fmt.Sprintf("at most %g", limit), func(ours, _ float64) bool { return math.Round(ours*10)/10 <= limit }}
}

var (
	flat = within(1.25)
	// linear is for ten times the input.
	linear = within(12)
)

func compare(rows []row) []entry {
	entries := make([]entry, len(rows))
	for i, r := range rows {
		entries[i] = entry{r.name, r.cells}
	}
	return entries
}

func (r row) cells(b *bench) ([]string, error) {
	ours, other, err := r.medians(b)
	switch {
	case err != nil:
		return nil, err
	case r.label == "":
		return []string{r.meter.format(ours), "", "", "", r.goal.text, r.goal.verdict(ours, 0)}, nil
	case b.oursOnly:
		return []string{r.meter.format(ours), "", "", "", r.goal.text, ""}, nil
	}
	ratio := fmt.Sprintf("%.2f× the cost", ours/other)
	if ours < other {
		ratio = fmt.Sprintf("%.2f× better", other/ours)
	}
	return []string{r.meter.format(ours), r.label, r.meter.format(other), ratio, r.goal.text, r.goal.verdict(ours, other)}, nil
}

// medians measures the two sides in turn, so that a slow spell of the machine falls on both.
func (r row) medians(b *bench) (ours, other float64, err error) {
	oursByRound, otherByRound := make([]float64, b.rounds), make([]float64, b.rounds)
	for round := range b.rounds {
		oursByRound[round], err = r.measure(b, r.ours, b.profileName(r.name))
		if err != nil {
			return 0, 0, err
		}
		if r.label == "" || b.oursOnly {
			continue
		}
		otherByRound[round], err = r.measure(b, r.other, "")
		if err != nil {
			return 0, 0, fmt.Errorf("%s: %w", r.label, err)
		}
	}
	return median(oursByRound), median(otherByRound), nil
}

func median(figures []float64) float64 {
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

func (r row) measure(b *bench, t trial, profileAs string) (figure float64, err error) {
	err = b.try(t, profileAs, func(s *session) (err error) {
		figure, err = r.meter.read(s, t.work)
		return err
	})
	return figure, err
}

func (g goal) verdict(ours, other float64) string {
	switch {
	case g.met == nil:
		return ""
	case g.met(ours, other):
		return "met"
	default:
		return "**missed**"
	}
}
