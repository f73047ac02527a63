package console_test

import (
	"testing"

	"github.com/aura-gateway/aura/internal/testkit"
)

// pasteScreenshot pastes a small PNG into the message.
func (b *tab) pasteScreenshot() {
	b.t.Helper()
	evaluate[bool](b, `new Promise(made => Object.assign(document.createElement("canvas"), {width: 8, height: 8}).toBlob(made)).then(png => {
		const transfer = new DataTransfer();
		transfer.items.add(new File([png], "image.png", {type: "image/png"}));
		return document.getElementById("prompt").dispatchEvent(Object.defineProperty(new ClipboardEvent("paste"), "clipboardData", {value: transfer}));
	})`)
}

// chooseFile does what the browser's file dialog would.
func (b *tab) chooseFile(name, content string) {
	b.t.Helper()
	b.until(`((input, transfer) => {
		transfer.items.add(new File([%s], %s));
		input.files = transfer.files;
		return input.dispatchEvent(new Event("change"));
	})(document.getElementById("files"), new DataTransfer())`, content, name)
}

func TestFilesAndDataAnswers(t *testing.T) {
	t.Parallel()
	g, b := startConsole(t)
	b.seeCount("#send:enabled", 1)
	b.chooseFile("empty.log", "")
	b.see("#composer-problem", "empty.log is empty")
	b.chooseFile("wrong.log", "no")
	b.click("#attached button", "")
	b.chooseFile("app.log", "out of memory")
	b.seeExactly("#attached bdi", "app.log")
	b.pasteScreenshot()
	b.seeExactly("#attached bdi", "app.log", "image.png")
	b.reload()

	// A refusal loses nothing.
	b.choose("#agent", oddAgent)
	b.say("what happened?")
	b.see(".turn .notice", "input_modes")
	b.click(".edit", "")
	b.seeValue("#prompt", "what happened?")
	b.choose("#agent", "helper")
	b.click("#send", "")
	b.seeStates("Completed")
	b.seeExactly(".prompt .file :first-child", "app.log", "image.png")
	b.seeCount("#attached li", 0)
	testkit.Contains(t, string(g.model.Await(t, 1).Body), "out of memory", "data:image/png;base64,")

	b.click("#new-conversation", "")
	b.choose("#agent", "counter")
	b.say(`{"pods": 3}`)
	b.seeExactly(".answer :is(dt, dd)", "pods", "3")
	b.click(".answer summary", "JSON")
	b.see(".answer pre", `"pods": 3`)
}

func TestADroppedFileIsAttached(t *testing.T) {
	t.Parallel()
	g, b := startConsole(t)
	b.seeCount("#send:enabled", 1)
	for _, target := range []string{"transcript", "task-list"} {
		// A browser allows the drop, and stays on the page, only if both events are canceled.
		const drop = `((target, dataTransfer) => {
			dataTransfer.items.add(new File(["dropped on " + target.id], target.id + ".log"));
			return ["dragover", "drop"].every(type => !target.dispatchEvent(new DragEvent(type, {dataTransfer, bubbles: true, cancelable: true})));
		})(document.getElementById(%s), new DataTransfer())`
		if !evaluate[bool](b, drop, target) {
			t.Errorf("#%s left the drop to the browser", target)
		}
		b.see("#attached bdi", target+".log")
	}
	b.say("read these")
	b.seeStates("Completed")
	testkit.Contains(t, string(g.model.Await(t, 1).Body), "dropped on transcript", "dropped on task-list")
}
