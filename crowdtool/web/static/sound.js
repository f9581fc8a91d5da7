// The alarm's tone. A browser plays none until someone has touched the page, and the button says so.
import {icon, show} from "./page.js";

const RING_HZ = [880, 660, 880, 660], CHIME_HZ = [587], EVERY_MS = 2500;

export class Sound {
  constructor(button) {
    Object.assign(this, {button, audio: new AudioContext(), muted: false, rung_ms: -Infinity});
    this.audio.onstatechange = () => this.label();
    button.onclick = () => {
      this.muted = this.on;
      this.label();
    };
    // On the page, so that it comes after the button has seen the sound as it was.
    addEventListener("click", () => this.audio.resume());
    this.label();
  }

  get on() {
    return this.audio.state == "running" && !this.muted;
  }

  label() {
    this.button.dataset.state = this.on ? "ok" : "warning";
    show(this.button, icon(this.on ? "sound" : "muted"), this.on ? "Sound is on" : "Turn sound on");
  }

  play(tones_hz) {
    if (!this.on) return;
    tones_hz.forEach((frequency, n) => {
      const at_s = this.audio.currentTime + 0.22 * n, tone = new OscillatorNode(this.audio, {type: "triangle", frequency});
      const volume = new GainNode(this.audio, {gain: 0});
      volume.gain.setTargetAtTime(0.5, at_s, 0.01).setTargetAtTime(0, at_s + 0.16, 0.015);
      tone.connect(volume).connect(this.audio.destination);
      tone.start(at_s);
      tone.stop(at_s + 0.3);
    });
  }

  chime() {
    this.play(CHIME_HZ);
  }

  /** To be called again and again while an alarm waits. */
  ring() {
    if (performance.now() - this.rung_ms < EVERY_MS) return;
    this.rung_ms = performance.now();
    this.play(RING_HZ);
  }
}
