// Reading a replay from bytes, and checking that it can be shown.

const MAX_BYTES = 8_000_000;
const TOO_LARGE = "This file is too large to be a replay.";
// A browser unpacks each piece whole before we can count it, and one byte may become a thousand.
const PIECE_BYTES = 4096;
const FILE_KEYS = "protocol names policyNames config events results scenario origins".split(" ");

/** All of a file or a download, unless it passes the limit. */
export async function gather(stream) {
  const [reader, chunks] = [stream.getReader(), []];
  for (let size = 0, read; !(read = await reader.read()).done; chunks.push(read.value)) {
    if ((size += read.value.length) > MAX_BYTES) {
      reader.cancel();
      throw new Error(TOO_LARGE);
    }
  }
  return new Blob(chunks).arrayBuffer();
}

function inPieces(bytes) {
  let start = 0;
  return new ReadableStream({
    pull(output) {
      if (start >= bytes.byteLength) output.close();
      else output.enqueue(new Uint8Array(bytes.slice(start, (start += PIECE_BYTES))));
    },
  });
}

/** The compression that the first bytes announce, if any. */
export function compressionOf(bytes) {
  const [first, second] = new Uint8Array(bytes);
  if (first === 0x1f && second === 0x8b) return "gzip";
  return (first & 15) === 8 && first >> 4 <= 7 && (first * 256 + second) % 31 === 0
    ? "deflate"
    : null;
}

export async function decode(bytes) {
  const format = compressionOf(bytes);
  let stream = inPieces(bytes);
  if (format) stream = stream.pipeThrough(new DecompressionStream(format));
  try {
    return JSON.parse(new TextDecoder().decode(await gather(stream)));
  } catch (error) {
    if (error.message === TOO_LARGE) throw error;
    throw new Error("This file is not a replay: it is not JSON, or it is cut off.");
  }
}

export function listOf(items, test, length = items?.length) {
  return Array.isArray(items) && items.length === length && items.every(test);
}

export function isText(value) {
  return typeof value === "string";
}

export function isIndex(value, length) {
  return Number.isInteger(value) && value >= 0 && value < length;
}

/** Each move has an origin and a seat. If other events have a seat too, a move has `scripted`. */
function movesOf({ events, origins }) {
  const seated = events.filter((event) => "seat" in event);
  return seated.length === origins?.length ? seated : seated.filter((event) => "scripted" in event);
}

/** A baseline's move in a seat that a person has, or takes later, is given the origin "stand-in". */
function withOrigins({ events, origins, person }) {
  const moves = movesOf({ events, origins });
  const people = new Set(
    moves.filter((_, at) => origins?.[at] === "human").map(({ seat }) => seat),
  );
  people.add(person);
  let at = 0;
  return events.map((event) => {
    if (event !== moves[at]) return event;
    const origin = origins?.[at++];
    const stoodIn = origin === "scripted" && people.has(event.seat);
    return { ...event, origin: stoodIn ? "stand-in" : origin };
  });
}

/** The replay with each move's origin on its event, or an Error that says what is wrong. */
export function checked(replay, game, stage) {
  const found = /^([\w-]{1,40})\.replay\.v(\d{1,4})$/.exec(
    isText(replay?.protocol) ? replay.protocol : "",
  );
  if (!found) throw new Error("This file is not a replay: it names no replay protocol.");
  if (found[0] !== `${game}.replay.v1`) {
    throw new Error(
      `This replay is in the format ${found[0]}, and this viewer shows ${game}.replay.v1.`,
    );
  }
  if (!replay.scenario) {
    throw new Error(
      "This replay does not record what was dealt. Open it with “cogsuite watch FILE”, which adds that.",
    );
  }
  const { names, policyNames, events, results } = replay;
  // An event that is no move may give something else as its seat, such as null for nobody.
  const isEvent = (event) =>
    isText(event?.kind) && !(Number.isInteger(event.seat) && event.seat >= names.length);
  const isSeated = (move) => isIndex(move.seat, names.length);
  const parts = {
    "list of seats": () => listOf(names, isText) && listOf(policyNames, isText, names.length),
    "event log": () =>
      listOf(events, isEvent) && events.length > 0 && movesOf(replay).every(isSeated),
    result: () => !results || listOf(results.scores, Number.isFinite, names.length),
    "record of the game": () => replay.config && stage.accepts(replay),
  };
  for (const [part, holds] of Object.entries(parts)) {
    if (!holds()) throw new Error(`This replay is damaged: its ${part} cannot be read.`);
  }
  return { ...replay, events: withOrigins(replay) };
}

/** The moves of a turn are made at once, so a seat is shown its own before it learns the others. */
export function ownMovesFirst(events, seat, turnOf) {
  const isMove = (event) => "origin" in event;
  const ordered = [];
  let start = 0; // of the turn's moves
  for (const event of events) {
    const before = ordered.at(-1);
    const together = before && isMove(before) && isMove(event) && turnOf(before) === turnOf(event);
    if (!together || turnOf(event) === undefined) start = ordered.length;
    ordered.splice(event.seat === seat ? start : ordered.length, 0, event);
  }
  return ordered;
}

/** A finished game's last frame as a replay file, in an address that a link can download. */
export function asFile(frame) {
  const replay = Object.fromEntries(FILE_KEYS.map((key) => [key, frame[key]]));
  return `data:application/json,${encodeURIComponent(JSON.stringify(replay))}`;
}
