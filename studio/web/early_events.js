// Keeps in order the events from before the page has connected. NiceGUI gives each a timer of its own, so an Enter
// could overtake the text that it confirms. All its events pass through `throttle`.
const pass = window.throttle;
const early = [];

function flush() {
  if (!window.did_handshake) return setTimeout(flush, 10);
  for (const event of early.splice(0)) pass(...event);
}

window.throttle = (...event) => {
  if (early.push(event) === 1 || window.did_handshake) flush();
};
