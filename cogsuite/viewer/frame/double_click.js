// Some buttons move the page, and the second half of a double click would then press something else.

export function dropStraySecondClicks() {
  let hasMoved = () => false; // whether the button that the first half pressed has left its place
  const onclick = (event) => {
    const { target, clientX, clientY, detail } = event;
    if (detail === 1) {
      const button = target.closest("button");
      hasMoved = () => button && !button.contains(document.elementFromPoint(clientX, clientY));
    } else if (detail > 1 && hasMoved()) {
      event.preventDefault();
      event.stopPropagation();
    }
  };
  addEventListener("click", onclick, { capture: true });
}
