// Delivers a click whose control moved away during the press, if the pointer stayed put. A press often ends an
// edit, whose messages then shift the control before the release, and the browser would drop that click.
const CONTROLS = "button, summary, label, a[href]";
const SLACK = 6; // pixels
let press = null;
let isMadeUp = false;

function pressed(event) {
  const isPress = event.isPrimary && event.button === 0 && !event.defaultPrevented; // as by click_guard.js
  const control = isPress ? event.target.closest?.(CONTROLS) : null;
  press = control && { control, x: event.clientX, y: event.clientY };
  isMadeUp = false;
}

function released(event) {
  const { control, x, y } = press ?? {};
  press = null;
  if (!control?.isConnected || control.contains(event.target)) return;
  if (Math.hypot(event.clientX - x, event.clientY - y) > SLACK) return;
  control.click();
  isMadeUp = true;
  setTimeout(() => (isMadeUp = false));
}

// The browser's own click goes to what holds both places, which has had ours already.
function clicked(event) {
  if (isMadeUp) event.stopPropagation();
}

addEventListener("pointerdown", pressed, true);
addEventListener("pointerup", released, true);
addEventListener("click", clicked, true);
