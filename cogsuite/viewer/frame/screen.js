// The frame around a stage: it turns a replay into beats, and draws the moment of each.
import { cog } from "./cogs.js";
import { Curtain } from "./curtain.js";
import { h, patch } from "./dom.js";
import { reportError, reportReady } from "./host.js";
import { feed, scoreboard } from "./panels.js";
import { checked, ownMovesFirst } from "./replay.js";
import { Timeline } from "./timeline.js";
import { menu, mountTransport } from "./transport.js";

const CURTAIN_MS = 8000;

function beatsOf(replay, stage, longestMove) {
  const beats = [];
  replay.events.forEach((event, index) =>
    stage.beats(event, replay).forEach((ms, beat) => {
      beats.push({
        index,
        beat,
        ms: "origin" in event ? Math.min(ms, longestMove) : ms,
        chapter: stage.chapter(event, replay, beat) ?? beats.at(-1)?.chapter,
      });
    }),
  );
  if (!beats.length) throw new Error("This replay has nothing to show.");
  // The end card has a beat of its own, one past the last event's.
  const final = beats.at(-1);
  if (replay.results?.reason)
    beats.push({ ...final, beat: final.beat + 1, ms: CURTAIN_MS, curtain: true });
  return beats;
}

export class Screen {
  replay = null; // with its events in the order in which `seat` learned of them
  seat = null; // whose view is showing; null is the audience's
  seated = false; // whether the reader is one of the players
  live = false;
  longestMove = Infinity; // the most milliseconds that a beat of a move may last
  timeline = new Timeline(() => this.#guard(() => this.#draw()));
  desk = h("section.desk", { hidden: true, "aria-label": "Your seat" });
  #curtain = new Curtain(this.timeline);
  #logged; // the replay in the order of its log
  #showing = 0; // counts the replays that have been opened
  #status = "";
  #seats = { absent: [], awaited: [] }; // of a live game
  #offered = ""; // a control that is in the header, or else under the notice
  #listeners = [];
  #whenHidden = () => {};
  #parts = {
    chapter: h("span.chapter"),
    status: h("span.status", { role: "status" }),
    viewpoint: menu("Seen by", (value) => this.#watch(value === "" ? null : Number(value))),
    offer: h("span.offer"),
    notice: h("div.notice"),
    stage: h("div.stage"),
    scoreboard: h("ol.scoreboard", { "aria-label": "Scoreboard" }),
    feed: h("ol", { "aria-label": "Events" }),
    caption: h("p.caption"),
    transport: h("div.transport"),
  };
  #drawStage;
  #drawTransport;

  constructor({ game, title }, stage) {
    Object.assign(this, { game, stage });
    const parts = this.#parts;
    const viewpoint = h(
      "label.viewpoint",
      { hidden: !stage.seal },
      h("span", {}, "Seen by"),
      parts.viewpoint,
    );
    const toDesk = h("button.primary.to-desk", { onclick: () => this.goToDesk() }, "Your move");
    document.body.append(
      h(
        "header",
        {},
        h("h1", {}, title),
        parts.chapter,
        parts.status,
        viewpoint,
        parts.offer,
        toDesk,
      ),
      h("main", {}, parts.notice, parts.stage, this.#curtain.element),
      h("aside", {}, this.desk, parts.scoreboard, h("div.feed", { tabindex: 0 }, parts.feed)),
      h("footer", {}, parts.caption, parts.transport),
    );
    this.#drawStage = stage.mount(parts.stage, {
      pause: () => this.timeline.pause(),
      repeat: () => this.timeline.repeat(),
      whenHidden: (listener) => (this.#whenHidden = listener),
    });
    this.#drawTransport = mountTransport(parts.transport, this.timeline);
    this.notice("Loading…");
  }

  /** Plays a finished game from its start. */
  show(replay) {
    this.#guard(() => {
      this.seat = null;
      this.#showing += 1;
      this.timeline.beats = this.#take(replay);
      this.timeline.seek(0, true);
      if (this.replay) reportReady();
    });
  }

  /** Pauses at a seat's last move, as that seat saw it, and keeps a note in the header. */
  openAt({ seat, note }) {
    if (!this.replay) return;
    this.#parts.chapter.after(h("p.opening-note", {}, note));
    this.#watch(this.stage.seal ? seat : null);
    const move = this.replay.events.findLastIndex((each) => each.seat === seat && each.origin);
    this.timeline.seek(
      this.timeline.beats.findLastIndex(({ index }) => index <= move),
      false,
    );
  }

  /** Takes the latest frame of a live game. The first one is joined where it stands. */
  follow(replay) {
    this.#guard(() => {
      const joining = !this.replay;
      const beats = this.#take(replay);
      this.live = !replay.results?.reason;
      if (!joining) return this.timeline.extend(beats);
      Object.assign(this.timeline, { beats, looping: false });
      this.timeline.seek(beats.length - 1, true);
      if (this.replay) reportReady();
    });
  }

  /** What is keeping a live game from being shown, or "". */
  status(text) {
    this.#status = text;
    this.#drawStatus();
  }

  /** Takes the seats that are "absent", or those whose moves are "awaited". */
  mark(how, seats) {
    this.#seats[how] = seats;
    this.timeline.draw();
  }

  /** The other players whom a live game is waiting for, in words, or "". */
  get awaited() {
    if (!this.replay) return "";
    const { names, started, person } = this.replay;
    const { absent, awaited } = this.#seats;
    const others = (started ? awaited : absent).filter((seat) => seat !== person);
    return new Intl.ListFormat("en-GB").format(others.map((seat) => names[seat]));
  }

  /** Leaves a live game where it stands, since no more of it will come. */
  stopFollowing() {
    this.#seats = { absent: [], awaited: [] };
    this.status("Stopped");
    this.timeline.draw();
  }

  /** Keeps a control in reach, whatever is showing. */
  offer(control) {
    this.#offered = control;
  }

  goToDesk() {
    this.desk.scrollIntoView();
    this.desk.querySelector("h2")?.focus({ preventScroll: true });
  }

  afterDraw(listener) {
    this.#listeners.push(listener);
  }

  /** Shows a message in place of the game. */
  notice(message, { failed = false } = {}) {
    this.replay = null;
    this.timeline.stop();
    this.#whenHidden();
    document.body.classList.add("empty");
    const picture = cog(failed ? 0 : 2, { mood: failed ? "glum" : "calm" });
    this.#parts.notice.replaceChildren(
      picture,
      h("p", { role: failed ? "alert" : null }, message),
      this.#offered,
    );
  }

  fail(message) {
    this.notice(message, { failed: true });
    reportError(message);
  }

  #take(replay) {
    this.#logged = checked(replay, this.game, this.stage);
    document.body.classList.remove("empty");
    this.#parts.notice.replaceChildren();
    this.#parts.offer.replaceChildren(this.#offered);
    return this.#arrange();
  }

  /** Orders the events for the seat, and returns their beats. */
  #arrange() {
    const events = ownMovesFirst(this.#logged.events, this.seat, this.stage.turnOf);
    this.replay = { ...this.#logged, events };
    return beatsOf(this.replay, this.stage, this.longestMove);
  }

  #guard(action) {
    try {
      action();
    } catch (error) {
      this.fail(
        error.name === "Error"
          ? error.message
          : `This replay is damaged, and cannot be drawn (${error.message}).`,
      );
    }
  }

  #watch(seat) {
    this.seat = seat;
    this.timeline.beats = this.#arrange();
    this.timeline.draw();
  }

  #draw() {
    const { replay, seat, stage, timeline } = this;
    if (!replay) return;
    const { index, beat, chapter, curtain } = timeline.beats[timeline.at];
    const { cue, playing, speed } = timeline;
    const past = replay.events.slice(0, index + 1);
    const events = stage.seal?.(past, replay, seat) ?? past;
    const [event, showing] = [events.at(-1), this.#showing];
    const moment = { replay, events, event, beat, seat, cue, showing, playing, speed };
    const cast = stage.cast(replay).map((member, place) => ({ ...member, seat: place }));
    const parts = this.#parts;

    document.body.style.setProperty("--speed", Math.max(speed, 1));
    this.#drawStage(moment);
    this.#drawTransport(this.live);
    this.#drawViewpoint(cast);
    this.#drawFeed(moment, cast);
    patch(parts.chapter, chapter);
    const scores = curtain ? replay.results.scores : stage.scores(moment);
    // No player is told which policies it faces, and their names would say how to read them.
    const named = curtain || (seat === null && !(this.seated && this.live));
    const seats = this.live ? this.#seats : {};
    patch(parts.scoreboard, scoreboard(moment, cast, scores, { named, ...seats }));
    this.#curtain.draw(moment, cast, stage);
    this.#drawStatus();
    for (const listener of this.#listeners) listener();
  }

  /** Only the latest beat of a running game is called live. */
  #drawStatus() {
    const { behind, playing } = this.timeline;
    const pace = !behind ? "Live" : playing ? "Catching up" : "Paused";
    patch(this.#parts.status, this.#status || (this.live && pace));
  }

  #drawViewpoint(cast) {
    const { viewpoint } = this.#parts;
    const seats = cast.toSorted((a, b) => a.place - b.place);
    patch(
      viewpoint,
      h("option", { value: "" }, "The audience"),
      seats.map(({ seat, role }) =>
        h("option", { value: seat }, `${this.replay.names[seat]}, ${role}`),
      ),
    );
    viewpoint.value = this.seat ?? "";
    // A feed without the seed is the public one, which lacks what each seat knows.
    viewpoint.disabled = this.live && !("seed" in this.replay.config);
  }

  #drawFeed(moment, cast) {
    const { feed: list, caption } = this.#parts;
    patch(list, feed(moment, cast, this.stage));
    // Spoken only when stepping, since playback would outrun a screen reader.
    caption.ariaLive = moment.playing ? "off" : "polite";
    patch(
      caption,
      [...list.querySelectorAll(".entry:last-child > p")].map((line) => `${line.textContent} `),
    );
  }
}
