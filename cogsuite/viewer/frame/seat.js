// A person's seat: the player protocol, around the controls that the stage provides.
import { Desk } from "./desk.js";
import { h, patch } from "./dom.js";
import { asFile } from "./replay.js";
import { keepOpen } from "./socket.js";

const POLICY_VIOLATION = 1008; // a WebSocket close code
// A person is waiting to move, and can read what was said once the desk has opened.
const LONGEST_MOVE_MS = 2000;

const DISMISSED =
  "The server has closed this seat, perhaps for another window. Reload to take it back.";
const REPLACED = "This game was stopped, and a new one has its address. Open the new game's link.";
const THANKS = "The game is over. Thank you for playing.";

// By the type of the frame that asks for a move: where it keeps the view, and the answer's type.
const ASKS = new Map([
  ["observation", { view: "observation", answer: "action" }],
  ["turn", { view: "view", answer: "decision" }],
]);

/** A labelled text box with a count of the room left. Its `value` is the text. */
export function textField(label, limit, { rows = 2, value = "", placeholder } = {}) {
  const left = h("small", { "aria-hidden": true });
  const box = h("textarea", { rows, maxlength: limit, placeholder, "aria-label": label }, value);
  box.oninput = () => patch(left, `${box.value.length} / ${limit}`);
  box.oninput();
  const field = h("label.field", {}, h("span", {}, label, left), box);
  return Object.defineProperty(field, "value", { get: () => box.value });
}

export class Seat {
  turns = []; // by turn: the seat's view, and the move that it played
  #slot;
  #view = null; // the latest
  #done = false;
  #asked = null; // the open request, as { id, view, answer, sent, fault }
  #table = null; // the public replay
  #unseen = false; // whether the public replay is out of reach
  #endSeen = false;
  #trouble = ""; // with the connection
  #lost = ""; // why this page no longer has the seat
  #desk;
  #send;

  constructor(screen, address) {
    Object.assign(this, { screen, address });
    this.#desk = new Desk(screen.desk);
    document.body.classList.add("seated");
    Object.assign(screen, { seated: true, longestMove: LONGEST_MOVE_MS });
    screen.afterDraw(() => this.#draw());
    this.#send = keepOpen(address, {
      opened: (send) => send({ type: "register", control: "external", history: true }),
      received: (frame) => this.#receive(frame),
      dropped: () => this.#dropped(),
      finished: (code) => this.#done || this.#dismiss(code),
    }).send;
    this.#draw();
  }

  /** Shows the public replay, or the last one again, with what this seat knows besides. */
  watch(table = this.#table) {
    this.#table = table;
    if (table) {
      const { screen } = this;
      const known = table.results ? table : screen.stage.inform(table, this.turns.filter(Boolean));
      screen.follow({ ...known, person: this.#slot });
    }
    this.#draw();
  }

  /** A person must be able to move even if the stage never loads. */
  playUnseen() {
    this.#unseen = true;
    this.#draw();
  }

  /** Another game has taken the server's address, and the link to this seat is no good in it. */
  leave() {
    this.#lost = REPLACED;
    this.screen.stopFollowing();
    this.#draw();
  }

  #receive(frame) {
    const ask = ASKS.get(frame.type);
    if (ask) {
      // The same request comes again after a reconnection, if no answer to it has arrived.
      this.#see(frame[ask.view]);
      this.#asked = { id: frame.id, view: this.#view, answer: ask.answer, sent: false, fault: "" };
    } else if (frame.type === "state") this.#see(frame);
    else if (frame.type === "played") this.#recall(frame);
    else if (frame.type === "welcome") this.#welcome(frame);
    else if (frame.type === "final") [this.#done, this.#asked] = [true, null];
    else if (frame.type === "refused" && frame.id === this.#asked?.id)
      Object.assign(this.#asked, { sent: false, fault: `Refused: ${frame.reason}` });
    this.watch();
  }

  #welcome({ slot }) {
    this.screen.seat = this.#slot = slot;
    this.#trouble = "";
  }

  #note(view, move) {
    const turn = this.screen.stage.turnOf(view);
    this.turns[turn] = { view, move: move ?? this.turns[turn]?.move };
  }

  /** After a reload the past turns follow the request, whose form may start from them. */
  #recall({ view, move }) {
    const known = this.turns[this.screen.stage.turnOf(view)]?.move;
    this.#note(view, move);
    if (!known && this.#asked && !this.#asked.sent) this.#desk.forget();
  }

  #see(view) {
    const { turnOf } = this.screen.stage;
    this.#note(view);
    this.#view = view;
    if (this.#asked && turnOf(view) !== turnOf(this.#asked.view)) this.#asked = null;
  }

  #dropped() {
    this.#trouble = this.#view
      ? "The connection dropped. Reconnecting…"
      : "Cannot reach your seat. Still trying, but the link may be mistyped or from an earlier game.";
    this.#draw();
  }

  /** Two windows that kept reconnecting would take the seat from each other for ever. */
  #dismiss(code) {
    if (code === POLICY_VIOLATION) this.#lost = DISMISSED;
    this.#draw();
    return Boolean(this.#lost);
  }

  /** The desk keeps step with the stage: it offers no move, and tells no ending, ahead of it. */
  #draw() {
    const [desk, view, asked, table] = [this.#desk, this.#view, this.#asked, this.#table];
    const { timeline, awaited } = this.screen;
    const waiting = `Waiting for ${awaited || "the others"}.`;
    const skip = (label) => h("button.primary", { onclick: () => this.#skip() }, label);
    this.#endSeen ||= timeline.over;
    if (this.#lost) desk.rest(this.#lost);
    else if (this.#endSeen) {
      const file = { href: asFile(table), download: `${this.screen.game}.json` };
      desk.rest(THANKS, h("a.button", file, "Save the replay"));
    } else if (this.#done) {
      if (!table && this.#unseen) desk.rest(THANKS);
      else desk.rest("Every move is in, and the ending follows.", skip("Skip to the result"));
    } else if (!asked) {
      desk.rest(this.#trouble || (view ? waiting : "Taking your seat…"));
    } else if (!asked.sent && !this.#stageShows(asked)) {
      desk.rest("You move once the stage has caught up.", skip("Skip to my move"));
    } else {
      desk.open(`${this.address} ${asked.id}`, () => this.#form(asked));
      const news = asked.sent ? `Sent. ${waiting}` : asked.fault;
      desk.report(this.#trouble || news, asked.sent);
    }
  }

  #skip() {
    this.screen.timeline.catchUp();
    this.screen.goToDesk();
  }

  /** The public replay comes by another socket, and so may be a turn behind the request. */
  #stageShows({ id }) {
    if (!this.#table) return this.#unseen;
    return !this.screen.timeline.behind && this.#table.played >= id - 1;
  }

  #form({ view }) {
    const { stage, timeline } = this.screen;
    const { title, fields, ...form } = stage.desk(view, {
      table: () => this.#table,
      turns: this.turns.filter(Boolean),
      pause: () => timeline.pause(),
      repeat: () => timeline.repeat(),
    });
    const [submit, edited] = [() => this.#submit(form), () => this.#complain("")];
    return { turn: stage.turnOf(view), title, fields, submit, edited };
  }

  #complain(fault) {
    this.#asked.fault = fault;
    this.#draw();
  }

  /** A warning holds the move back unless it is the one that is showing. */
  #submit({ move, warning }) {
    const [asked, doubt] = [this.#asked, warning?.()];
    if (doubt && doubt !== asked.fault) return this.#complain(doubt);
    try {
      asked.sent = this.#send({ type: asked.answer, id: asked.id, action: move() });
      asked.fault = asked.sent ? "" : "Not connected. Send it again in a moment.";
      this.screen.timeline.catchUp(); // so that a paused stage goes on to show the turn
    } catch (error) {
      asked.fault = error.message;
    }
    this.#draw();
  }
}
