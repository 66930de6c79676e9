// What a stage provides, and what stands in for each part that a game's stage.js leaves out.
//
// A `moment` is { replay, events, event, beat, seat, cue, showing, playing, speed }: the events so
// far as `seat` saw them (null for the audience), the last of them, and which of its beats is on.
// `cue` changes whenever a beat starts, and `showing` whenever another replay is opened. A move's
// event also has its `origin`.
import { h, patch } from "./dom.js";

const COMMON_KEYS = ["kind", "seat", "origin", "scripted", "text", "notes"];

export const plain = {
  /** Whether the stage can draw this replay's scenario and events. */
  accepts: () => true,

  /** By seat: the role's name, which cog plays it, and its place on the scoreboard. */
  cast: (replay) =>
    replay.names.map((_, seat) => ({ role: `Seat ${seat}`, look: seat, place: seat })),

  /** How many milliseconds each beat of the event lasts. Their number must not depend on secrets. */
  beats: () => [1200],

  /** The turn that a beat belongs to. The scrubber is marked wherever this changes. */
  chapter: (event) => (Number.isInteger(event.turn) ? `Turn ${event.turn}` : undefined),

  /** The events so far, less what the seat did not know. A stage without it has no seat switch. */
  seal: undefined,

  /** The event's line in the feed, as { says, quote, notes }, or nothing. */
  describe(event) {
    const rest = Object.entries(event).filter(([key]) => !COMMON_KEYS.includes(key));
    const details = rest.map(([key, value]) => `${key} ${JSON.stringify(value)}`).join(", ");
    return { says: details ? `${event.kind}: ${details}` : event.kind, quote: event.text };
  },

  /** By seat: the score so far, or nothing where it is not known. */
  scores: () => [],

  /** The words of the end card. It may also give `more`, an element to go under them. */
  ending: () => ({ headline: "The game is over", detail: "" }),

  /**
   * Takes the stage's element and { pause, repeat, whenHidden }, and returns the function that
   * draws a moment. `repeat()` starts the beat again, and undoes a `pause()`. `whenHidden(action)`
   * says what to do if a message takes the stage's place.
   */
  mount:
    (element) =>
    ({ event }) => {
      const { says, quote } = plain.describe(event);
      patch(element, h("div.plain", {}, h("h2", {}, says), quote && h("p.speech", {}, quote)));
    },

  /** The turn that a seat's state frame, or a move's event, is in. */
  turnOf: (view) => view.turn,

  /** The public replay, plus what a person's seat knows from its `turns`: [{ view, move }]. */
  inform: (replay) => replay,

  /**
   * A person's controls for one turn, as { title, fields, move, warning }. `move()` gives the
   * move's JSON, or throws an Error that says what is missing. `warning()`, if there is one, may
   * give a sentence that the person must see before the move is sent. It takes the seat's view and
   * { table, turns, pause, repeat }: `table()` gives the public replay, if any, and the others are
   * as for `inform` and `mount`. A reload puts back the value of each input, menu and text box, and
   * sends it an `input` and a `change` event.
   */
  desk(view) {
    const box = h("textarea", { rows: 4, "aria-label": "Your move, as JSON" });
    const fields = [h("pre", {}, JSON.stringify(view, null, 1)), box];
    return { title: "Your move, as JSON", fields, move: () => JSON.parse(box.value) };
  },
};
