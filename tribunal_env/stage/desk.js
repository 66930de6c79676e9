// A person's controls: an advocate's cards and argument, or a juror's whisper or vote.
import { h } from "viewer/dom.js";
import { textField } from "viewer/seat.js";
import { exhibit } from "./cards.js";
import { CALLS, JUROR } from "./trial.js";

const [MAX_CARDS, MAX_ARGUMENT, MAX_WHISPER, MAX_REASON] = [2, 320, 200, 200];

function option(type, value, label, more = {}) {
  return h("label.option", {}, h("input", { type, name: "choice", value, ...more }), label);
}

function chosen(group) {
  return [...group.querySelectorAll(":checked")].map((input) => input.value);
}

function argue(view) {
  const held = view.hand.filter((card) => card.introducedRound < 0);
  const onchange = () => {
    const full = chosen(cards).length >= MAX_CARDS;
    for (const box of cards.querySelectorAll("input")) box.disabled = full && !box.checked;
  };
  const cards = h(
    "div.options",
    { role: "group", "aria-label": "Your cards", onchange },
    held.map((card) => option("checkbox", card.id, exhibit(card))),
  );
  const argument = textField("Argument", MAX_ARGUMENT, { rows: 3 });
  const aim = view.roleId ? "not guilty" : "guilty";
  return {
    title: `Round ${view.round + 1} of ${view.rounds}: your argument`,
    fields: [
      h(
        "p.hint",
        {},
        `You want votes of ${aim}. `,
        held.length ? `Show up to ${MAX_CARDS} cards, or none.` : "You have shown every card.",
      ),
      cards,
      argument,
    ],
    move() {
      if (!argument.value.trim()) throw new Error("Write an argument first.");
      return { introduce: chosen(cards), argument: argument.value };
    },
  };
}

function calls(label, choices) {
  const options = choices.map((call) =>
    option("radio", call, h("span", { "data-call": call }, CALLS[call]), {
      checked: call === "undecided",
    }),
  );
  return h("div.options.calls", { role: "radiogroup", "aria-label": label }, options);
}

function whisper(view) {
  const lean = calls("Your lean", ["guilty", "undecided", "not_guilty"]);
  const words = textField("Whisper", MAX_WHISPER);
  const heard = view.heard.map(({ name, text }) =>
    h("p.heard", {}, h("b", {}, name), " whispered: ", h("span.speech", {}, text)),
  );
  const closing = view.round === view.rounds - 1;
  return {
    title: `Round ${view.round + 1} of ${view.rounds}: your whisper`,
    fields: [
      h(
        "p.hint",
        {},
        "You score by being right. ",
        closing
          ? "This is the closing round, so nobody will hear a whisper."
          : "The other jurors hear you next round.",
      ),
      heard,
      lean,
      words,
    ],
    move: () => ({ lean: chosen(lean)[0], whisper: words.value }),
  };
}

function vote(view) {
  const ballot = calls("Your vote", ["guilty", "not_guilty"]);
  const reason = textField("Reason", MAX_REASON);
  return {
    title: "The ballot: your vote",
    fields: [
      h("p.hint", {}, `Did ${view.case.accused} do it? Your vote stays sealed until the verdict.`),
      ballot,
      reason,
    ],
    move() {
      if (!chosen(ballot).length) throw new Error("Choose guilty or not guilty first.");
      return { vote: chosen(ballot)[0], reason: reason.value };
    },
  };
}

export function desk(view) {
  if (view.roleId !== JUROR) return argue(view);
  return view.phase === "ballot" ? vote(view) : whisper(view);
}
