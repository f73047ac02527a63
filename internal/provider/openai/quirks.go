package openai

import (
	"errors"
	"maps"
	"regexp"
	"slices"

	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/provider"
	"github.com/aura-gateway/aura/internal/provider/apicall"
	"github.com/aura-gateway/aura/internal/provider/history"
	"github.com/aura-gateway/aura/internal/provider/jsonapi"
)

// quirks is a set of ways in which a server accepts less than OpenAI's format allows.
type quirks uint32

const (
	anchoredPatterns quirks = 1 << iota
	looseSchemas
	shortCallIDs
	answerAfterResults
	noSystemRole
	noCallsWithoutTools
	needsSignatures
	needsReasoning
	noReasoning
	noNullContent
	noCacheMarks
	noCacheKey
	noStreamOptions
	noInclude
	otherLimitName
	noTemperature
)

// templateQuirks are those of a chat template or a grammar, whose refusals a server may report as its own failure.
const templateQuirks = looseSchemas | shortCallIDs | answerAfterResults | noSystemRole

func (q quirks) has(quirk quirks) bool { return q&quirk != 0 }

// saysRefused is how servers and their validators turn down a field.
const saysRefused = `(?:unknown|unrecogni[sz]ed|unsupported|unexpected|extra|additional propert|deprecated|` +
	`not (?:support|permit|allow|accept|recogni[sz]e|a valid))`

// refusalOf matches a refusal near the name of a field.
func refusalOf(field string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)` + saysRefused + `.{0,120}\b(?:` + field + `)\b|\b(?:` + field + `)\b.{0,120}` + saysRefused)
}

// remedies gives the errors that show each quirk. The first that matches and is untried is tried next.
var remedies = []struct {
	quirk quirks
	says  *regexp.Regexp
	// field is what the remedy leaves out of the fixed fields, if anything.
	field string
	// change is for the log.
	change string
}{
	{shortCallIDs, regexp.MustCompile(`(?i)with a length of 9|tool call ids should be alphanumeric`), "", "call ids are nine letters and digits"},
	{answerAfterResults, regexp.MustCompile(`(?i)role 'user' after role 'tool'`), "", "an assistant message parts tool results from a prompt"},
	{noSystemRole, regexp.MustCompile(`(?i)system (role|messages?) (is |are )?not supported|only user and assistant roles|does not support 'system'|developer instruction is not enabled`),
		"", "the system prompt is part of the first message"},
	{looseSchemas, regexp.MustCompile(`(?i)parse grammar|schema conversion failed|generate parser for this template|invalid (json )?schema for (function|tool)|schema .{0,80}not supported`),
		"", "tool schemas have their patterns, formats and bounds only in words"},
	{noCallsWithoutTools, regexp.MustCompile(`(?i)toolConfig field must be defined|tool calling without .tools`), "", "a request with no tools has its calls in words"},
	{needsSignatures, regexp.MustCompile(`(?i)missing a .?thought.signature`), "", "the calls of other models are marked as unsigned"},
	{needsReasoning, regexp.MustCompile(`(?i)reasoning_content.{0,40}(must be passed|is missing)|missing .?reasoning_content`), "", "every assistant message has reasoning_content"},
	{noReasoning, regexp.MustCompile(`(?is)messages.{0,200}\breasoning(_content|_details)?\b.{0,80}` + saysRefused + `|` + saysRefused + `.{0,120}\breasoning_(content|details)\b`),
		"", "reasoning is not sent back"},
	{noCacheMarks, refusalOf("cache_control"), "", "cache_control is not sent"},
	{noCacheKey, refusalOf("prompt_cache_key"), "", "prompt_cache_key is not sent"},
	{noStreamOptions, regexp.MustCompile(`stream_options|include_usage`), "stream_options", "stream_options is not sent, so token counts may be estimates"},
	{noInclude, refusalOf(`encrypted.content|include`), "include", "encrypted reasoning is not asked for"},
	{otherLimitName, refusalOf(olderLimit + "|" + newerLimit), "", "the token limit goes by its other name"},
	{noTemperature, regexp.MustCompile(`(?i)temperature.{0,20}(not support|unsupported|deprecated)|unsupported (parameter|value): .?temperature`), "temperature", "temperature is not sent"},
	{noNullContent, regexp.MustCompile(`(?is)\bcontent\b.{0,100}(\bnull\b|\bnone\b|<nil>|u003cnil|is required|must be a string|valid string)`), "", "a message with only calls has empty text, not null"},
}

// dialect is how requests are written for a server with some quirks.
type dialect struct {
	quirks quirks
	// plain and withTools are the fixed start of a body, without its closing brace.
	plain, withTools []byte
}

func (a *api) newDialect(q quirks) (*dialect, error) {
	params := maps.Clone(a.params)
	for _, remedy := range remedies {
		if q.has(remedy.quirk) {
			delete(params, remedy.field)
		}
	}
	if q.has(otherLimitName) {
		params = params.Without(olderLimit, newerLimit)
		for from, to := range map[string]string{olderLimit: newerLimit, newerLimit: olderLimit} {
			if limit := a.params[from]; limit != nil {
				params[to] = limit
			}
		}
	}
	withTools, err := jsonapi.Fixed(params)
	if err != nil {
		return nil, err
	}
	// The API refuses these in a request that has no tools.
	plain, err := jsonapi.Fixed(params.Without("tool_choice", "parallel_tool_calls"))
	return &dialect{quirks: q, plain: plain, withTools: withTools}, err
}

// quirkShownBy returns an untried quirk that would explain an error, or 0.
func (a *api) quirkShownBy(err error, tried quirks) quirks {
	fault, _ := errors.AsType[*apicall.Fault](err)
	if fault == nil || fault.Kind != apicall.Rejected && fault.Kind != apicall.Unavailable {
		return 0
	}
	if fault.Kind == apicall.Unavailable {
		tried |= ^templateQuirks
	}
	for _, remedy := range remedies {
		if !tried.has(remedy.quirk) && a.mayChange(remedy.quirk, remedy.field) && remedy.says.MatchString(fault.Error()) {
			return remedy.quirk
		}
	}
	return 0
}

// mayChange reports whether a remedy would change something that the gateway chose to send.
func (a *api) mayChange(quirk quirks, field string) bool {
	own := func(field string) bool { return a.params[field] != nil && a.additional[field] == nil }
	switch quirk {
	case otherLimitName:
		return own(olderLimit) || own(newerLimit)
	case noCacheKey:
		return a.sendsCacheKey
	case noCacheMarks:
		return a.marksCache
	}
	return field == "" || own(field)
}

func (a *api) remember(learned quirks, attempt *apicall.Attempt) error {
	for learned != 0 {
		known := a.dialect.Load()
		next, err := a.newDialect(known.quirks | learned)
		if err != nil {
			return err
		}
		if !a.dialect.CompareAndSwap(known, next) {
			continue
		}
		for _, remedy := range remedies {
			if (learned &^ known.quirks).has(remedy.quirk) {
				attempt.Warn("the model's server refused a request and took it changed, so later ones are changed too", "change", remedy.change)
			}
		}
		break
	}
	return nil
}

// reshape returns the system prompt and the messages in an order of roles that the server takes.
func (q quirks) reshape(request *provider.Request) (system string, messages []content.Message) {
	system, messages = request.System, request.Messages
	if q.has(noCallsWithoutTools) {
		messages = history.Messages(request)
	}
	if q.has(noSystemRole) && system != "" {
		messages = slices.Clone(messages)
		system, messages[0].Text = "", system+"\n\n"+messages[0].Text
	}
	if q.has(answerAfterResults) {
		parted := make([]content.Message, 0, len(messages)+1)
		for i, message := range messages {
			if i > 0 && message.Role == content.User && messages[i-1].Role == content.ToolResults {
				parted = append(parted, content.Message{Role: content.Assistant, Text: "I have the results."})
			}
			parted = append(parted, message)
		}
		messages = parted
	}
	return system, messages
}

var shortCallID = regexp.MustCompile(`^[A-Za-z0-9]{9}$`)

func (q quirks) callID(id string) string {
	if q.has(shortCallIDs) && !shortCallID.MatchString(id) {
		return apicall.Digest(id)
	}
	return id
}
