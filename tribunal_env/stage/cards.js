// The evidence: a card, the table that they lie on, and the scales that weigh them.
import { h, range } from "viewer/dom.js";
import { balance, kindIcon } from "./art.js";
import { HELD_CARDS } from "./trial.js";

const SIDES = ["prosecution", "defence"];

export function summary({ id, kind, points, strength }) {
  return `${id} (${kind}, ${points} ${strength})`;
}

/** A triangle for each point of guilt, a disc for each of innocence. */
function pips({ points, strength }) {
  return h(
    "span.pips",
    { "data-points": points, "aria-hidden": true },
    range(strength).map(() => h("i")),
  );
}

function label(card) {
  return h("b", {}, card.id, pips(card), `${card.points} ${card.strength}`);
}

/** A card in full, for reading. */
export function exhibit(card) {
  return h("span.exhibit", { "data-points": card.points }, label(card), " ", card.text);
}

function slot(card, { name, held, fresh, delay }, { read, boxFor, pick }) {
  const face = card && [
    h("b", {}, card.id),
    kindIcon(card.kind),
    h("span.kind", {}, card.kind.replace("corre", "corre\u00ad")), // too wide for one line
    h("span.foot", {}, pips(card), h("span.points", {}, card.points)),
  ];
  const [show, hide] = [() => read(name), () => read(null)];
  const ticked = card && held && boxFor(card)?.checked;
  const onclick = () => {
    show();
    pick(card);
  };
  return h(
    "button.card",
    {
      is: { up: card, held: card && held, fresh, ticked },
      "data-slot": name,
      style: { "--delay": delay },
      disabled: !card,
      "data-points": card?.points,
      "aria-label": card
        ? `${summary(card)}${held ? ", held back" : ""}: ${card.text}`
        : "A card, face down",
      onfocus: show,
      onpointerenter: show,
      onclick,
      onblur: hide,
      onpointerleave: ({ pointerType }) => pointerType === "mouse" && hide(),
    },
    h("span.back"),
    h("span.face", {}, face),
    card && held && h("span.ribbon", {}, ticked ? "✓ show" : "held"),
  );
}

const privateSlot = (seat, place) => `juror-${seat}-${place}`;

/** A juror's own cards, face down unless they are known. `back` is the colour of their backs. */
export function privateHand({ seat, dealt, cards }, alias, back, controls) {
  return h(
    "div.hand.private",
    { role: "group", "aria-label": `${alias}'s cards`, style: { "--back": back } },
    range(dealt).map((place) =>
      slot(cards[place], { name: privateSlot(seat, place), delay: place }, controls),
    ),
  );
}

function heldBack({ side, held }) {
  const harmful = held.filter(({ points }) => (points === "guilt") === Boolean(side)).length;
  const cards = held.length === 1 ? "1 card" : `${held.length || "no"} cards`;
  const which = harmful === held.length ? " that" : `, and ${harmful}`;
  return `The ${SIDES[side]} held back ${cards}${harmful ? `${which} would have hurt it` : ""}.`;
}

/** For the end card: what each side kept from the jury, and what the jurors had of their own. */
export function withheld({ advocates, jurors }) {
  const own = jurors.flatMap(({ cards }) => cards);
  const chip = (card) =>
    h("span.exhibit", { "data-points": card.points, title: card.text }, label(card));
  return h(
    "div.withheld",
    {},
    advocates.map((each) => [h("p", {}, heldBack(each)), h("div", {}, each.held.map(chip))]),
    own.length > 0 && [
      h("p", {}, `The jurors had ${own.length} cards of their own.`),
      h("div.own", {}, own.map(chip)),
    ],
  );
}

function caption({ advocates, jurors, record, unveiled }, reading) {
  if (reading) return exhibit(reading);
  if (unveiled >= HELD_CARDS) return h("span.aside", {}, advocates.map(heldBack).join(" "));
  const [latest] = advocates
    .filter(({ argument }) => argument?.cards)
    .toSorted((a, b) => record.indexOf(b.shown.at(-1)) - record.indexOf(a.shown.at(-1)));
  if (latest) return latest.shown.slice(-latest.argument.cards.length).map(exhibit);
  const rule = jurors[0].dealt
    ? "A juror sees only its own cards, and those that an advocate chooses to show."
    : "The jury sees only the cards that an advocate chooses to show.";
  return h("span.aside", {}, record.length ? "Point at a card to read it." : rule);
}

/**
 * Slots fill in the order of introduction, so a face-down card gives nothing away. `reading` names
 * the slot whose card is being read.
 */
export function evidenceTable(trial, event, reading, controls) {
  const slots = new Map(
    trial.jurors.flatMap(({ seat, cards }) =>
      cards.map((card, place) => [privateSlot(seat, place), card]),
    ),
  );
  const hands = trial.advocates.map(({ side, dealt, shown, held }) =>
    h(
      `div.hand.${SIDES[side]}`,
      { role: "group", "aria-label": `The ${SIDES[side]}'s cards` },
      range(dealt).map((place) => {
        const card = [...shown, ...held][place];
        const fresh = event.kind === "argue" && event.cards?.includes(card?.id);
        const delay = fresh ? event.cards.indexOf(card.id) : Math.max(place - shown.length, 0);
        const name = `${side}-${place}`;
        slots.set(name, card);
        return slot(card, { name, held: place >= shown.length, fresh, delay }, controls);
      }),
    ),
  );
  return h(
    "section.table",
    { "aria-label": "Evidence" },
    h("div.hands", {}, hands),
    h("div.reading", {}, caption(trial, slots.get(reading))),
  );
}

export function scalesOfEvidence({ advocates, jurors, record, unveiled }) {
  const held = unveiled >= HELD_CARDS ? advocates.flatMap((advocate) => advocate.held) : [];
  const own = unveiled >= HELD_CARDS ? jurors.flatMap((juror) => juror.cards) : [];
  const weigh = (cards, points) =>
    cards.reduce((sum, card) => sum + (card.points === points ? card.strength : 0), 0);
  const weighed = [...record, ...held, ...own];
  const [guilt, innocence] = ["guilt", "innocence"].map((points) => weigh(weighed, points));
  const pan = (points) =>
    h(
      "div.weights",
      { "data-points": points },
      h(
        "div.total",
        {},
        h("b", {}, weigh(record, points)),
        ` for ${points}`,
        weigh(held, points) > 0 && h("small", {}, ` + ${weigh(held, points)} held back`),
        weigh(own, points) > 0 && h("small", {}, ` + ${weigh(own, points)} with the jurors`),
      ),
      h(
        "div.row",
        {},
        weighed
          .filter((card) => card.points === points)
          .map((card) =>
            h(
              "span",
              {
                is: { held: held.includes(card), private: own.includes(card) },
                style: { "--strength": card.strength },
                "data-key": card.id,
                title: summary(card),
              },
              card.strength,
            ),
          ),
      ),
    );
  return h(
    "section.scales",
    { "aria-label": "The scales of evidence", style: { "--most": Math.max(guilt, innocence, 14) } },
    pan("guilt"),
    balance(Math.tanh((innocence - guilt) / 4)),
    pan("innocence"),
  );
}
