// A person's controls: which bar to write, its notes, and how it sounds with the other voices.
import { h, patch } from "viewer/dom.js";
import { textField } from "viewer/seat.js";
import { editor, sourcesOf } from "./editor.js";
import { CHORDS, REST, givenIn, stepSeconds } from "./piece.js";
import { play, wake } from "./sound.js";

const MAX_SAY = 100;

function barMenu({ legalTargets, turn, chords }, onchange) {
  const options = legalTargets.toReversed().map((bar) => {
    const verb = bar === turn ? "Write" : "Rewrite";
    return h("option", { value: bar }, `${verb} bar ${bar} (${CHORDS[chords[bar]]})`);
  });
  return h("select", { "aria-label": "Bar", onchange }, options);
}

function legend(view, bar, steps) {
  const sources = sourcesOf(view, bar, steps);
  const held = sources.includes("held") || sources.includes("echo");
  return [
    bar === view.turn
      ? "Light rows are chord tones. Each number counts other voices there. "
      : h("b", {}, `A rewrite takes your whole turn, so bar ${view.turn} stays a hold. `),
    held && `Hollow notes are the hold, a copy of bar ${bar - 1} that you may keep or change. `,
    sources.includes("given") && "◆ is given, and fixes its step. ",
    sources.includes("echo") && `◇ was given in bar ${bar - 1} only.`,
  ];
}

export function desk(view, { table, repeat }) {
  const { voice } = view.seat;
  const lane = view.grid[voice];
  let hush;

  // The drafts of all the bars are the value of a field, because the frame keeps those.
  const store = h("input", { type: "hidden", value: JSON.stringify(lane), oninput: () => draw() });
  const drafts = () => JSON.parse(store.value);
  const target = () => Number(bar.value);
  const draft = () => drafts()[target()];
  const write = (steps) => {
    store.value = JSON.stringify(drafts().with(target(), steps));
    store.dispatchEvent(new Event("input", { bubbles: true }));
  };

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
    repeat();
    sound(view.grid.map((bars, each) => (each === voice ? draft() : bars[target()])));
  };
  const place = (step, degree) => {
    const removing = draft()[step] === degree;
    write(draft().with(step, removing ? REST : degree));
    if (!removing) sound(view.grid.map((_, each) => (each === voice ? [degree] : [])));
  };
  const clear = () => write(givenIn(view, voice, target()));

  const draw = () => {
    grid.draw(target(), draft());
    patch(hint, legend(view, target(), draft()));
  };
  const warning = () => {
    const dropped = drafts().flatMap((steps, each) =>
      each !== target() && String(steps) !== String(lane[each]) ? [`bar ${each}`] : [],
    );
    return (
      dropped.length > 0 &&
      `A turn writes one bar, so your changes to ${dropped.join(" and ")} would be lost. Press Send again to write bar ${target()} anyway.`
    );
  };
  const move = () => ({ target: target(), steps: draft(), say: say ? say.value : "" });

  const bar = barMenu(view, draw);
  const grid = editor(view, place);
  const hint = h("p.hint", { role: "status" });
  const sideways = h("p.hint.sideways", {}, "Slide the grid sideways for the rest of the bar.");
  const say = view.talk && textField("Say", MAX_SAY, { rows: 1 });
  const tools = h(
    "div.tools",
    {},
    bar,
    h("button", { type: "button", onclick: clear }, "Clear"),
    h("button", { type: "button", onclick: hear }, "Hear it"),
  );
  draw();
  return {
    title: `Your move as the ${view.voice}`,
    fields: [store, tools, sideways, grid.element, hint, say],
    move,
    warning,
  };
}
