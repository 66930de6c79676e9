// Where a person moves: a turn's form or, when there is nothing to do, a line that says why.
import { h, patch } from "./dom.js";
import { keepDraft } from "./draft.js";

export class Desk {
  #rest = h("div.rest", { tabindex: -1 });
  #form = h("div", { hidden: true });
  #name = null; // of the form
  #message = null;

  constructor(element) {
    this.element = element;
    element.hidden = false;
    element.append(this.#rest, this.#form);
  }

  /** Shows the line, and perhaps one control, in place of the form. The form keeps its contents. */
  rest(text, control) {
    const focused = this.#focused;
    const wasSent = !this.#form.hidden && this.#controls.disabled;
    patch(this.#rest, h("p.resting", { role: "status" }, text), control);
    [this.#rest.hidden, this.#form.hidden] = [false, true];
    if (focused && !this.#rest.contains(focused)) this.#rest.focus({ preventScroll: true });
    // On a phone the form is far below the stage, which is about to show the turn.
    if (wasSent) scrollTo(0, 0);
  }

  /** Shows the form called `name`, from `make()`: { turn, title, fields, submit, edited }. */
  open(name, make) {
    const focused = this.#focused;
    if (this.#name !== name) this.#build(name, make());
    [this.#rest.hidden, this.#form.hidden] = [true, false];
    if (focused && !this.#form.contains(focused))
      this.#form.querySelector("h2").focus({ preventScroll: true });
  }

  /** Has the next `open` make the form afresh. Its draft is kept. */
  forget() {
    this.#name = null;
  }

  /** The line under the open form. A form that has been sent cannot be changed. */
  report(text, sent) {
    const [message, controls] = [this.#message, this.#controls];
    const news = text && text !== message.textContent;
    const focused = this.#focused;
    message.classList.toggle("sent", sent);
    if (text !== message.textContent) patch(message, text);
    if (focused && sent && !controls.disabled) message.focus({ preventScroll: true });
    controls.disabled = sent;
    if (focused && news) message.scrollIntoView({ block: "nearest" });
  }

  #build(name, { turn, title, fields, submit, edited }) {
    // Only a press of its own sends a move. Enter in a field does not, and nor does the second half
    // of a double click or a key that is held down, since those would pass a warning unread.
    const onsubmit = (event) => event.preventDefault();
    const onclick = ({ detail }) => detail < 2 && submit();
    const onkeydown = (event) => {
      if (event.repeat && event.key === "Enter") event.preventDefault();
    };
    const send = h("button.primary.send", { type: "button", onclick, onkeydown }, "Send");
    this.#message = h("p.message", { role: "alert", tabindex: -1 });
    const form = h(
      "form",
      { onsubmit, "data-turn": turn, autocomplete: "off" },
      h("h2", { tabindex: -1 }, title),
      h("fieldset", {}, fields, h("div.sending", {}, send)),
      this.#message,
    );
    const last = send.parentNode.previousElementSibling;
    if (last?.matches(".field")) send.before(last);
    this.#name = name;
    this.#form.replaceChildren(form);
    keepDraft(form, name);
    form.addEventListener("input", edited);
  }

  get #controls() {
    return this.#form.querySelector("fieldset");
  }

  /** What has the focus, if that is in the desk. It is handed on when it is taken away. */
  get #focused() {
    return this.element.contains(document.activeElement) ? document.activeElement : null;
  }
}
