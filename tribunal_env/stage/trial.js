// A trial at one moment, folded from its events, and what each seat knew of it.

export const PROSECUTOR = 0;
export const DEFENDER = 1;
export const JUROR = 2;
export const ROLES = ["Prosecutor", "Defender", "Juror"];
export const CALLS = { guilty: "guilty", not_guilty: "not guilty", undecided: "undecided" };

// The beats of the verdict event.
export const ENVELOPES = 0;
export const STAMP = 1;
export const SPOTLIGHT = 2;
export const HELD_CARDS = 3;

/** The seats of the prosecutor, the defender and the three jurors. */
export function orderOf({ scenario: { roles } }) {
  return [...roles.keys()].sort((a, b) => roles[a] - roles[b]);
}

/** Whether the ballot opens after this event, which has no event of its own. */
export function closesArgument(event, { config, events }) {
  return (
    event.kind === "whisper" &&
    event.round === config.rounds - 1 &&
    event.seat === events.findLast(({ kind }) => kind === "whisper").seat
  );
}

function without(event, ...keys) {
  return Object.fromEntries(Object.entries(event).filter(([key]) => !keys.includes(key)));
}

/** Votes are sealed from the audience too, until the verdict. */
export function seal(events, replay, seat) {
  const decided = events.some(({ kind }) => kind === "verdict");
  const closed = replay.config.closing_whispers && events.some((e) => closesArgument(e, replay));
  const round = closed ? Infinity : events.findLast(({ kind }) => kind === "round")?.round;
  return events.map((whole) => {
    if (whole.seat === seat) return whole;
    const event = seat === null ? whole : without(whole, "notes");
    if (event.kind === "vote" && !decided) return without(event, "vote", "text", "notes");
    if (event.kind !== "whisper" || seat === null) return event;
    // The other jurors hear a whisper in the next round, and never see a lean.
    const heard = replay.scenario.roles[seat] === JUROR && event.round < round;
    return heard ? without(event, "lean") : without(event, "lean", "text");
  });
}

/** The public feed, plus a person's own cards, whispers and vote, and the whispers they heard. */
export function inform(replay, turns) {
  const views = turns.map(({ view }) => view);
  if (!views.length) return replay;
  const { deck } = replay.scenario;
  const hand = views.at(-1).hand.filter(({ id }) => !deck.some((card) => card.id === id));
  const events = replay.events.map((event) => {
    if (event.seat === views[0].slot) {
      const move = turns.find(({ view }) => view.round === event.round)?.move;
      return move ? { lean: move.lean, text: move.whisper || undefined, ...event } : event;
    }
    // At the ballot a view still holds older whispers, unless the closing round's are heard.
    const next = views.find(
      ({ round, phase }) =>
        round === event.round + 1 && (phase === "argument" || replay.config.closing_whispers),
    );
    const heard =
      event.kind === "whisper" && next?.heard.find(({ name }) => name === replay.names[event.seat]);
    return heard ? { ...event, text: heard.text } : event;
  });
  return { ...replay, events, scenario: { ...replay.scenario, deck: [...deck, ...hand] } };
}

export function fold({ replay, events, event, beat, seat }) {
  const { deck, dealt, roles } = replay.scenario;
  const latest = (kind, mover) =>
    events.findLast((each) => each.kind === kind && each.seat === mover);
  const verdict = events.find(({ kind }) => kind === "verdict");
  const unveiled = !verdict ? -1 : event === verdict ? beat : HELD_CARDS;
  const record = events
    .filter(({ kind }) => kind === "argue")
    .flatMap(({ cards = [] }) => cards.map((id) => deck.find((card) => card.id === id)));
  const order = orderOf(replay);

  const advocates = [PROSECUTOR, DEFENDER].map((side) => {
    const known = unveiled >= HELD_CARDS || roles[seat] === side;
    return {
      side,
      seat: order[side],
      dealt: dealt[side],
      shown: record.filter((card) => card.holder === side),
      held: known ? deck.filter((card) => card.holder === side && !record.includes(card)) : [],
      argument: latest("argue", order[side]),
    };
  });
  const jurors = order.slice(JUROR).map((juror, index) => {
    const whispers = events.filter((each) => each.kind === "whisper" && each.seat === juror);
    const last = whispers.at(-1);
    // While this round's whisper is out of earshot, a juror still has the one before.
    const whisper =
      last && !last.lean && !last.text && whispers.at(-2)?.text ? whispers.at(-2) : last;
    // The audience is told the jurors' cards as it is their whispers, but a live feed has neither.
    const known = unveiled >= HELD_CARDS || seat === null || seat === juror;
    return {
      seat: juror,
      dealt: replay.config.private_cards ?? 0,
      cards: known ? deck.filter((card) => card.holder === JUROR + index) : [],
      last,
      whisper,
      ballot: latest("vote", juror),
    };
  });
  const balloting =
    events.some(({ kind }) => kind === "vote") || (closesArgument(event, replay) && beat > 0);
  const round = events.findLast((each) => "seat" in each)?.round; // of the latest move
  return { advocates, jurors, record, verdict, unveiled, balloting, round };
}
