package main

// durableRows compare the two stores that sync each write before they acknowledge it. Their files are in the
// temporary folder, which must be on a real disk.
func durableRows() []row {
	const label = "our Redis, appendfsync always"
	onFile, onRedis := demo(send(words(1))), demo(send(words(1))).withRedis()
	onFile.FileStore, onRedis.RedisSyncs = true, true
	return []row{
		{"File store: time between sends, 32 callers", wallTime, onFile, label, onRedis, betterBy(1)},
		{"File store: time of a send, one caller", wallTime, onFile.over(1), label, onRedis.over(1), goal{}},
	}
}
