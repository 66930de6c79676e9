// The clock: which beat is showing, and when the next one comes.

export const SPEEDS = [0.5, 1, 2, 4, 16];

export class Timeline {
  beats = []; // { index, beat, ms, chapter, curtain }; `index` is the event's
  at = 0;
  cue = 0;
  speed = 1;
  playing = true;
  looping = true;
  #timer = null;
  #held = false; // whether it is paused only until `repeat`

  constructor(draw) {
    this.draw = draw;
  }

  get last() {
    return this.beats.length - 1;
  }

  get over() {
    return Boolean(this.beats[this.at]?.curtain);
  }

  /** Whether there is more to show. */
  get behind() {
    return this.at < this.last;
  }

  /** The first beat of each chapter. */
  get marks() {
    return this.beats.flatMap(({ chapter }, at) =>
      chapter && chapter !== this.beats[at - 1]?.chapter ? [{ at, chapter }] : [],
    );
  }

  /** Takes a live game's longer list, and goes on at once if it was waiting for one. */
  extend(beats) {
    this.beats = beats;
    if (this.at > this.last) this.seek(this.last);
    else if (this.playing && this.#timer === null && this.behind) this.seek(this.at + 1);
    else this.draw();
  }

  seek(at, playing = this.playing) {
    clearTimeout(this.#timer);
    if (!this.beats.length) return;
    this.at = Math.max(0, Math.min(at, this.last));
    [this.playing, this.#held] = [playing, false];
    this.cue += 1;
    const speed = this.over ? 1 : this.speed; // nobody reads the end card any faster
    this.#timer = playing
      ? setTimeout(() => this.#advance(), this.beats[this.at].ms / speed)
      : null;
    this.draw();
  }

  catchUp() {
    this.seek(this.last, true);
  }

  /** Starts the beat again, which ends whatever the stage was performing. */
  repeat() {
    this.seek(this.at, this.playing || this.#held);
  }

  /** Pauses for a performance of the stage's own. `repeat` plays on. */
  pause() {
    if (!this.playing) return;
    this.seek(this.at, false);
    this.#held = true;
  }

  toggle() {
    this.seek(this.over && !this.playing ? 0 : this.at, !this.playing);
  }

  step(by) {
    this.seek(this.at + by, false);
  }

  stepTurn(by) {
    const starts = [0, ...this.marks.map(({ at }) => at), this.last];
    const next = by > 0 ? starts.find((at) => at > this.at) : starts.findLast((at) => at < this.at);
    this.seek(next ?? this.at, false);
  }

  setSpeed(speed) {
    this.speed = speed ?? this.speed;
    this.repeat();
  }

  toggleLoop() {
    this.looping = !this.looping;
    this.draw();
  }

  stop() {
    clearTimeout(this.#timer);
    this.beats = [];
  }

  #advance() {
    this.#timer = null;
    if (this.behind) this.seek(this.at + 1);
    else if (this.over) this.seek(this.looping ? 0 : this.at, this.looping);
  }
}
