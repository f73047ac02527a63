package redis

import (
	"embed"

	goredis "github.com/redis/go-redis/v9"
)

//go:embed lua/*.lua
var sources embed.FS

// Each script's file names its arguments and describes its reply.
var (
	admitScript    = newScript("change", "admit")
	writeScript    = newScript("change", "write")
	readScript     = newScript("read")
	loadScript     = newScript("load")
	blobsScript    = newScript("blobs")
	peekScript     = newScript("peek")
	earlierScript  = newScript("earlier")
	listScript     = newScript("list")
	renewScript    = newScript("beat", "renew")
	cancelScript   = newScript("cancel")
	dueScript      = newScript("beat", "due")
	claimScript    = newScript("beat", "claim")
	sweepScript    = newScript("sweep")
	pingScript     = newScript("ping")
	formatScript   = newScript("format")
	announceScript = newScript("announce")
)

// script holds its two spellings as command arguments, boxed once.
type script struct{ source, hash any }

func newScript(files ...string) *script {
	var source []byte
	for _, name := range append([]string{"shared"}, files...) {
		text, err := sources.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, text...)
	}
	return &script{source: string(source), hash: goredis.NewScript(string(source)).Hash()}
}
