package task

import (
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
)

func TestVerdict(t *testing.T) {
	for text, want := range map[string]string{
		"approve": Approve, " Approved.\r\n": Approve, "YES!!": Approve, "yes 。": Approve,
		"deny": Deny, "No.": Deny, "Rejected…": Deny, "denied": Deny, "reject": Deny,
		"": "", "...": "", "yes, but not that one": "", "not approved": "", "!approve": "", "yes\nno": "", "nope": "",
	} {
		if got := Verdict(a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
	if got := Verdict(a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("yes"), a2a.NewDataPart(1))); got != "" {
		t.Errorf("a message with data is %q, want no verdict", got)
	}
}

func TestAMessageCanSayThatItsTextDecidesNothing(t *testing.T) {
	for decides, want := range map[bool]string{true: Approve, false: ""} {
		message := a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart("yes"))
		message.Metadata = map[string]any{"aura_text_decides": decides}
		if got := Verdict(message); got != want {
			t.Errorf("with aura_text_decides %t, yes is %q, want %q", decides, got, want)
		}
	}
}
