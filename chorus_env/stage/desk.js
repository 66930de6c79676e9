// A person's controls: a grid to click one bar into, and to hear it with the other voices.
import { colourOf } from "viewer/cogs.js";
import { h, patch, range } from "viewer/dom.js";
import { textField } from "viewer/seat.js";
import { CHORDS, DEGREES, LOOKS, REST, STEPS, stepSeconds } from "./piece.js";
import { play, wake } from "./sound.js";

const MAX_SAY = 100;
const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);

export function desk(view, { table, pause }) {
  const { voice } = view.seat;
  const drafts = view.grid[voice].map((steps) => [...steps]);
  let target = view.turn;
  let cursor = [0, 0]; // the one cell in the tab order, as [step, degree]
  let hush;

  const sound = (bars) => {
    const pitches = table()?.scenario.pitches;
    if (!pitches) return;
    hush?.();
    wake();
    hush = play(
      bars.map((steps) => [steps]),
      pitches,
      stepSeconds(view.bpm),
    );
  };
  const hear = () => {
    pause();
    sound(view.grid.map((lane, each) => (each === voice ? drafts[target] : lane[target])));
  };
  const place = (step, degree) => {
    const removing = drafts[target][step] === degree;
    drafts[target][step] = removing ? REST : degree;
    cursor = [step, degree];
    if (!removing) sound(view.grid.map((_, each) => (each === voice ? [degree] : [])));
    draw();
  };
  const clear = () => {
    drafts[target].fill(REST);
    draw();
  };
  const onkeydown = (event) => {
    const move = ARROWS.get(event.key);
    if (!move) return;
    event.preventDefault();
    cursor = [(cursor[0] + move[0] + STEPS) % STEPS, (cursor[1] + move[1] + DEGREES) % DEGREES];
    draw();
    grid.querySelector('[tabindex="0"]').focus();
  };

  const grid = h("div.editor", {
    role: "group",
    "aria-label": "Your bar",
    style: { "--seat": colourOf(LOOKS[voice]) },
    onkeydown,
  });
  const draw = () => {
    const rows = range(DEGREES)
      .reverse()
      .map((degree) => {
        const tone = [0, 2, 4].includes((degree - view.chords[target] + 7) % 7);
        const cells = range(STEPS).map((step) =>
          h("button", {
            type: "button",
            is: { tone, beat: step % 4 === 0 },
            tabindex: step === cursor[0] && degree === cursor[1] ? 0 : -1,
            "aria-label": `Step ${step}, degree ${degree}`,
            "aria-pressed": drafts[target][step] === degree,
            onclick: () => place(step, degree),
          }),
        );
        return [h("small", { is: { tone } }, degree), cells];
      });
    const others = range(STEPS).map(
      (step) =>
        view.grid.filter((lane, each) => each !== voice && lane[target][step] !== REST).length,
    );
    patch(
      grid,
      rows,
      h("small"),
      others.map((count) => h("small.others", {}, count || "")),
    );
  };
  draw();

  const onchange = (event) => {
    target = Number(event.target.value);
    draw();
  };
  const targets = view.legalTargets
    .toReversed()
    .map((bar) =>
      h(
        "option",
        { value: bar },
        `${bar === view.turn ? "Write" : "Rewrite"} bar ${bar} (${CHORDS[view.chords[bar]]})`,
      ),
    );
  const say = view.talk && textField("Say", MAX_SAY, { rows: 1 });
  return {
    title: `Your move as the ${view.voice}`,
    fields: [
      h(
        "div.tools",
        {},
        h("select", { "aria-label": "Bar", onchange }, targets),
        h("button", { type: "button", onclick: clear }, "Clear"),
        h("button", { type: "button", onclick: hear }, "Hear it"),
      ),
      grid,
      h(
        "p.hint",
        {},
        "Lighter rows are the chord's tones. The numbers below count the other voices on each step, as they stand now.",
      ),
      say,
    ],
    move: () => ({ target, steps: drafts[target], say: say ? say.value : "" }),
  };
}
