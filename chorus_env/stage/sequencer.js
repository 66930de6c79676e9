// The sequencer: it draws the piece, and performs bars of it with the playhead and the sound.
import { h, icon, patch } from "viewer/dom.js";
import { STEPS, fold, stepSeconds } from "./piece.js";
import { SOUND_ICONS, roll, showBar } from "./roll.js";
import { LEAD_SECONDS, mute, muted, play, wake } from "./sound.js";
import { strip, talk } from "./strip.js";

const FASTEST_AUDIBLE = 2;
const [PLAY, STOP] = ["M8 5v14l11-7z", "M7 7h10v10H7z"];
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** The bars, from and up to, that a beat plays: each new one, and at the end all of them. */
export function barsOf(event, beat) {
  if (beat > 0 || !event.turn) return null;
  if (event.kind === "turn") return [event.turn - 1, event.turn];
  return event.kind === "end" ? [0, event.turn] : null;
}

/** Moves the playhead and lights the notes under it. Returns the function that stops it. */
function sweep(element, [from, to], secondsAStep) {
  const start = performance.now() / 1000 + LEAD_SECONDS;
  const playhead = element.querySelector(".playhead");
  const light = (column) => {
    for (const note of element.querySelectorAll(".sounding")) note.classList.remove("sounding");
    for (const note of element.querySelectorAll(`.note[data-column="${column}"]`))
      note.classList.add("sounding");
  };
  let frame;
  let lit;
  const tick = () => {
    const column = Math.min(
      from * STEPS + Math.max(performance.now() / 1000 - start, 0) / secondsAStep,
      to * STEPS,
    );
    playhead.style.cssText = `display: block; --at: ${(stillness.matches ? Math.floor(column) : column) / STEPS}`;
    if (lit !== Math.floor(column) && column < to * STEPS) {
      light((lit = Math.floor(column)));
      showBar(element, Math.floor(column / STEPS));
    }
    frame = requestAnimationFrame(tick);
  };
  tick();
  return () => {
    cancelAnimationFrame(frame);
    playhead.style.cssText = "";
    light(-1);
  };
}

export function mount(element, { pause, repeat, whenHidden }) {
  let moment;
  let piece;
  let audible = false;
  let listening = false;
  let running = []; // the functions that stop the performance under way

  const stop = () => {
    for (const end of running) end();
    [running, listening] = [[], false];
  };

  const perform = ([from, to], speed, aloud) => {
    const { bpm, pitches } = moment.replay.scenario;
    const seconds = stepSeconds(bpm) / speed;
    if (aloud)
      running.push(
        play(
          piece.grid.map((lane) => lane.slice(from, to)),
          pitches,
          seconds,
        ),
      );
    const timer = setTimeout(
      () => {
        if (listening) return repeat();
        stop();
        draw();
      },
      1000 * (LEAD_SECONDS + (to - from) * STEPS * seconds),
    );
    running.push(sweep(element, [from, to], seconds), () => clearTimeout(timer));
  };

  const listen = () => {
    if (listening) return repeat();
    pause();
    stop();
    wake();
    perform([0, piece.played], 1, true);
    listening = true;
    draw();
  };

  const toggleSound = () => {
    audible = !audible;
    wake();
    repeat();
  };

  const toggleMute = (voice) => {
    mute(voice, !muted.has(voice));
    draw();
  };

  const draw = () => {
    const { key, bpm, given } = moment.replay.scenario;
    const top = h(
      "div.top",
      {},
      h("h2", {}, key, h("span", {}, ` ${bpm} BPM`), given && h("span.legend", {}, " given note")),
      h(
        "button",
        { "aria-pressed": audible, title: "Hear each bar as it is written", onclick: toggleSound },
        icon(SOUND_ICONS[audible ? "on" : "off"]),
        "Sound",
      ),
      h(
        "button.primary.listen",
        { disabled: !piece.played, title: "Play the piece so far", onclick: listen },
        icon(listening ? STOP : PLAY),
        listening ? "Stop" : "Listen",
      ),
    );
    patch(
      element,
      h(
        "div.sequencer",
        {},
        top,
        roll(moment, piece, { muted, toggleMute }),
        talk(moment, piece),
        strip(moment, piece, muted),
      ),
    );
  };

  whenHidden(stop);
  return (next) => {
    const cued = next.cue !== moment?.cue;
    if (next.showing !== moment?.showing) for (const voice of muted) mute(voice, false);
    [moment, piece] = [next, fold(next)];
    if (cued) stop();
    draw();
    if (!cued) return;
    const { event, beat, playing, speed } = moment;
    const bars = barsOf(event, beat);
    if (bars && playing) perform(bars, speed, audible && speed <= FASTEST_AUDIBLE);
    else showBar(element, event.target ?? Math.min(piece.played, piece.grid[0].length - 1));
  };
}
