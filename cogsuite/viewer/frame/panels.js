// The scoreboard, the event feed and the end card.
import { cog, colourOf } from "./cogs.js";
import { h, icon, signed } from "./dom.js";

const WARNING = "M12 4l9 16H3zM12 10v4M12 17v.1";

// By origin: why a move was not the player's own.
const NOT_OWN = new Map([
  ["fallback", "The seat gave no usable move in time, so a baseline moved for it"],
  ["stand-in", "Nobody was in the seat, so a baseline moved for it"],
]);

/** The mark on a move that a baseline made in the player's place, or nothing. */
export function fallbackTag(event) {
  const title = NOT_OWN.get(event?.origin);
  return title && h("span.tag.fallback", { title }, icon(WARNING), event.origin);
}

function seatRow(replay, { seat, role, look }, score, { tags, mood, named = true, own }) {
  const policy = replay.policyNames[seat];
  return h(
    "li.seat",
    { is: { own }, "data-seat": seat, style: { "--seat": colourOf(look) } },
    cog(look, { mood }),
    h(
      "div.who",
      {},
      h("div", {}, h("b.alias", {}, replay.names[seat]), " ", h("span.role", {}, role), " ", tags),
      named && h("div.policy", { title: policy }, policy),
    ),
    score == null
      ? h("span.score.unknown", { title: "Not known yet" }, "–")
      : h("data.score", { value: score }, signed(score)),
  );
}

/** `named` is whether to give the policies' names. `absent` and `awaited` list seats. */
export function scoreboard(moment, cast, scores, { named, absent = [], awaited = [] }) {
  const { replay, events, seat: watched } = moment;
  return cast
    .toSorted((a, b) => a.place - b.place)
    .map((member) => {
      const { seat } = member;
      const [fallbacks, standIns] = ["fallback", "stand-in"].map(
        (origin) => events.filter((event) => event.seat === seat && event.origin === origin).length,
      );
      const tags = [
        seat === watched && h("span.tag", {}, "this view"),
        fallbacks > 0 && h("span.tag.warn", {}, `${fallbacks} fell back`),
        standIns > 0 && h("span.tag.warn", {}, `${standIns} by a stand-in`),
        absent.includes(seat) && h("span.tag", {}, "not connected"),
        awaited.includes(seat) && seat !== replay.person && h("span.tag", {}, "to move"),
      ];
      return seatRow(replay, member, scores[seat], { tags, named });
    });
}

export function feed({ replay, events, beat }, cast, stage) {
  const notebooks = [];
  let heading;
  return events.flatMap((event, index) => {
    const latest = index === events.length - 1;
    const line = stage.describe(event, replay, latest ? beat : Infinity);
    if (!line) return [];
    const [chapter, before] = [stage.chapter(event, replay, 0) ?? heading, heading];
    const member = cast.find(({ seat }) => seat === event.seat);
    const noted = line.notes && line.notes !== notebooks[event.seat];
    heading = chapter;
    if (noted) notebooks[event.seat] = line.notes;
    return [
      chapter !== before && h("li.heading", {}, chapter),
      h(
        "li.entry",
        { is: { latest }, style: member ? { "--seat": colourOf(member.look) } : {} },
        h(
          "p",
          {},
          member && [h("b", {}, replay.names[event.seat]), " "],
          line.says,
          " ",
          fallbackTag(event),
        ),
        line.quote && h("p.speech", {}, line.quote),
        noted && h("details", {}, h("summary", {}, "Notebook"), h("p.speech", {}, line.notes)),
      ),
    ];
  });
}

export function endCard({ replay, seat }, cast, { headline, detail, more }, { again, close }) {
  const { scores, reason } = replay.results;
  const ranked = cast.toSorted((a, b) => scores[b.seat] - scores[a.seat] || a.place - b.place);
  return h(
    "section.end-card",
    { role: "dialog", "aria-label": "Result", tabindex: -1 },
    h("h2", {}, headline),
    h("p", {}, detail),
    reason === "deadline" && h("p.cut-short", {}, "Time ran out, so the game was cut short."),
    h(
      "ol",
      {},
      ranked.map((member) => {
        const score = scores[member.seat];
        const own = member.seat === (replay.person ?? seat);
        const tags = own && h("span.tag", {}, "person" in replay ? "you" : "this view");
        return seatRow(replay, member, score, { tags, own, mood: score > 0 ? "glad" : "glum" });
      }),
    ),
    more,
    h(
      "div.actions",
      {},
      h("button.primary", { onclick: again }, "Watch again"),
      h("button", { onclick: close }, "Close"),
    ),
  );
}
