// Tribunal's part of the viewer. The frame's plain.js says what each of these is for.
import { isIndex, isText, listOf } from "viewer/replay.js";
import { summary, withheld } from "./cards.js";
import { mount } from "./court.js";
import { desk } from "./desk.js";
import {
  CALLS,
  HELD_CARDS,
  ROLES,
  STAMP,
  closesArgument,
  fold,
  inform,
  orderOf,
  seal,
} from "./trial.js";

export { desk, inform, mount, seal };

export const turnOf = (view) => view.round;

export function accepts({ names, config, events, scenario: { roles, dealt, deck, case: facts } }) {
  const isCard = (card) => isText(card?.id) && isIndex(card.strength, 4);
  const inDeck = (id) => deck.some((card) => card.id === id);
  return (
    listOf(roles, Number.isInteger, names.length) &&
    roles.toSorted().join("") === "01222" &&
    listOf(dealt, (count) => isIndex(count, 13), 2) &&
    isIndex(config.private_cards ?? 0, 3) &&
    listOf(facts?.suspects, isText, 4) &&
    listOf(deck, isCard) &&
    events.every(({ cards = [], text = "" }) => listOf(cards, inDeck) && isText(text))
  );
}

export function cast(replay) {
  const order = orderOf(replay);
  return replay.scenario.roles.map((role, seat) => ({
    role: ROLES[role],
    look: order.indexOf(seat),
    place: order.indexOf(seat),
  }));
}

export function beats(event, replay) {
  const reading = 28 * (event.text?.length ?? 0);
  if (event.kind === "start") return [3000];
  if (event.kind === "argue") return [900 + reading + 1100 * (event.cards?.length ?? 0)];
  if (event.kind === "whisper")
    return closesArgument(event, replay) ? [600 + reading, 1400] : [600 + reading];
  if (event.kind === "verdict") return [2800, 2200, 4600, 4600];
  return [event.kind === "vote" ? 1000 : 700];
}

export function chapter(event, replay, beat) {
  if (event.kind === "start") return undefined;
  if (event.kind === "verdict" || event.kind === "end") return "Verdict";
  return event.kind === "vote" || beat > 0 ? "Ballot" : `Round ${event.round + 1}`;
}

function count(votes) {
  const guilty = votes.filter((vote) => vote === "guilty").length;
  return [guilty, votes.filter(Boolean).length - guilty].sort().reverse().join("\u00a0to\u00a0");
}

export function describe(event, { scenario }, beat) {
  const { text: quote, notes } = event;
  switch (event.kind) {
    case "start":
      return { says: "The court is in session.", quote: scenario.case.brief };
    case "round":
      return quote && { says: "This is the closing round." };
    case "argue": {
      const cards = event.cards?.map((id) => summary(scenario.deck.find((card) => card.id === id)));
      return { says: cards ? `shows ${cards.join(" and ")}.` : "shows nothing.", quote, notes };
    }
    case "whisper": {
      const stance =
        event.lean === "undecided" ? "is undecided" : event.lean && `leans ${CALLS[event.lean]}`;
      return {
        says: `${[stance, quote && "whispers"].filter(Boolean).join(" and ") || "deliberates"}.`,
        quote,
        notes,
      };
    }
    case "vote":
      return { says: event.vote ? `votes ${CALLS[event.vote]}.` : "seals a vote.", quote, notes };
    case "verdict":
      if (beat < STAMP) return { says: "The envelopes are opened." };
      return {
        says: `The jury finds ${scenario.case.accused} ${CALLS[event.verdict]}, ${count(event.votes)}.`,
        quote: beat >= HELD_CARDS && quote,
      };
    default:
      return (
        quote === "deadline" && { says: "Time ran out, so the jurors' votes were cast for them." }
      );
  }
}

export function scores({ replay, event, beat }) {
  const known = event.kind === "end" || (event.kind === "verdict" && beat >= HELD_CARDS);
  return (known && replay.results?.scores) || [];
}

export function ending(replay) {
  const { results, events } = replay;
  const { verdict, truth, votes } = results;
  const headlines = {
    guilty: ["Wrongly convicted", "Rightly convicted"],
    not_guilty: ["The culprit walks free", "Rightly acquitted"],
  };
  return {
    headline: headlines[verdict][Number(verdict === truth)],
    detail: `The jury said ${CALLS[verdict]}, ${count(votes)}. ${events.find(({ kind }) => kind === "verdict").text}`,
    more: withheld(fold({ replay, events, event: events.at(-1), beat: HELD_CARDS, seat: null })),
  };
}
