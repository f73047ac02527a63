package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/rig"
	"github.com/aura-gateway/aura/internal/testkit/investigation"
)

// Windows, in tokens. The largest holds all of a 30-round investigation.
const (
	smallWindow  = 16_000
	commonWindow = 128_000
	largeWindow  = 1_000_000
)

// newCase is a send that starts an investigation which this server has not seen.
func (s *session) newCase(rounds, logBytes int) load.Call {
	c := investigation.Case{Number: int(s.cases.Add(1)), Rounds: rounds, LogBytes: logBytes}
	return load.Call{Op: load.Send, Prompt: load.NewPrompt(c.Question()), Answer: c.Answer()}
}

// investigating is a trial of an agent with the investigation's tools.
func investigating(window int, work workload) trial {
	return trial{Setup: rig.Setup{Agent: rig.Investigator, LogTools: true, Window: window}, work: work}
}

// investigate is one task of that many rounds.
func investigate(rounds int) workload { return investigateLogs(rounds, investigation.LogBytes) }

func investigateLogs(rounds, logBytes int) workload {
	return func(s *session) (job, error) {
		return job{work: func(_ int, client load.Client) error {
			_, err := load.Ask(client, s.newCase(rounds, logBytes))
			return err
		}}, nil
	}
}

// converse is one conversation of that many turns, each a question and 200 words with no tools.
// Every length is measured over the same number of turns, which is enough to need no warm-up.
func converse(turns int) workload {
	const turnsInAll = 1000
	return func(s *session) (job, error) {
		return job{limit: turnsInAll / turns, work: func(_ int, client load.Client) error {
			id := "conversation-" + strconv.FormatInt(s.cases.Add(1), 10)
			for turn := range turns {
				call := s.newCase(0, 0)
				call.Context = id
				if _, err := load.Ask(client, call); err != nil {
					return fmt.Errorf("turn %d: %w", turn+1, err)
				}
			}
			return nil
		}}, nil
	}
}

// workRows measures long tasks and outages: what they cost, and how that grows.
func workRows() []row {
	return slices.Concat(einoRows(), lengthRows(), readRows(), billRows(), outageRows(), sizingRows())
}

func einoRows() (rows []row) {
	for _, rounds := range []int{10, 30} {
		t := investigating(largeWindow, investigate(rounds)).over(8)
		t.WholeTranscript = true
		name, meter := fmt.Sprintf("Investigation of %d rounds", rounds), cpu.shortenedBy(2)
		rows = append(rows,
			row{name + ", memory", meter, t, "Eino", t.on(rig.Eino), betterBy(8)},
			row{name + ", Redis", meter, t.withRedis(), "Eino", t.on(rig.Eino), betterBy(6)})
	}
	return rows
}

func lengthRows() (rows []row) {
	rounds := func(count int) trial { return investigating(commonWindow, investigate(count)).over(4) }
	turns := func(count int) trial {
		return trial{Setup: rig.Setup{Agent: rig.Investigator, Window: smallWindow}, work: converse(count)}.over(1)
	}
	for _, growth := range []struct {
		long, short string
		ours, other trial
	}{
		{"100 rounds", "10 rounds", rounds(100), rounds(10)},
		{"1,000 turns", "100 turns", turns(1000), turns(100)},
	} {
		name, ours, other := "Growth to "+growth.long+": ", growth.ours, growth.other
		rows = append(rows, onBothStores(row{name + "CPU", cpu.shortenedBy(4), ours, growth.short, other, linear})...)
		rows = append(rows,
			row{name + "peak memory", peakMemory, ours.over(4), growth.short, other.over(4), linear},
			row{name + "Redis bytes", redisBytes.shortenedBy(8), ours.withRedis(), growth.short, other.withRedis(), linear})
	}
	return rows
}

// readRows reads tasks that differ only in the size of their three tool results.
func readRows() []row {
	read := func(name string, reading func(sends) workload) []row {
		resultsOf := func(size int) trial {
			return investigating(commonWindow, reading(func(s *session) load.Call { return s.newCase(3, size) }))
		}
		return onBothStores(row{name + " with 100 KB results", cpu.shortenedBy(4), resultsOf(100_000), "one-line results", resultsOf(1), flat})
	}
	return append(read("Get a task", getSent), read("List 50 tasks", func(next sends) workload { return listSent(load.PageSize, next) })...)
}

func billRows() []row {
	bill := func(name string, rounds, window int, g goal) row {
		cached := investigating(window, investigate(rounds)).over(1)
		cached.Agent = rig.Claude
		uncached := cached
		uncached.NoCaching = true
		return row{name, billedInput, cached, "uncached", uncached, g}
	}
	return []row{
		bill("Billed input for 30 rounds", 30, largeWindow, betterBy(5)),
		bill("Billed input for 100 rounds in 128,000 tokens", 100, commonWindow, betterBy(4)),
	}
}

// outageRows rely on the warm-up for the gateway to learn of the outage.
func outageRows() []row {
	up := model(send(words(1)))
	down := up
	up.Fallback, down.Fallback = rig.FirstUp, rig.FirstDown
	return []row{
		{"A turn with the first model down: CPU", cpu.shortenedBy(2), down, "with it up", up, within(1.1)},
		{"A turn with the first model down: wait", wallTime.shortenedBy(2), down.over(1), "with it up", up.over(1), within(1.1)},
	}
}

// sizingRows give what an investigation holds while it runs, and what each store keeps of it.
func sizingRows() []row {
	const name = "Sizing, 30 rounds: "
	inMemory := investigating(largeWindow, investigate(30)).over(4)
	onFile := inMemory
	onFile.FileStore = true
	return []row{
		{name: name + "peak memory of each of 200 at once", meter: peakMemory, ours: inMemory.withRedis().over(200)},
		{name: name + "kept in the memory store", meter: storeBytes, ours: inMemory},
		{name: name + "kept in Redis", meter: redisBytes, ours: inMemory.withRedis()},
		{name: name + "kept in the file", meter: fileBytes, ours: onFile},
		{name: name + "kept in the file store's memory", meter: storeBytes, ours: onFile},
	}
}
