// The end card's place over the stage. The card takes the focus, and gives it back when it goes.
import { h, patch } from "./dom.js";
import { endCard } from "./panels.js";

export class Curtain {
  element = h("div.curtain");
  #closed = false; // until the game is wound back
  #focusBefore = null;

  constructor(timeline) {
    this.timeline = timeline;
    document.addEventListener("keydown", ({ key }) => {
      if (key === "Escape" && this.element.firstChild) this.#close();
    });
  }

  draw(moment, cast, stage) {
    const { element, timeline } = this;
    this.#closed &&= timeline.over;
    const [before, focused] = [element.firstChild, element.contains(document.activeElement)];
    const actions = { again: () => timeline.seek(0, true), close: () => this.#close() };
    const due = timeline.over && !this.#closed;
    patch(element, due && endCard(moment, cast, stage.ending(moment.replay), actions));
    // A framed viewer that plays by itself must not take the focus from the page around it.
    if (due && !before && document.hasFocus()) {
      this.#focusBefore = document.activeElement;
      element.firstChild.focus({ preventScroll: true });
    } else if (!due && focused) this.#focusBefore?.focus({ preventScroll: true });
  }

  #close() {
    this.#closed = true;
    this.timeline.seek(this.timeline.at, false);
  }
}
