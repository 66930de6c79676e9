// The entry: where this page's game comes from.
import { h } from "./dom.js";
import { dropStraySecondClicks } from "./double_click.js";
import { tell } from "./host.js";
import { plain } from "./plain.js";
import { compressionOf, decode, gather } from "./replay.js";
import { Screen } from "./screen.js";
import { Seat } from "./seat.js";
import { addressOf, keepOpen, publicAddress } from "./socket.js";

// A local server stays for as long as a page keeps its socket, so that the ending can be reloaded.
const STAY_AFTER_END_MS = 60_000;

/** `replaced()` is called, and the watching ends, if another game has taken the address. */
function watchLive(screen, address, { follow, replaced, unreachable }) {
  let first; // frame
  let done = false;
  let leaving;
  const { close } = keepOpen(address, {
    opened: (send) => send({ type: "page" }),
    received(frame) {
      if (done) return;
      if (frame.type === "absent" || frame.type === "awaited") screen.mark(frame.type, frame.slots);
      if (frame.type !== "state") return;
      first ??= frame;
      if (frame.gameId !== first.gameId) {
        done = true;
        close();
        return replaced();
      }
      done = frame.done;
      screen.status(done || frame.started ? "" : "Waiting for players");
      follow(frame);
    },
    dropped() {
      screen.status("Reconnecting…");
      if (!screen.replay) screen.notice("Cannot reach the game. Still trying…");
      unreachable?.();
    },
    finished: () => done,
  });
  screen.afterDraw(() => {
    if (screen.timeline.over) leaving ??= setTimeout(close, STAY_AFTER_END_MS);
  });
}

async function download(url) {
  tell("phase", { phase: "replay_fetch_start" });
  const response = await fetch(url).catch(() => {
    throw new Error(
      "The replay could not be fetched: its server did not answer, or does not share it with this page.",
    );
  });
  if (!response.ok)
    throw new Error(`The replay could not be fetched: its server answered ${response.status}.`);
  const bytes = await gather(response.body ?? new Blob().stream());
  tell("phase", {
    phase: "replay_fetch_end",
    bytes: bytes.byteLength,
    compressed: Boolean(compressionOf(bytes)),
  });
  return bytes;
}

const SOURCES = {
  embedded(screen, { replay, opening }) {
    screen.timeline.looping = false; // only the platform wants its viewers to start again
    screen.show(replay);
    if (opening) screen.openAt(opening);
  },

  global: (screen) =>
    watchLive(screen, addressOf("global"), {
      follow: (frame) => screen.follow(frame),
      replaced: () => location.reload(),
    }),

  player(screen) {
    const address = addressOf("player");
    const seat = new Seat(screen, address);
    watchLive(screen, publicAddress(address), {
      follow: (frame) => seat.watch(frame),
      replaced: () => seat.leave(),
      unreachable: () => seat.playUnseen(),
    });
  },

  replay(screen) {
    let shown = false;
    keepOpen(addressOf("replay"), {
      received(frame) {
        if (frame.type !== "replay") return;
        shown = true;
        screen.show(frame);
      },
      dropped: () => screen.fail("Cannot reach the replay. Still trying…"),
      finished: () => shown,
    });
  },

  bundle(screen, { title }) {
    let latest; // a slow download must not replace a replay that was opened after it
    const open = async (bytes) => {
      latest = bytes;
      try {
        const replay = await decode(await bytes);
        tell("phase", { phase: "replay_parsed" });
        if (latest === bytes) screen.show(replay);
      } catch (error) {
        if (latest === bytes) screen.fail(error.message);
      }
    };
    const openFile = ({ files: [file] }) => file && open(gather(file.stream()));
    const openLink = () => {
      const [url] = [location.hash.slice(1), location.search]
        .map((part) => new URLSearchParams(part).get("replay"))
        .filter(Boolean);
      if (url) open(download(url));
      else screen.notice(`Drop a ${title} replay here to watch it.`);
    };
    const onchange = ({ target }) => {
      openFile(target);
      target.value = ""; // or the same file could not be chosen again
    };
    screen.offer(
      h("label.button", {}, "Choose a replay", h("input.unseen", { type: "file", onchange })),
    );
    window.ondragover = (event) => event.preventDefault();
    window.ondrop = (event) => {
      event.preventDefault();
      openFile(event.dataTransfer);
    };
    window.onhashchange = openLink;
    openLink();
  },
};

export function start(stage) {
  tell("loading");
  const setup = JSON.parse(document.getElementById("setup").textContent);
  const screen = new Screen(setup, { ...plain, ...stage });
  dropStraySecondClicks();
  tell("phase", { phase: "bundle_ready" });
  try {
    SOURCES[setup.source](screen, setup);
  } catch (error) {
    screen.fail(`The game cannot be opened: ${error.message}`);
  }
}
