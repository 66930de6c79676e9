// The courtroom's drawings: suspects, evidence, scales, envelopes and robes.
import { h, icon } from "viewer/dom.js";

const INK = "#241a14";
const BRASS = "#e3b862";
const fill = (d, colour) => h("path", { d, fill: colour });
const line = (d, stroke, width = 1.6) =>
  h("path", { d, fill: "none", stroke, "stroke-width": width });
const disc = (cx, cy, r, colour) => h("circle", { cx, cy, r, fill: colour });

const SKINS = ["#f3cfae", "#c98f63", "#e8b48c", "#8d5a3b", "#f7dcc4"];
const HAIRS = ["#2b2024", "#7a3f1f", "#d8d3cb", "#c78a35"];
const COATS = ["#7d2f3f", "#2f5d62", "#3b3f72", "#7b5a24", "#4c2f62", "#2f3a44"];
// Each gives what lies behind the head, and what lies over it.
const STYLES = [
  (hair) => [disc(30, 13, 7, hair), fill("M17 32q-1-15 13-15t13 15q-4-9-13-10q-9 1-13 10z", hair)],
  (hair) => [
    null,
    [
      fill("M17 33v-9h26v9l-3-7H20z", hair),
      fill("M19 5h22l-1 17H20zM12 21h36v4H12z", "#1c1820"),
      fill("M20 17h20v4H20z", "#a8403c"),
    ],
  ],
  (hair) => [
    fill("M14 46q-3-30 16-30t16 30z", hair),
    fill("M17 30q0-13 13-13t13 13q-12 0-17-7q-2 6-9 7z", hair),
  ],
  (hair) => [null, fill("M17 33q-3-14 6-16q4-5 13-2q10 2 7 18l-3-9q-10 2-17-2z", hair)],
  (hair, coat) => [
    fill("M15 42q-2-20 15-20t15 20z", hair),
    [
      fill("M19 23q1-12 11-12t11 12zM7 25q23-10 46 0q-23 5-46 0z", coat),
      fill("M37 19q2-14 14-14q-2 11-14 14z", "#f5ead2"),
    ],
  ],
  (hair) => [
    [
      [18, 30],
      [19, 21],
      [26, 16],
      [34, 16],
      [41, 21],
      [42, 30],
    ].map(([x, y]) => disc(x, y, 6.5, hair)),
    [
      [23, 22],
      [30, 20],
      [37, 22],
    ].map(([x, y]) => disc(x, y, 4.5, hair)),
  ],
];
const TRIMMINGS = [
  () => [line("M28 33a3.6 3.6 0 1 0 0 .1M39.2 33a3.6 3.6 0 1 0 0 .1M28 33h4", INK, 1)],
  () => [22, 26, 30, 34, 38].map((x) => disc(x, 59 - (x - 30) ** 2 / 16, 1.9, "#fff6e3")),
  () => fill("M30 56l-7-3v7zM30 56l7-3v7z", BRASS),
  () => [disc(17, 39, 1.8, BRASS), disc(43, 39, 1.8, BRASS), disc(42, 62, 2.6, BRASS)],
];

/** A bust that follows from the name alone, so a suspect looks the same in every case. */
export function portrait(name, { caught }) {
  const hash = [...name].reduce((sum, letter) => (sum * 1830 + letter.codePointAt(0)) % 999983, 0);
  const pick = (options, stride) => options[Math.floor(hash / stride) % options.length];
  const [skin, coat] = [pick(SKINS, 7), pick(COATS, 41)];
  const [behind, over] = pick(STYLES, 1)(pick(HAIRS, 251), coat);
  return h(
    "svg",
    { viewBox: "0 0 60 70", "aria-hidden": true },
    behind,
    fill("M4 70q1-17 20-19h12q19 2 20 19z", coat),
    fill("M23 51l7 14l7-14z", "#f5ead2"),
    fill("M26 42h8v10l-4 4l-4-4z", skin),
    h("ellipse", { cx: 30, cy: 33, rx: 12, ry: 14, fill: skin }),
    [24.5, 35.5].map((x) => disc(x, 33, caught ? 1.9 : 1.4, INK)),
    caught
      ? h("ellipse", { cx: 30, cy: 42, rx: 2, ry: 2.6, fill: INK })
      : line("M27 41.5q3 1.2 6 0", INK, 1.1),
    line("M30 34l-1 4h2", "#0000004d", 1),
    over,
    pick(TRIMMINGS, 1009)(),
  );
}

const KINDS = new Map([
  ["eyewitness", "M2 12q10-13 20 0q-10 13-20 0zM15 12a3 3 0 1 1-6 0a3 3 0 0 1 6 0"],
  ["overheard remark", "M4 5h16v11h-9l-4 4v-4H4zM8 10.5h.1M12 10.5h.1M16 10.5h.1"],
  [
    "physical trace",
    "M5 15v-4a7 7 0 0 1 14 0v3M8.5 19q.5-3 .5-8a3 3 0 0 1 6 0q0 6 1 8M12 11q0 7-.5 10",
  ],
  ["correspondence", "M3 6h18v12H3zM3 7l9 7l9-7"],
  ["money trail", "M5 7c0-4 14-4 14 0s-14 4-14 0v10c0 4 14 4 14 0V7M5 12c0 4 14 4 14 0"],
  ["log entry", "M12 6q-4-3-9-1v13q5-2 9 1q4-3 9-1V5q-5-2-9 1v13"],
  ["lock and key", "M11 15a4 4 0 1 1-8 0a4 4 0 0 1 8 0M10 12l10-8M17 7l3 3M14 9l2 2"],
  ["personal effects", "M19 14a7 7 0 1 1-14 0a7 7 0 0 1 14 0M12 10v4l3 1M12 7V4M10 3h4"],
  ["expert opinion", "M16 10a6 6 0 1 1-12 0a6 6 0 0 1 12 0M14.5 14.5l6 6"],
  ["police interview", "M12 3l8 3q1 11-8 15q-9-4-8-15zM12 8v8M8.5 10l7 4M15.5 10l-7 4"],
]);

export function kindIcon(kind) {
  return icon(KINDS.get(kind) ?? "M6 3h9l4 4v14H6zM9 12h7M9 16h7");
}

/** Guilt is in the left pan. `tilt` runs from -1, all guilt, to 1. */
export function balance(tilt) {
  const angle = 17 * tilt;
  const pan = (side, colour) =>
    h(
      "g.pan",
      { style: { translate: `0 ${(side * 22 * Math.sin((angle * Math.PI) / 180)).toFixed(2)}px` } },
      line(`M${side * 21 - 8} 17l8-17l8 17`, BRASS, 1),
      fill(`M${side * 21 - 10} 17h20q-2 7-10 7t-10-7z`, colour),
    );
  return h(
    "svg.balance",
    { viewBox: "-33 -9 66 44", "aria-hidden": true },
    line("M0-5v37", BRASS, 2.4),
    fill("M-10 35q1-5 10-5t10 5z", BRASS),
    pan(-1, "var(--guilt)"),
    pan(1, "var(--innocence)"),
    h("g.beam", { style: { rotate: `${angle}deg` } }, line("M-22 0h44", BRASS, 2.4)),
    disc(0, 0, 3, BRASS),
  );
}

/** The swags over the bench, with a brass cog for a crest. */
export function valance() {
  const swags = [0, 70, 140, 210].map((x) => [
    fill(`M${x} 0v10q35 32 70 0V0z`, "#8a2a3b"),
    line(`M${x} 10q35 32 70 0`, BRASS, 2),
    line(`M${x} 6q35 24 70 0M${x} 2q35 16 70 0`, "#5c1927", 1.6),
  ]);
  return h(
    "svg",
    { viewBox: "0 0 280 40", "aria-hidden": true },
    swags,
    [70, 210].map((x) => [line(`M${x} 10v9`, BRASS), fill(`M${x - 3} 27l3-10l3 10z`, BRASS)]),
    h("circle", {
      cx: 140,
      cy: 20,
      r: 12.5,
      fill: "none",
      stroke: BRASS,
      "stroke-width": 6,
      pathLength: 20,
      "stroke-dasharray": 1,
    }),
    disc(140, 20, 11.5, BRASS),
    disc(140, 20, 8.5, "#5c1927"),
    line("M140 14v12M134.5 17h11M133 22l2-5l2 5zM143 22l2-5l2 5zM137 26h6", BRASS, 1),
  );
}

export function envelope() {
  return h(
    "svg",
    { viewBox: "0 0 48 30", "aria-hidden": true },
    fill("M0 0l24 16L48 0v30H0z", "#e7d6b0"),
    line("M0 30l18-17M48 30L30 13", "#b9a377", 1),
    h(
      "g.flap",
      {},
      fill("M0 0h48L24 18z", "#f8edd3"),
      h("circle.wax", { cx: 24, cy: 16, r: 5, fill: "#b5362f" }),
    ),
  );
}

/** An advocate's gown and bands, to go behind a cog. */
export function gown(trim) {
  return [
    fill("M-40 70q2-36 26-40h28q24 4 26 40z", "#14121a"),
    line("M-20 36l-3 34M20 36l3 34", trim, 5),
    fill("M-1 38l-1 24l-9-2l4-22zM1 38l1 24l9-2l-4-22z", "#fffaf0"),
  ];
}

export function collar(cloth) {
  return [
    fill("M-34 70q2-34 22-38h24q20 4 22 38z", cloth),
    fill("M-12 36l12 20l12-20z", "#f5ead2"),
  ];
}
