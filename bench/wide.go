package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/aura-gateway/aura/bench/load"
	"github.com/aura-gateway/aura/bench/mock"
	"github.com/aura-gateway/aura/bench/rig"
)

var (
	a2aBindings = []load.Binding{load.JSONRPC, load.REST, load.Legacy, load.GRPC}
	allBindings = append(slices.Clip(a2aBindings), load.Chat)
)

// onBothStores gives a row for each store, named for it.
func onBothStores(r row) []row {
	onRedis := r
	onRedis.ours, onRedis.other = r.ours.withRedis(), r.other.withRedis()
	r.name, onRedis.name = r.name+", memory", r.name+", Redis"
	return []row{r, onRedis}
}

// onEachStore adds the file store.
func onEachStore(r row) []row {
	onFile := r
	onFile.name, onFile.ours.FileStore, onFile.other.FileStore = r.name+", file", true, true
	return append(onBothStores(r), onFile)
}

// wideRows times the gateway alone, on inputs that it was not tuned to.
func wideRows() []row { return slices.Concat(operationRows(), growthRows(), featureRows()) }

func operationRows() (rows []row) {
	withList := []load.Binding{load.JSONRPC, load.REST, load.GRPC}
	for _, operation := range []struct {
		name     string
		trial    trial
		bindings []load.Binding
	}{
		{"Send and wait", demo(send(words(1))), allBindings},
		{"Stream 200 words", demo(stream(words(200))), allBindings},
		{"Get a 200-word task", demo(get(words(200))), a2aBindings},
		{"List 50 of 1,000 tasks", demo(list(1000)), withList},
		{"Start and cancel", answeredBy(rig.Stalled, startAndCancel(false)), a2aBindings},
		{"Start, subscribe and cancel", answeredBy(rig.Stalled, startAndCancel(true)), a2aBindings},
	} {
		for _, binding := range operation.bindings {
			rows = append(rows, onEachStore(row{name: operation.name + ", " + string(binding), meter: cpu, ours: operation.trial.through(binding)})...)
		}
	}
	return rows
}

// input is something that can be made at any size.
type input struct {
	name  string
	size  int
	trial func(size int) trial
}

// rows compares the input with a tenth of it.
func (in input) rows(binding load.Binding) []row {
	name := func(size int) string { return fmt.Sprintf(in.name, size) + ", " + string(binding) }
	large, small := in.size, in.size/10
	return onEachStore(row{name(large), cpu, in.trial(large).through(binding), name(small), in.trial(small).through(binding), linear})
}

func growthRows() (rows []row) {
	for _, text := range []input{
		{"%d non-ASCII words", 2000, func(n int) trial {
			return model(stream(repeated(n, "größer", "集群正常", "здоров", "🚀✨", "سليم")))
		}},
		{"%d escape-heavy words", 2000, func(n int) trial {
			return model(stream(repeated(n, `"quoted"`, `C:\dir\file`, "a\tb\r\nc", "<b>&amp;</b>", "\x01\x1f\u2028")))
		}},
		{"A prompt of %d KiB", 1024, func(n int) trial { return model(send(oneWord(n << 10))).over(4) }},
		{"An answer of %d words", 20_000, func(n int) trial { return model(stream(words(n))) }},
	} {
		for _, binding := range allBindings {
			rows = append(rows, text.rows(binding)...)
		}
	}
	for _, count := range []input{
		{"Turn %d of a conversation", 500, func(n int) trial { return model(nthTurn(n)) }},
		{"%d subscribers to one task", 1000, func(n int) trial {
			return modelThat(mock.Behaviour{Pace: 2 * time.Millisecond}, subscribers(n)).over(1)
		}},
		{"%d agents", 200, func(n int) trial { return trial{Setup: rig.Setup{Agents: n}, work: send(words(1))} }},
		{"%d tools", 200, toolTurn},
		{"%d tenants", 10_000, tenants},
	} {
		rows = append(rows, count.rows(load.JSONRPC)...)
	}
	return rows
}
