package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

const ownKey = "the-servers-own-key"

func logAt(path string, stderr *bytes.Buffer) *Log {
	return New(Options{Path: path, Stderr: stderr, Secrets: func(string) []string { return []string{ownKey} }, Logger: slog.New(slog.DiscardHandler)})
}

func mustWrite(t *testing.T, log *Log, call string) {
	t.Helper()
	if err := log.Write(Line{Event: ToolStart, Call: call}); err != nil {
		t.Error(err)
	}
}

// callsIn gives "torn" for a line that is not JSON.
func callsIn(t *testing.T, path string) (calls []string) {
	for text := range bytes.Lines(testkit.Must(os.ReadFile(path))(t)) {
		line := Line{Call: "torn"}
		_ = json.Unmarshal(text, &line)
		calls = append(calls, line.Call)
	}
	return calls
}

func wantCalls(t *testing.T, path string, want ...string) {
	t.Helper()
	if got := callsIn(t, path); !slices.Equal(got, want) {
		t.Errorf("%s has %q, want %q", filepath.Base(path), got, want)
	}
}

func TestRotationNeedsNoSignal(t *testing.T) {
	path := filepath.Join(t.TempDir(), "audit.log")
	log := logAt(path, nil)
	mustWrite(t, log, "a")
	testkit.Must(0, os.Rename(path, path+".1"))(t)
	mustWrite(t, log, "b")
	wantCalls(t, path+".1", "a")
	wantCalls(t, path, "b")
	testkit.Must(0, os.Truncate(path, 0))(t)
	mustWrite(t, log, "c")
	wantCalls(t, path, "c")
	if mode := testkit.Must(os.Stat(path))(t).Mode(); mode != 0o600 {
		t.Errorf("the mode is %v", mode)
	}
}

func TestNoLineIsLostWhileTheFileIsRenamed(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "audit.log")
	log := logAt(path, nil)
	var writers sync.WaitGroup
	var want, got []string
	for i := range 100 {
		call := fmt.Sprint(i, strings.Repeat("x", 5000))
		want = append(want, call)
		writers.Go(func() {
			mustWrite(t, log, call)
			if i%10 == 0 {
				_ = os.Rename(path, fmt.Sprint(path, i)) // another rename may have come first
			}
		})
	}
	writers.Wait()
	for _, file := range testkit.Must(os.ReadDir(folder))(t) {
		got = append(got, callsIn(t, filepath.Join(folder, file.Name()))...)
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %d lines: %.4q", len(got), got)
	}
}

func TestAFailureIsReportedUntilAWriteSucceeds(t *testing.T) {
	for name, spoil := range map[string]func(path string) error{
		"a folder in its place": func(path string) error { return os.Mkdir(path, 0o700) },
		"a pipe with no reader": func(path string) error { return syscall.Mkfifo(path, 0o600) },
	} {
		path := filepath.Join(t.TempDir(), "audit.log")
		log := logAt(path, nil)
		testkit.Must(0, spoil(path))(t)
		if opened, written := log.Open(), log.Write(Line{}); opened == nil || written == nil || !log.Failing() {
			t.Errorf("%s: Open gave %v, and Write %v", name, opened, written)
		}
		testkit.Must(0, os.Remove(path))(t)
		mustWrite(t, log, "a")
		if log.Failing() {
			t.Errorf("%s: it is still failing", name)
		}
	}
}

type fillingDisk struct {
	bytes.Buffer
	room int
}

func (d *fillingDisk) Write(data []byte) (int, error) {
	written, _ := d.Buffer.Write(data[:min(len(data), d.room)])
	d.room -= written
	if written < len(data) {
		return written, syscall.ENOSPC
	}
	return written, nil
}

func TestALineThatWasCutShortSpoilsNoOther(t *testing.T) {
	disk, path := &fillingDisk{room: 10}, filepath.Join(t.TempDir(), "audit.log")
	log := logAt(Stream, nil)
	log.out.stream = disk
	for range 2 {
		if log.Write(Line{Call: "lost"}) == nil {
			t.Error("a full disk gave no error")
		}
	}
	disk.room = 1000
	mustWrite(t, log, "a")

	testkit.WriteFile(t, path, disk.String()+`{"cut by a cra`)
	restarted := logAt(path, nil)
	testkit.Must(0, restarted.Open())(t)
	mustWrite(t, restarted, "b")
	wantCalls(t, path, "torn", "a", "torn", "b")
}

func TestArgumentsKeepEverythingButCredentials(t *testing.T) {
	for arguments, want := range map[string]string{
		"{\"z\": 12345678901234567890,\n \"a\": \"<b>\\n\", \"z\": [null]}":       `{"z":12345678901234567890,"a":"<b>\n","z":[null]}`,
		`{"cmd": "curl -H 'X-Key: the-servers-own-key'"}`:                         `{"cmd":"curl -H 'X-Key: [redacted]'"}`,
		`{"a\"": ["\u0066orwarded\/token\\"], "forwarded/token": 1}`:              `{"a\"":["[redacted]\\"],"[redacted]":1}`,
		`{"db_password" : "p", "apiKey": "k", "secret": "tls", "pageToken": "2"}`: `{"db_password":"[redacted]","apiKey":"[redacted]","secret":"tls","pageToken":"2"}`,
		`{"sh": "echo ://a:b;reboot;@"}`:                                          `{"sh":"echo ://a:b;reboot;@"}`,
		`["password", "kept"]`:                                                    `["password","kept"]`,
		`{"url": "postgres://ann:pw@db:5432/x"}`:                                  `{"url":"postgres://ann:[redacted]@db:5432/x"}`,
		`{"t": "as eyJhbGci.eyJzdWIi.c2ln-_ please"}`:                             `{"t":"as [redacted] please"}`,
		`{"cut": "the-servers-own-key`:                                            `"{\"cut\": \"[redacted]"`,
		"{\"a\": \"\xff\"}":                                                       "{\"a\":\"\ufffd\"}",
	} {
		var out bytes.Buffer
		testkit.Must(0, logAt(Stream, &out).Write(Line{Arguments: []byte(arguments), Secrets: []string{"forwarded/token"}}))(t)
		if !strings.HasSuffix(out.String(), `"arguments":`+want+"}\n") || strings.Count(out.String(), "\n") != 1 {
			t.Errorf("got %s, want %s", &out, want)
		}
	}
}

func TestSecretsInTheEnvironment(t *testing.T) {
	got := SecretsIn([]string{"OPENAI_API_KEY=sk-0123456789\n", "GITHUB_TOKEN=ghp_01234567", "DB_PASSWORD=short", "MONKEY=not-a-secret", "TOKEN_FILE=/var/run/token"})
	if want := []string{"sk-0123456789", "ghp_01234567"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestSecretsInHeaders(t *testing.T) {
	for header, want := range map[string][]string{
		"Authorization: Bearer 01234567":  {"01234567"},
		"Cookie: a=b; session=01234567":   {"session=01234567", "01234567"},
		"X-Scope-Orgid: payments-prod":    nil,
		"X-Pat: 0123456789abcdef01234567": {"0123456789abcdef01234567"},
	} {
		name, value, _ := strings.Cut(header, ": ")
		if got := SecretsInHeader(name, value); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", header, got, want)
		}
	}
}

func TestAForwardedHeaderIsACredentialOnlyByItsName(t *testing.T) {
	const id = "0b0e7c1e-5a3d-4f0e-9a53-6f1c2d3e4f50"
	testkit.Same(t, SecretsInForwarded([]string{id}, "X-Org-Id"), nil)
	testkit.Same(t, SecretsInForwarded([]string{"Bearer " + id}, "Authorization", "X-Grafana"), []string{id})
	testkit.Same(t, SecretsInForwarded([]string{"a=payments; s=" + id}, "Cookie"), []string{"s=" + id, id})
	testkit.Same(t, Holds([]byte(`{"a":["rm \u0070ayments"]}`), []string{"payments"}), true)
	testkit.Same(t, Holds([]byte(`{"a":"orders"}`), []string{"payments"}), false)
}

func TestACallThatEndsAsItsTurnDoesHasOneEnd(t *testing.T) {
	for range 200 {
		var out bytes.Buffer
		trail := logAt(Stream, &out).Trail()
		var both sync.WaitGroup
		both.Go(func() {
			if trail.Write(Line{Event: ToolStart, Call: "a"}) == nil {
				_ = trail.Write(Line{Event: ToolEnd, Call: "a", Outcome: Succeeded}) // it fails if Close came first
			}
		})
		both.Go(func() { trail.Close(nil, []Line{{Event: ToolEnd, Call: "a", Outcome: NotRun}}) })
		both.Wait()
		text := out.String()
		if strings.Count(text, string(ToolEnd)) != 1 || strings.Contains(text, string(ToolStart)) == strings.Contains(text, NotRun) {
			t.Fatalf("got %s", text)
		}
	}
}
