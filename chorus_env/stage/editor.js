// The grid that a person clicks one bar into: a column for each step, and a row for each degree.
import { colourOf } from "viewer/cogs.js";
import { h, patch, range } from "viewer/dom.js";
import { DEGREES, LOOKS, REST, STEPS, givenIn } from "./piece.js";

const ARROWS = new Map([
  ["ArrowLeft", [-1, 0]],
  ["ArrowRight", [1, 0]],
  ["ArrowUp", [0, 1]],
  ["ArrowDown", [0, -1]],
]);

/**
 * By step, where a draft's note comes from: "given", "own", "held" over from the bar before, or an
 * "echo", which is held over from a given note. A rest has none.
 */
export function sourcesOf(view, bar, steps) {
  const { voice } = view.seat;
  return steps.map((token, step) => {
    if (token === REST) return null;
    if (givenIn(view, voice, bar)[step] !== REST) return "given";
    if (bar !== view.turn || token !== view.grid[voice][bar][step]) return "own";
    return givenIn(view, voice, bar - 1)[step] === token ? "echo" : "held";
  });
}

/** `pressed(step, degree)` hears of each click. `draw(bar, steps)` shows a draft of that bar. */
export function editor(view, pressed) {
  const { voice } = view.seat;
  const cellAt = (step, degree) => element.querySelector(`[data-cell="${step} ${degree}"]`);
  let cursor = [0, 0]; // the one cell in the tab order, as [step, degree]

  const moveCursor = (step, degree) => {
    cellAt(...cursor).tabIndex = -1;
    cursor = [step, degree];
    cellAt(...cursor).tabIndex = 0;
  };
  const onkeydown = (event) => {
    const move = ARROWS.get(event.key);
    if (!move) return;
    event.preventDefault();
    moveCursor((cursor[0] + move[0] + STEPS) % STEPS, (cursor[1] + move[1] + DEGREES) % DEGREES);
    cellAt(...cursor).focus({ preventScroll: true });
    cellAt(...cursor).scrollIntoView({ block: "nearest", inline: "nearest" });
  };
  const element = h("div.editor", {
    role: "group",
    "aria-label": "Your bar",
    style: { "--seat": colourOf(LOOKS[voice]) },
    onkeydown,
  });

  const row = (bar, steps, degree) => {
    const tone = [0, 2, 4].includes((degree - view.chords[bar] + 7) % 7);
    const sources = sourcesOf(view, bar, steps);
    const cells = givenIn(view, voice, bar).map((given, step) =>
      h("button", {
        type: "button",
        is: { tone, beat: step % 4 === 0 },
        tabindex: step === cursor[0] && degree === cursor[1] ? 0 : -1,
        "data-cell": `${step} ${degree}`,
        "data-source": steps[step] === degree ? sources[step] : null,
        "aria-label": `Step ${step}, degree ${degree}`,
        "aria-pressed": steps[step] === degree,
        "aria-disabled": given === REST ? null : true, // not `disabled`, so the arrows can pass it
        title: given === REST ? null : "This step has a given note, which cannot be changed",
        onclick() {
          moveCursor(step, degree);
          if (given === REST) pressed(step, degree);
        },
      }),
    );
    return [h("small.degree", { is: { tone } }, degree), cells];
  };
  const draw = (bar, steps) => {
    const others = range(STEPS).map(
      (step) => view.grid.filter((lane, each) => each !== voice && lane[bar][step] !== REST).length,
    );
    patch(
      element,
      range(DEGREES)
        .reverse()
        .map((degree) => row(bar, steps, degree)),
      h("small.degree"),
      others.map((count) => h("small.others", {}, count || "")),
    );
  };
  return { element, draw };
}
