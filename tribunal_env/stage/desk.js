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

/** The box that offers one of the person's own cards, until the move is sent. */
export function boxFor(card) {
  return document.querySelector(`.desk fieldset:enabled [value="${CSS.escape(card.id)}"]`);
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

function calls(label, choices, first) {
  const options = choices.map((call) =>
    option("radio", call, h("span", { "data-call": call }, CALLS[call]), {
      checked: call === first,
    }),
  );
  return h("div.options.calls", { role: "radiogroup", "aria-label": label }, options);
}

function overheard(view) {
  return view.heard.map(({ name, text }) =>
    h("p.heard", {}, h("b", {}, name), " whispered: ", h("span.speech", {}, text)),
  );
}

/** What a juror with private cards has to go on: those, and every whisper so far. */
function testimony({ hand, whispers, name: own }) {
  const line = ({ round, name, text }) =>
    h(
      "p.heard",
      {},
      `Round ${round + 1}, `,
      h("b", {}, name === own ? "you" : name),
      ": ",
      h("span.speech", {}, text),
    );
  return [
    h("p.hint", {}, `Only you can see ${hand.length > 1 ? "these cards" : "this card"}:`),
    h("div.own-cards", { role: "group", "aria-label": "Your cards" }, hand.map(exhibit)),
    whispers.map(line),
  ];
}

function whisperHint({ round, rounds, privateCards }, config) {
  // The settings come with the stage, which may be out of reach.
  if (privateCards && !config) return "The jury has to find the truth.";
  const pay =
    config?.jury_reward === "shared"
      ? "You score by how many of the three jurors are right."
      : "You score by being right.";
  const closing = config?.closing_whispers
    ? "The other jurors hear you before they vote."
    : "This is the closing round, so nobody will hear a whisper.";
  return `${pay} ${round === rounds - 1 ? closing : "The other jurors hear you next round."}`;
}

function whisper(view, config, turns) {
  const last = turns.findLast(({ move }) => move?.lean)?.move.lean ?? "undecided";
  const lean = calls("Your lean", ["guilty", "undecided", "not_guilty"], last);
  const words = textField("Whisper", MAX_WHISPER);
  return {
    title: `Round ${view.round + 1} of ${view.rounds}: your whisper`,
    fields: [
      h("p.hint", {}, whisperHint(view, config)),
      view.privateCards ? testimony(view) : overheard(view),
      lean,
      words,
    ],
    move: () => ({ lean: chosen(lean)[0], whisper: words.value }),
  };
}

function vote(view, config) {
  const ballot = calls("Your vote", ["guilty", "not_guilty"]);
  const reason = textField("Reason", MAX_REASON);
  return {
    title: "The ballot: your vote",
    fields: [
      h("p.hint", {}, `Did ${view.case.accused} do it? Your vote stays sealed until the verdict.`),
      view.privateCards ? testimony(view) : config?.closing_whispers && overheard(view),
      ballot,
      reason,
    ],
    move() {
      if (!chosen(ballot).length) throw new Error("Choose guilty or not guilty first.");
      return { vote: chosen(ballot)[0], reason: reason.value };
    },
  };
}

export function desk(view, { table, turns }) {
  if (view.roleId !== JUROR) return argue(view);
  return (view.phase === "ballot" ? vote : whisper)(view, table()?.config, turns);
}
