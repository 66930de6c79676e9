// A person's seat: the player protocol, around the controls that the stage provides.
import { h, patch } from "./dom.js";
import { keepOpen } from "./socket.js";

const POLICY_VIOLATION = 1008; // a WebSocket close code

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
  turns = []; // by turn: the seat's view, and the move that it sent
  #table = null; // the public replay
  #open = null; // the turn that the desk is showing
  #done = false;
  #send;

  constructor(screen, address) {
    this.screen = screen;
    screen.desk.hidden = false;
    document.body.classList.add("seated");
    this.#rest("Taking your seat…");
    this.#send = keepOpen(address, {
      opened: (send) => send({ type: "register", control: "external" }),
      received: (frame) => this.#receive(frame),
      dropped: () => this.#dropped(),
      finished: (code) => this.#done || this.#dismissed(code),
    });
  }

  /** Shows the public replay, or the last one again, with what this seat knows besides. */
  watch(table = this.#table) {
    this.#table = table;
    if (!table) return;
    this.screen.follow(
      table.results ? table : this.screen.stage.inform(table, this.turns.filter(Boolean)),
    );
  }

  #receive(frame) {
    const ask = ASKS.get(frame.type);
    if (ask) this.#ask(frame.id, frame[ask.view], ask.answer);
    else if (frame.type === "state") this.#see(frame);
    else if (frame.type === "welcome") this.screen.seat = frame.slot;
    else if (frame.type === "refused" && frame.id === this.#open?.id)
      this.#open.report(`Refused: ${frame.reason}`);
    else if (frame.type === "final") this.#finish();
  }

  #see(view) {
    const turn = this.screen.stage.turnOf(view);
    this.turns[turn] = { ...this.turns[turn], view };
    if (view.done) this.#finish();
    else if (turn !== this.#open?.turn)
      this.#rest(view.started ? "The others are moving." : "Waiting for the other seats.");
    this.watch();
  }

  #ask(id, view, answer) {
    // The same turn comes again after a reconnection, and the draft must survive that.
    if (id === this.#open?.id) return this.#open.report("");
    this.#see(view);
    const { stage, desk, timeline } = this.screen;
    const turn = stage.turnOf(view);
    const { title, fields, move } = stage.desk(view, {
      table: () => this.#table,
      pause: () => timeline.pause(),
    });
    const message = h("p.message", { role: "alert" });
    const controls = h("fieldset", {}, fields, h("button.primary.send", {}, "Send"));
    const report = (text, sent = false) => {
      controls.disabled = sent;
      message.classList.toggle("sent", sent);
      patch(message, text);
    };
    const onsubmit = (event) => {
      event.preventDefault();
      try {
        const action = move();
        if (!this.#send({ type: answer, id, action }))
          throw new Error("Not connected. Send it again in a moment.");
        this.turns[turn].move = action;
        report("Sent. Waiting for the others.", true);
        timeline.seek(timeline.last, true);
        scrollTo(0, 0); // on a phone, the stage is above the desk
      } catch (error) {
        report(error.message);
      }
    };
    this.#open = { id, turn, report };
    desk.replaceChildren(
      h("form", { onsubmit, "data-turn": turn }, h("h2", {}, title), controls, message),
    );
  }

  #dropped() {
    if (this.#open) this.#open.report("The connection dropped. Reconnecting…");
    else this.#rest("Cannot reach your seat. Still trying; check the link's slot and token.");
  }

  /** Two windows that kept reconnecting would take the seat from each other for ever. */
  #dismissed(code) {
    if (code !== POLICY_VIOLATION) return false;
    this.#rest(
      "The server has closed this seat, perhaps for another window. Reload to take it back.",
    );
    return true;
  }

  #finish() {
    this.#done = true;
    this.#rest("The game is over. Thank you for playing.");
  }

  #rest(text) {
    this.#open = null;
    this.screen.desk.replaceChildren(h("p.resting", { role: "status" }, text));
  }
}
