// Every press in the console passes here. A button takes one only if a person can have meant it: it is not the
// second of two, the button has stood still for a moment, and nothing that it is part of is waiting for the server.

const STILL_MS = 500;

/** Each button's place on the screen with its words, and its timer until it has stood still. */
const places = new WeakMap();
const unsettled = new WeakMap();
let lastPressed = null;

const isBusy = (button) => button.closest("[aria-busy]") !== null;

/** Unlike `disabled`, this lets a button keep the focus. */
function mark(button) {
  if (isBusy(button) || unsettled.has(button)) button.setAttribute("aria-disabled", "true");
  else button.removeAttribute("aria-disabled");
}

function unsettle(button) {
  clearTimeout(unsettled.get(button));
  const settle = () => {
    unsettled.delete(button);
    mark(button);
  };
  unsettled.set(button, setTimeout(settle, STILL_MS));
  mark(button);
}

/** Calls `moved` with each button that is new, is elsewhere, says something else, or has come out from behind a dialog.
 * One that only shows the rest of a list can do no harm. */
function survey(moved) {
  const dialogs = document.querySelectorAll("dialog[open]").length;
  for (const button of document.querySelectorAll("button:not(.rest)")) {
    const { x, y } = button.getBoundingClientRect();
    const place = [Math.round(x), Math.round(y), dialogs, button.textContent].join();
    if (places.get(button) !== place) moved(button);
    places.set(button, place);
  }
}

new MutationObserver(() => survey(unsettle)).observe(document.body, { subtree: true, childList: true, attributeFilter: ["open", "hidden"] });
// The person moved these.
addEventListener("scroll", () => survey(() => {}), { capture: true, passive: true });

function refuse(event) {
  event.preventDefault();
  event.stopPropagation();
}

addEventListener("click", (event) => {
  const control = event.target.closest("button, a, label, summary");
  const isButton = control?.matches("button");
  // A key has no `detail`, and goes to what has the focus wherever that has moved.
  const isSecond = event.detail > 1 && (isButton || control !== lastPressed);
  const isEarly = event.detail > 0 && unsettled.has(control);
  if (control && (isSecond || isEarly || isBusy(control))) return refuse(event);
  lastPressed = control;
  if (isButton) unsettle(control);
}, { capture: true });

addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && refuse(event), { capture: true });

/** Turns off the controls in `scope` while `work` runs. */
export async function busy(scope, work) {
  if (scope.hasAttribute("aria-busy")) return work();
  const markAll = () => [scope, ...scope.querySelectorAll("button")].filter((one) => one.matches("button")).forEach(mark);
  scope.setAttribute("aria-busy", "true");
  markAll();
  try {
    return await work();
  } finally {
    scope.removeAttribute("aria-busy");
    markAll();
  }
}
