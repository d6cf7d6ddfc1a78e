// One video, with the rate that the browser itself counts.

export class View {
  #timer;

  constructor(figure) {
    this.video = figure.querySelector("video");
    this.fps = figure.querySelector(".fps");
  }

  show(receiver) {
    this.video.srcObject = new MediaStream([receiver.track]);
    this.#timer = setInterval(async () => {
      const reports = [...(await receiver.getStats()).values()];
      const rate = reports.find((report) => report.type === "inbound-rtp")?.framesPerSecond;
      if (this.video.srcObject) this.fps.textContent = `${Math.round(rate ?? 0)} fps`;
    }, 1000);
  }

  clear() {
    clearInterval(this.#timer);
    this.video.srcObject = null;
    this.fps.textContent = "";
  }
}
