package llm

import (
	"slices"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/audit"
	"github.com/aura-gateway/aura/internal/content"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tools"
	"github.com/aura-gateway/aura/internal/transcript"
)

// progress is how far a task has got: the fold of its steps.
type progress struct {
	// texts are what the model said beside its calls.
	texts   []string
	replies int
	usage   content.Usage
	// modelStarts counts the starts of a model call whose outcome is not known.
	modelStarts int
	// round holds the last reply's calls until all of them have a result.
	round      []*call
	unanswered int
	callIDs    transcript.CallIDs
	// sessions has the last session that each source named.
	sessions map[string]string
	stopped  task.StopReason
	// stoppedBetweenRounds says that no result has told the model of the stop.
	stoppedBetweenRounds bool
	// repeats counts the results that have each digest.
	repeats map[string]int
	// repairing says that an answer has been sent back for failing its schema.
	repairing bool
}

// toolsOff reports whether the model's next reply is an answer, whatever it holds.
func (p *progress) toolsOff() bool { return p.stopped != "" || p.repairing }

// call is one tool call of the open round.
type call struct {
	index int
	made  content.Call
	task.Target
	// session is as tools.Invocation describes it.
	session string
	// link is its task at a peer, and beside says that an earlier call of the round is for the same tool.
	link      *task.PeerTask
	beside    bool
	starts    int
	asked     bool
	approved  bool
	denied    bool
	decidedBy *audit.Person
	// referral is the id of its approval, while approvers have yet to decide.
	referral string
	// waits says that its approval has been asked for and not decided, and askedAt is since when.
	waits   bool
	askedAt time.Time
	// audited says that this run has written the call's start to the audit log.
	audited bool
	result  *task.ToolResult
	// shownParts is how many parts its artifact has.
	shownParts int
}

// noteAsked keeps the time of the first question, since an answer that settles nothing brings it again.
func (c *call) noteAsked(step *task.Step) {
	if !c.waits {
		c.askedAt = time.UnixMilli(step.At)
	}
	c.asked, c.waits = true, true
}

func (p *progress) apply(step *task.Step) {
	p.usage.Add(task.Spent(*step))
	switch {
	case step.Start != nil:
		p.modelStarts = step.Start.Repeats + 1
	case step.Usage != nil:
		if step.Usage.Failure != "" {
			p.modelStarts = 0
		}
	case step.Compaction != nil, step.Handover:
		p.modelStarts = 0
	case step.Repair != nil:
		p.modelStarts, p.repairing = 0, strings.HasPrefix(step.Repair.Request, repairRequest)
	case step.Reply != nil:
		p.openRound(step.Reply)
	case step.Result != nil:
		p.closeCall(step.Result)
	case step.Peer != nil && len(p.round) > 0:
		p.round[step.Call].link = step.Peer
	case step.Decision != nil:
		// The caller's approval holds only for the message that brought it, and anybody else's for the call.
		c := p.round[step.Decision.Call]
		c.decidedBy, c.denied, c.referral = step.Decision.By, !step.Decision.Approved, ""
		c.waits = false
		c.approved = c.approved || step.Decision.Approved && step.Decision.Approval != ""
	case step.Referral != nil:
		c := p.round[step.Referral.Call]
		c.noteAsked(step)
		c.referral = step.Referral.ID
	case step.Stop != "":
		p.stopped, p.stoppedBetweenRounds = step.Stop, len(p.round) == 0
	}
	for _, index := range step.Run {
		p.round[index].starts++
	}
	for _, index := range step.Question {
		p.round[index].noteAsked(step)
	}
}

func (p *progress) openRound(reply *task.Reply) {
	p.modelStarts = 0
	p.replies++
	if reply.Message.Text != "" {
		p.texts = append(p.texts, reply.Message.Text)
	}
	p.unanswered = len(reply.Message.Calls)
	for i, made := range reply.Message.Calls {
		target := reply.Targets[i]
		beside := slices.ContainsFunc(p.round, func(earlier *call) bool { return earlier.ToolRef == target.ToolRef })
		p.round = append(p.round, &call{index: i, made: made, Target: target, session: p.sessions[target.Source], beside: beside})
	}
}

func (p *progress) closeCall(result *task.ToolResult) {
	c := p.round[result.Call]
	c.result = result
	if result.Digest != "" {
		if p.repeats == nil {
			p.repeats = map[string]int{}
		}
		p.repeats[result.Digest]++
	}
	if result.Session != "" {
		if p.sessions == nil {
			p.sessions = map[string]string{}
		}
		p.sessions[c.Source] = result.Session
		for _, other := range p.round {
			if other.Source == c.Source && result.Session != tools.NoSession && (other.session == "" || other.session == tools.NoSession) {
				other.session = result.Session
			}
		}
	}
	p.unanswered--
	if p.unanswered == 0 {
		p.round = nil
	}
}

// uniqueID takes an id that no other call of the task has.
func (p *progress) uniqueID(wanted string) string {
	if p.callIDs == nil {
		p.callIDs = transcript.CallIDs{}
	}
	return p.callIDs.Unique(wanted)
}

// open returns the round's calls that have no result.
func (p *progress) open() []*call {
	return slices.DeleteFunc(slices.Clone(p.round), func(c *call) bool { return c.result != nil })
}

func indexesOf(calls []*call) []int {
	indexes := make([]int, len(calls))
	for i, c := range calls {
		indexes[i] = c.index
	}
	return indexes
}

// begin stores the step that must precede an outside call.
func (r *run) begin(step task.Step) error {
	err := r.turn.Begin(step)
	if err == nil {
		r.apply(&step)
	}
	return err
}

// record stores a step without waiting.
func (r *run) record(step task.Step, blobs ...content.Blob) error {
	err := r.turn.Record(step, blobs...)
	if err == nil {
		r.apply(&step)
		r.transcript.Apply(&step, blobs...)
	}
	return err
}
