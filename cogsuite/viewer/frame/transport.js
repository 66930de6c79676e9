// The playback controls, by pointer and by keyboard.
import { h, icon, patch } from "./dom.js";
import { SPEEDS } from "./timeline.js";

const ICONS = {
  play: "M8 5v14l11-7z",
  pause: "M7 5h3v14H7zM14 5h3v14h-3z",
  back: "M6 6v12M18 6v12l-8-6z",
  forward: "M18 6v12M6 6v12l8-6z",
  loop: "M4 12v-1a4 4 0 0 1 4-4h11l-3-3M20 12v1a4 4 0 0 1-4 4H5l3 3",
  once: "M4 12h13l-4-4M17 12l-4 4M20 6v12",
};

const shiftSpeed = (timeline, by) => timeline.setSpeed(SPEEDS[SPEEDS.indexOf(timeline.speed) + by]);

const KEYS = {
  " ": (timeline) => timeline.toggle(),
  k: (timeline) => timeline.toggle(),
  l: (timeline) => timeline.toggleLoop(),
  ArrowLeft: (timeline, { shiftKey }) => (shiftKey ? timeline.stepTurn(-1) : timeline.step(-1)),
  ArrowRight: (timeline, { shiftKey }) => (shiftKey ? timeline.stepTurn(1) : timeline.step(1)),
  Home: (timeline) => timeline.seek(0, false),
  End: (timeline) => timeline.seek(timeline.last, false),
  "-": (timeline) => shiftSpeed(timeline, -1),
  "+": (timeline) => shiftSpeed(timeline, 1),
  "=": (timeline) => shiftSpeed(timeline, 1),
};

const PRESSED_BY_SPACE = "button, summary, select, input[type=file]";

function listenForKeys(timeline) {
  let clicked = null; // has the focus only because of a click, so Space is not meant for it
  const onclick = ({ detail }) => detail && (clicked = document.activeElement);
  document.addEventListener("click", onclick, { capture: true });
  document.addEventListener("focusout", () => (clicked = null));
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (!Object.hasOwn(KEYS, key) || event.ctrlKey || event.metaKey || event.altKey) return;
    const presses = key === " " && target !== clicked && target.closest(PRESSED_BY_SPACE);
    if (presses || target.closest("form")) return;
    event.preventDefault();
    KEYS[key](timeline, event);
  });
}

/** A menu that gives up the focus after a pick with the pointer, so that no key changes it. */
export function menu(label, picked, attributes, ...options) {
  let pointed = false;
  const onchange = ({ target }) => {
    if (pointed) target.blur();
    picked(target.value);
  };
  const handlers = {
    onchange,
    onpointerdown: () => (pointed = true),
    onblur: () => (pointed = false),
  };
  return h("select", { "aria-label": label, ...handlers, ...attributes }, options);
}

function button(name, label, keys, onclick) {
  return h(
    `button.round.${name}`,
    { "aria-label": label, title: `${label} (${keys})`, onclick },
    icon(ICONS[name]),
  );
}

/** Fills `element`, and returns the function that brings it up to date. */
export function mountTransport(element, timeline) {
  const [buttons, marks, extras] = [
    h("div.buttons"),
    h("div.marks", { "aria-hidden": true }),
    h("div.extras"),
  ];
  const slider = h("input", {
    type: "range",
    "aria-label": "Position",
    oninput: () => timeline.seek(slider.valueAsNumber, false),
  });
  const speed = menu(
    "Speed",
    (value) => timeline.setSpeed(Number(value)),
    { title: "Speed (+ and −)" },
    SPEEDS.map((value) => h("option", { value }, `${value}×`)),
  );
  element.append(buttons, h("div.scrubber", {}, slider, marks), extras, speed);
  listenForKeys(timeline);

  return (live) => {
    const { at, last, playing, looping } = timeline;
    const share = (beat) => beat / Math.max(last, 1);
    patch(
      buttons,
      button("back", "Step back", "←", () => timeline.step(-1)),
      button(playing ? "pause" : "play", playing ? "Pause" : "Play", "space", () =>
        timeline.toggle(),
      ),
      button("forward", "Step forward", "→", () => timeline.step(1)),
    );
    patch(
      extras,
      live
        ? h(
            "button",
            { disabled: playing && at === last, onclick: () => timeline.catchUp() },
            "Latest",
          )
        : button(looping ? "loop" : "once", looping ? "Looping" : "Playing once", "L", () =>
            timeline.toggleLoop(),
          ),
    );
    const starts = timeline.marks;
    patch(
      marks,
      starts.map((mark, index) => {
        const end = starts[index + 1]?.at ?? last + 1;
        const style = { "--from": share(mark.at), "--to": share(Math.min(end, last)) };
        const number = mark.chapter.match(/\d+/)?.[0];
        const short = number ?? (mark.chapter.length > 3 ? mark.chapter[0] : mark.chapter);
        const is = { now: mark.at <= at && at < end, word: !number };
        return h(
          "span",
          { style, is, "data-at": mark.at, onclick: () => timeline.seek(mark.at) },
          h("b", {}, mark.chapter),
          h("i", {}, short),
        );
      }),
    );
    Object.assign(slider, {
      max: last,
      value: at,
      ariaValueText: `${timeline.beats[at].chapter ?? "Start"}, step ${at} of ${last}`,
    });
    slider.style.setProperty("--at", share(at));
    speed.value = timeline.speed;
  };
}
