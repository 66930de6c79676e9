// What the page tells the platform that frames it, and the platform's own checks.

export function tell(type, more = {}) {
  if (window.parent !== window)
    window.parent.postMessage({ src: "coworld-replay", type, ...more }, "*");
}

export function reportReady() {
  const { dataset } = document.documentElement;
  delete dataset.replayError;
  dataset.replayLoaded = "true";
  setTimeout(() => tell("ready"), 0); // an animation frame would never come off screen
}

export function reportError(message) {
  const { dataset } = document.documentElement;
  delete dataset.replayLoaded;
  dataset.replayError = message;
  tell("error", { message });
}
