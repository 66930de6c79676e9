// The page's sockets: where they are, and keeping them open.

const [FIRST_WAIT_MS, LONGEST_WAIT_MS] = [250, 5000];

/** The `address` parameter if there is one, or else the route beside this page's own. */
export function addressOf(client) {
  const page = new URL(location.href);
  const url = new URL(page.searchParams.get("address") ?? page, page);
  if (!page.searchParams.has("address"))
    url.pathname = url.pathname.replace(/\/client\/\w+\/?$/, `/${client}`);
  url.protocol = url.protocol.replace("http", "ws");
  url.hash = "";
  return url;
}

/** The spectators' socket beside a player's, without the seat's token. */
export function publicAddress(player) {
  const url = new URL(player);
  url.pathname = url.pathname.replace(/\/player$/, "/global");
  for (const key of ["slot", "token"]) url.searchParams.delete(key);
  return url;
}

/**
 * Connects, and connects again after every drop, until `finished(code)`, which is given the close
 * code. Returns { send, close }.
 */
export function keepOpen(url, { opened, received, dropped, finished }) {
  let socket;
  let wait = FIRST_WAIT_MS;
  const send = (frame) => {
    const open = socket.readyState === WebSocket.OPEN;
    if (open) socket.send(JSON.stringify(frame));
    return open;
  };
  const connect = () => {
    socket = new WebSocket(url);
    socket.onopen = () => opened?.(send);
    socket.onmessage = ({ data }) => {
      wait = FIRST_WAIT_MS;
      const frame = parse(data);
      if (frame) received(frame);
    };
    socket.onclose = ({ code }) => {
      if (finished(code)) return;
      dropped();
      setTimeout(connect, wait);
      wait = Math.min(2 * wait, LONGEST_WAIT_MS);
    };
  };
  const close = () => socket.close();
  connect();
  // A browser keeps a page for its Back button, socket and all, and the seat would seem taken.
  addEventListener("pagehide", close);
  return { send, close };
}

function parse(data) {
  try {
    return JSON.parse(data);
  } catch {
    return null; // the protocol ignores frames that are not JSON
  }
}
