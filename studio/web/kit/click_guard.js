// Ignores a press on a control that has only just appeared or moved there, since it was aimed at what was there
// before. Such a control is guarded for a moment: it says that it is disabled, and presses on it are dropped.
//
// A mouse shows where it aims, so only what changes under it or slides into place beside it is guarded. A finger
// may come down anywhere, so on a touch screen all that changes is. What the user scrolls has not changed.
const CONTROLS = `button, a[href], summary, label, select, input:is([type=checkbox], [type=radio]),
  [role=option], [role=row], .q-dialog__backdrop`;
const PRESS_EVENTS = ["mousedown", "mouseup", "click", "auxclick", "dblclick"];
const GUARD_MS = 500;
const SCROLL_MS = 100; // between the events of one scroll, at most
const NEAR = 100; // pixels that a pointer on its way covers before its user can react
const AIMED = 32; // pixels. A pointer that has gone further has been aimed anew.

const guards = new Map(); // by control: its timer, its own aria-disabled, and where the pointer was, if on it
const renamedAt = new WeakMap(); // by control: when its meaning last changed
let places = new Map(); // by control: its box and its meaning, when last seen
let pointer = null;
let underPointer = null;
let isTouch = navigator.maxTouchPoints > 0;
let isStale = false;
let scrolledAt = -Infinity;
let press = null;
let firstOfTwo = null; // the control that a double click began on
let heldKey = null;

// Figures change all the time and leave a control what it was. The step of a timeline's row is what it stands for.
function meaningOf(control) {
  const step = control.closest("[data-step]")?.dataset.step;
  const isNamed = control.matches("button, a, [role=option]");
  const name = control.getAttribute("aria-label") ?? (isNamed ? control.textContent.replace(/\d/g, "") : "");
  return JSON.stringify([name, step, control.getAttribute("href")]);
}

const seen = (control) => control && { control, meaning: meaningOf(control) };
const isSame = (a, b) => a?.control === b?.control && a?.meaning === b?.meaning;
const centre = (box) => ({ x: box.x + box.width / 2, y: box.y + box.height / 2 });
const holds = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;
const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
const pointOf = (event) => ({ x: event.clientX, y: event.clientY });
const controlAt = ({ x, y }) => document.elementFromPoint(x, y)?.closest(CONTROLS) ?? null;

// The style sheet keeps the pointer from a guarded control, and so would hide it from `controlAt`.
function withGuardsLifted(look) {
  for (const control of guards.keys()) control.removeAttribute("data-guarded");
  const found = look();
  for (const control of guards.keys()) control.setAttribute("data-guarded", "");
  return found;
}

function guard(control, spot = null) {
  const { timer, disabled = control.getAttribute("aria-disabled") } = guards.get(control) ?? {};
  clearTimeout(timer);
  guards.set(control, { timer: setTimeout(release, GUARD_MS, control), disabled, spot });
  control.setAttribute("data-guarded", "");
  control.setAttribute("aria-disabled", "true");
}

function release(control) {
  const { timer, disabled } = guards.get(control);
  clearTimeout(timer);
  guards.delete(control);
  control.removeAttribute("data-guarded");
  if (disabled === null) control.removeAttribute("aria-disabled");
  else control.setAttribute("aria-disabled", disabled);
}

function measure() {
  const found = new Map();
  for (const control of document.querySelectorAll(CONTROLS)) {
    if (!isTouch && control.closest(".vue-flow")) continue; // too many to measure in each frame of a pan
    const box = control.getBoundingClientRect();
    if (!box.width) continue;
    // Covered by a dialog or a toast, or scrolled out of sight. A backdrop's middle is always covered.
    if (isTouch && !control.matches(".q-dialog__backdrop")) {
      if (!control.contains(document.elementFromPoint(centre(box).x, centre(box).y))) continue;
    }
    found.set(control, { box, meaning: meaningOf(control) });
  }
  return found;
}

function needsGuard(control, { box, meaning }, before) {
  const old = before.get(control);
  const middle = centre(box);
  if (!old) return isTouch;
  const isNear = pointer !== null && distance(pointer, middle) < NEAR;
  if (old.meaning !== meaning) return isTouch || isNear || control === document.activeElement;
  if (holds(old.box, middle)) return false;
  return isTouch || (isNear && [...before.values()].some((other) => holds(other.box, middle)));
}

// Notes where all controls are, and guards those that have changed unless the user has moved them.
function survey({ isByUser = false } = {}) {
  const [before, wasUnder] = [places, underPointer];
  isStale = false;
  withGuardsLifted(() => {
    places = measure();
    underPointer = pointer && seen(controlAt(pointer));
  });
  for (const [control, { meaning }] of places) {
    if (before.has(control) && before.get(control).meaning !== meaning) renamedAt.set(control, performance.now());
  }
  if (isByUser) return;
  for (const [control, place] of places) if (needsGuard(control, place, before)) guard(control);
  if (underPointer && !isSame(underPointer, wasUnder)) guard(underPointer.control, pointer);
}

function catchUp() {
  if (isStale) survey();
}

function changed() {
  if (!isStale) requestAnimationFrame(catchUp);
  isStale = true;
}

// A scroll that comes with a change is the page's own: a list has shrunk, or follows its newest row.
function scrolled() {
  if (isStale && performance.now() - scrolledAt >= SCROLL_MS) return;
  scrolledAt = performance.now();
  survey({ isByUser: true });
}

function pointed(event) {
  catchUp();
  isTouch = event.pointerType === "touch";
  pointer = isTouch ? null : pointOf(event);
  for (const [control, { spot }] of guards) if (spot && distance(spot, pointOf(event)) > AIMED) release(control);
  underPointer = pointer && seen(withGuardsLifted(() => controlAt(pointer)));
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

function pressed(event) {
  pointed(event);
  const control = withGuardsLifted(() => controlAt(pointOf(event)));
  press = { on: seen(control), isDropped: guards.has(control) };
  if (press.isDropped) drop(event);
}

// What is pressed may also change before it is released.
function pressGoesOn(event) {
  if (!press || (event.isTrusted && !event.detail)) return; // the keyboard's, or a screen reader's
  const control = event.target.closest?.(CONTROLS);
  if (event.type === "mousedown" && !isTouch) {
    // However slow it is, and whatever has scrolled meanwhile, a double click means one control.
    if (event.detail === 2 && control && control !== firstOfTwo) press.isDropped = true;
    firstOfTwo = control;
  }
  const isPressed = control === press.on?.control;
  const isOther = isPressed ? !isSame(seen(control), press.on) : guards.has(control) && event.isTrusted;
  if (isOther || (press.isDropped && event.isTrusted)) drop(event);
  if (event.type === "click") press.on = null;
}

// A held key repeats only on what it first went down on, and not on the dialog that it has opened.
function keyed(event) {
  if (event.key !== "Enter" && event.key !== " ") return;
  catchUp();
  const target = seen(event.target);
  if (!event.repeat) heldKey = target;
  const isPlain = !event.ctrlKey && !event.metaKey;
  const isGuarded = isPlain && renamedAt.get(event.target) > performance.now() - GUARD_MS;
  if (isGuarded || !isSame(target, heldKey)) drop(event);
}

new MutationObserver(changed).observe(document.body, {
  subtree: true,
  childList: true,
  characterData: true,
  attributeFilter: ["class", "style", "open", "hidden", "href", "aria-label", "data-step"],
});
addEventListener("transitionend", changed, true);
addEventListener("scroll", scrolled, true);
addEventListener("resize", () => survey({ isByUser: true }));
addEventListener("pointermove", pointed, true);
document.documentElement.addEventListener("pointerleave", () => (pointer = underPointer = null));
addEventListener("pointerdown", pressed, true);
for (const name of PRESS_EVENTS) addEventListener(name, pressGoesOn, true);
addEventListener("keydown", keyed, true);
