// The cast: five cogs, each with its own teeth, face and colour.
import { h, range } from "./dom.js";

const INK = "#1d1a24";
const PAPER = "#fffaf0";
const line = (d, width = 2.6, stroke = INK) =>
  h("path", { d, fill: "none", stroke, "stroke-width": width });
const shape = (d, fill) => h("path", { d, fill, stroke: INK, "stroke-width": 2 });
const disc = (cx, cy, r, fill, stroke) =>
  h("circle", { cx, cy, r, fill, stroke, "stroke-width": 2.2 });
const eye = (x, y, r) => [disc(x, y, r, INK), disc(x + r / 3, y - r / 3, r / 3, PAPER)];

// `tip` and `root` are a tooth's widths, as shares of the distance between teeth.
const LOOKS = [
  {
    colour: "#f47c68",
    teeth: 12,
    tip: 0.1,
    root: 0.85,
    face: () => [eye(-9, -2, 3.6), eye(9, -2, 3.6), line("M-16-12l11 4.5M16-12L5-7.5", 3.4)],
  },
  {
    colour: "#62b6f2",
    teeth: 8,
    tip: 0.4,
    root: 0.58,
    face: () => [
      [-10, 10].map((x) => [disc(x, -4, 8, PAPER, INK), eye(x, -4, 3.2)]),
      line("M-2-5h4M-18-5l-5-2M18-5l5-2", 2.2),
    ],
  },
  {
    colour: "#6fd3a0",
    teeth: 6,
    tip: 0.36,
    root: 0.52,
    face: () => [
      disc(0, -6, 11, PAPER, INK),
      eye(0, -6, 5.4),
      line("M0-25q-2-16 8-22", 2.4, PAPER),
      disc(9, -48, 4.6, "#ffe38a", INK),
    ],
  },
  {
    colour: "#f3c557",
    teeth: 16,
    tip: 0.42,
    root: 0.55,
    face: () => [
      eye(-9, -6, 3.2),
      disc(9, -6, 7, PAPER, INK),
      eye(9, -6, 3.2),
      shape("M0 3q-6-4-10 1t-8 0q4 9 18 2q14 7 18-2q-4 5-8 0t-10-1z", "#5b3a24"),
      shape("M-17-30q0-21 17-21t17 21z", "#55506b"),
      shape("M-17-36h34v6h-34z", "#c9504a"),
      shape("M-26-31h52q0 6-7 6h-38q-7 0-7-6z", "#55506b"),
    ],
  },
  {
    colour: "#bb9bf7",
    teeth: 10,
    tip: 0.24,
    root: 0.72,
    face: () => [
      shape("M-14-12h28a7 7 0 0 1 0 14h-28a7 7 0 0 1 0-14z", INK),
      line("M-13-3q4-6 8 0M5-3q4-6 8 0", 2.4, "#9ff3ea"),
      range(5).map((petal) =>
        disc(
          24 + 7 * Math.sin(petal * 1.257),
          -28 - 7 * Math.cos(petal * 1.257),
          5,
          "#ffb3cf",
          INK,
        ),
      ),
      disc(24, -28, 4, "#ffe38a", INK),
    ],
  },
];
const MOUTHS = { calm: "M-5 13q5 3 10 0", glad: "M-8 11q8 10 16 0", glum: "M-6 16q6-6 12 0" };

function wheel({ teeth, tip, root }) {
  const corners = [
    [-root, 32],
    [-tip, 41],
    [tip, 41],
    [root, 32],
  ];
  const points = range(teeth).flatMap((tooth) =>
    corners.map(([share, radius]) => {
      const angle = ((tooth + share / 2) / teeth) * 2 * Math.PI;
      return `${(radius * Math.sin(angle)).toFixed(1)} ${(-radius * Math.cos(angle)).toFixed(1)}`;
    }),
  );
  return `M${points.join("L")}z`;
}

export function colourOf(look) {
  return LOOKS[look % LOOKS.length].colour;
}

/** `mood` is calm, glad or glum. A busy cog turns its wheel and talks. `dress` goes behind it. */
export function cog(look, { mood = "calm", busy = false, dress } = {}) {
  const style = LOOKS[look % LOOKS.length];
  return h(
    "svg.cog",
    { viewBox: dress ? "-50 -54 100 124" : "-50 -54 100 100", is: { busy }, "aria-hidden": true },
    dress,
    h("g.wheel", {}, shape(wheel(style), style.colour)),
    disc(0, 0, 28, "#0000002b"),
    disc(0, 0, 25, style.colour),
    disc(0, 0, 25, "#ffffff8c"),
    busy ? h("ellipse.mouth", { cy: 14, rx: 4.5, ry: 4, fill: INK }) : line(MOUTHS[mood]),
    style.face(),
  );
}
