// The courtroom: the bench, the two podiums and the jury box.
import { cog, colourOf } from "viewer/cogs.js";
import { h, patch } from "viewer/dom.js";
import { fallbackTag } from "viewer/panels.js";
import { balance, collar, envelope, gown, portrait, valance } from "./art.js";
import { evidenceTable, privateHand, scalesOfEvidence } from "./cards.js";
import { boxFor } from "./desk.js";
import { CALLS, ENVELOPES, HELD_CARDS, JUROR, ROLES, SPOTLIGHT, STAMP, fold } from "./trial.js";

const JURY_CLOTHS = ["#2f5d4c", "#6a5226", "#4c3a7a"];
const TILTS = { guilty: -1, not_guilty: 1 };

function bench({ scenario }, { verdict, unveiled }) {
  const { title, accused, charge, brief, suspects } = scenario.case;
  const culprit = unveiled >= SPOTLIGHT ? suspects.indexOf(scenario.culprit) : -1;
  const lineup = suspects.map((name, place) =>
    h(
      "figure.suspect",
      { is: { culprit: place === culprit } },
      h("div.oval", {}, portrait(name, { caught: place === culprit })),
      h(
        "div.labels",
        {},
        name === accused && h("span", {}, "accused"),
        place === culprit && h("span.caught", {}, "culprit"),
      ),
      h("figcaption", {}, name),
    ),
  );
  return h(
    "section.bench",
    { "aria-label": "The bench" },
    h("div.canopy", {}, valance()),
    h(
      "div.lineup",
      { is: { lit: culprit >= 0 } },
      lineup,
      culprit >= 0 && h("div.spotlight", { style: { "--place": culprit } }),
    ),
    h(
      "div.dais",
      {},
      h("h2", {}, title),
      h(
        "p",
        { title: brief, is: { reveal: culprit >= 0 }, "data-key": culprit },
        culprit >= 0 ? verdict.text : charge,
      ),
      h(
        "div.docket",
        {},
        unveiled >= STAMP
          ? h("div.stamp", { "data-call": verdict.verdict }, CALLS[verdict.verdict])
          : h("span", {}, "Verdict pending"),
      ),
    ),
  );
}

/** `event` is the move that the words belong to; `quiet` stands in when it has none. */
function bubble(event, { quiet, fresh, stale, lead }) {
  const text = event?.text;
  return h(
    "div.bubble",
    { is: { fresh, stale, quiet: !text, long: text?.length > 190 }, "data-key": event?.round },
    lead && text && h("small", {}, lead),
    h("p.speech", {}, text ?? quiet),
  );
}

function moodOf(won) {
  return won === undefined ? "calm" : won ? "glad" : "glum";
}

function podium({ replay, event }, trial, { side, seat, dealt, shown, argument }) {
  const busy = event === argument;
  const won =
    trial.unveiled >= STAMP ? (trial.verdict.verdict === "guilty") !== Boolean(side) : undefined;
  return h(
    "section.podium",
    { "data-side": side, "aria-label": ROLES[side], style: { "--seat": colourOf(side) } },
    bubble(argument, { quiet: "Yet to speak.", fresh: busy, stale: argument?.round < trial.round }),
    h(
      "div.stand",
      {},
      cog(side, { busy, mood: moodOf(won), dress: gown(colourOf(side)) }),
      h(
        "div.lectern",
        {},
        h("div", {}, h("b", {}, replay.names[seat]), " ", h("span", {}, ROLES[side])),
        h("div.disclosure", {}, `${shown.length} of ${dealt} shown`, " ", fallbackTag(argument)),
      ),
    ),
  );
}

function ballotPaper(ballot, opened) {
  return h(
    "div.envelope",
    {
      is: { cast: ballot, opened },
      role: "img",
      "aria-label": opened ? "An opened vote" : ballot ? "A sealed vote" : "No vote yet",
    },
    h("span.paper", { "data-call": opened ? ballot.vote : null }, opened && CALLS[ballot.vote]),
    envelope(),
  );
}

function juror({ replay, event, beat, seat: watched }, trial, index, controls) {
  const { seat, dealt, last, whisper, ballot } = trial.jurors[index];
  const opened = trial.unveiled >= ENVELOPES;
  const busy = (event === last && beat === 0) || event === ballot;
  const call = ballot?.vote ?? last?.lean;
  const right = trial.unveiled >= HELD_CARDS ? ballot.vote === trial.verdict.truth : undefined;
  const hidden = last && !last.lean;
  const unheard =
    replay.scenario.roles[watched] === JUROR ? "No whisper heard." : "Out of earshot.";
  const words = ballot
    ? bubble(ballot, {
        quiet: ballot.vote ? "Gives no reason." : "Has sealed a vote.",
        fresh: busy,
        lead: "Reason",
      })
    : bubble(whisper, {
        quiet: trial.balloting
          ? "Deciding…"
          : hidden
            ? unheard
            : last
              ? "Keeps quiet."
              : "Listening.",
        fresh: busy && whisper === last,
        stale: whisper?.round < trial.round && !hidden,
        lead: `Whisper, round ${whisper?.round + 1}`,
      });
  const stance = ballot?.vote
    ? `votes ${CALLS[call]}`
    : call in TILTS
      ? `leans ${CALLS[call]}`
      : hidden
        ? "lean hidden"
        : "undecided";
  return h(
    "div.juror",
    { style: { "--seat": colourOf(JUROR + index) } },
    cog(JUROR + index, {
      busy: busy && Boolean(event.text),
      mood: moodOf(right),
      dress: collar(JURY_CLOTHS[index]),
    }),
    words,
    h(
      "div.rail",
      {},
      balance(TILTS[call] ?? 0),
      h(
        "div.plate",
        {},
        h(
          "div",
          {},
          h("b", {}, replay.names[seat]),
          " ",
          right !== undefined && h("span.tag", {}, right ? "✓ right" : "✗ wrong"),
          fallbackTag(ballot ?? last),
        ),
        h("div.stance", { "data-call": call }, stance),
      ),
      dealt > 0 &&
        privateHand(trial.jurors[index], replay.names[seat], JURY_CLOTHS[index], controls),
      trial.balloting && ballotPaper(ballot, opened),
    ),
  );
}

export function mount(element) {
  let moment;
  let reading = null; // the slot under the pointer
  const read = (slot) => {
    reading = slot;
    draw();
  };
  // A finger cannot point, so its tap only reads a card.
  let touched = false;
  element.addEventListener("pointerdown", ({ pointerType }) => (touched = pointerType !== "mouse"));
  element.addEventListener("keydown", () => (touched = false));
  const pick = (card) => {
    const box = boxFor(card);
    if (box && !box.closest("[hidden]") && !touched) box.click();
  };
  const controls = { read, boxFor, pick };
  const draw = () => {
    const trial = fold(moment);
    const [prosecution, defence] = trial.advocates.map((advocate) =>
      podium(moment, trial, advocate),
    );
    patch(
      element,
      h(
        "div.court",
        {},
        h("div.well", {}, bench(moment.replay, trial), prosecution, defence),
        evidenceTable(trial, moment.event, reading, controls),
        h(
          "section.jury",
          { "aria-label": "The jury" },
          trial.jurors.map((_, index) => juror(moment, trial, index, controls)),
        ),
        scalesOfEvidence(trial),
      ),
    );
  };
  document.addEventListener("change", ({ target }) => moment && target.closest(".desk") && draw());
  return (next) => {
    if (!element.querySelector(`[data-slot="${reading}"]:is(:hover, :focus-visible)`))
      reading = null;
    moment = next;
    draw();
  };
}
