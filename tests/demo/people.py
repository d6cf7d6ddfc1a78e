"""Someone at the call page, driven through what they see."""

import re

from playwright.sync_api import expect

PATIENCE_MS = 60_000

# The loudest sample of an element's sound in 1.3 s. The fake microphone beeps every second.
# It is null while the page connects again, as it may on a busy machine: that proves no silence.
LOUDNESS = """async (player) => {
  const stream = player.srcObject;
  if (!stream) return new Promise((resolve) => setTimeout(resolve, 2000, null));
  const audio = new AudioContext();
  const ear = new AnalyserNode(audio, { fftSize: 32768 });
  audio.createMediaStreamSource(stream).connect(ear);
  const samples = new Float32Array(ear.fftSize);
  let peak = 0;
  while (audio.currentTime < 1.3) {
    await new Promise((resolve) => setTimeout(resolve, 200));
    ear.getFloatTimeDomainData(samples);
    peak = Math.max(peak, ...samples);
  }
  await audio.close();
  return player.srcObject === stream ? peak : null;
}"""


def fps_between(low, high):
    return re.compile(f"^({'|'.join(map(str, range(low, high + 1)))}) fps$")


class Person:
    def __init__(self, context, url, script=""):
        self.page = page = context.new_page()
        self.problems = []
        origin = re.match(r"https?://[^/]+", url)[0]
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: self.problems.append(error.stack))
        page.on("request", lambda sent: origin in sent.url or self.problems.append(sent.url))
        page.add_init_script(script)
        page.goto(url)
        self.tiles = page.get_by_role("figure")
        self.alert = page.get_by_role("alert")

    def prepare(self, source=None):
        expect(self.page.locator("#preview-note")).to_be_hidden()
        self.page.get_by_label("Size").select_option("180p")
        if source:
            self.page.locator("#source").select_option(source)
        return self

    def join(self, name=""):
        self.page.get_by_label("Your name").fill(name)
        self.page.keyboard.press("Enter")
        return self

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()

    def tile(self, name):
        return self.tiles.filter(has_text=name)

    def shown_fps(self, name, variant="smooth"):
        return self.tile(name).locator(f".{variant} b")

    def sees(self, name):
        expect(self.shown_fps(name)).to_have_text(fps_between(1, 60))

    def comes_to_hear(self, name, sound=True):
        player = self.tile(name).locator("audio")
        expect(player).to_have_js_property("readyState", 4)
        assert player.evaluate("player => !player.muted && !player.paused")
        peaks = (player.evaluate(LOUDNESS) for _ in range(15))
        assert any(peak is not None and (peak > 0.01) == sound for peak in peaks)

    def fits(self, width):
        """Whether, in a window of this width, nothing sticks out of the page or of its card."""
        self.page.set_viewport_size({"width": width, "height": 640})
        return self.page.locator("html, .card").evaluate_all(
            "boxes => boxes.every((box) => box.scrollWidth <= box.clientWidth)"
        )

    def invitation(self):
        self.press("Invite")
        link = self.page.get_by_label("Anyone with this link").input_value()
        self.page.keyboard.press("Escape")
        return link
