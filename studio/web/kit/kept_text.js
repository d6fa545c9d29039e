// Notes each edit in the browser's storage until the server says that it is safe. See kept_text.py.
import { typedText } from "typed_text";

const PREFIX = "studio-kept ";
const LASTS_MS = 30 * 24 * 3600 * 1000;
const WRITE_MS = 150;
const READERS = {
  text: (field) => field.typedText(),
  choice: (field) => field.querySelector("select").value,
  switch: (field) => field.querySelector("input").checked,
  rows: (field) => field.firstElementChild.childElementCount,
};

const project = document.querySelector("meta[name=studio-project]")?.content;
const nameOf = JSON.stringify;
const isSame = (a, b) => JSON.stringify(a) === JSON.stringify(b);
// The server cannot read half of a surrogate pair.
const wellFormed = (_, value) => (typeof value === "string" ? value.replace(/\p{Surrogate}/gu, "\ufffd") : value);

const fieldsOf = (part) =>
  [part, ...part.querySelectorAll("[data-entry]")].filter((each) => each.dataset.entry && each.closest("[data-keep]") === part);
const entriesOf = (part) => part && fieldsOf(part).map((each) => [each.dataset.entry, READERS[each.dataset.entry](each)]);

// What this tab's last page left here and, unless it only reloads, what closed tabs did.
function takeOver() {
  const isReload = performance.getEntriesByType("navigation")[0]?.type === "reload";
  const found = [];
  for (const item of Object.keys(localStorage).filter((each) => each.startsWith(PREFIX))) {
    const left = JSON.parse(localStorage[item]);
    const isFree = item === sessionStorage[PREFIX] || (left.isClosed && !isReload);
    const isOurs = isFree && left.project === project && left.path === location.pathname;
    if (isOurs) found.push(left);
    if (isOurs || left.at < Date.now() - LASTS_MS) localStorage.removeItem(item);
  }
  return found.sort((a, b) => a.at - b.at).flatMap((left) => left.records);
}

export default {
  template: "<span hidden></span>",
  mixins: [typedText],
  created() {
    this.records = new Map();
    this.item = PREFIX + (performance.timeOrigin + Math.random());
  },
  mounted() {
    try {
      for (const record of takeOver()) this.records.set(nameOf(record.key), record);
      sessionStorage[PREFIX] = this.item;
    } catch {
      // Storage is switched off. `write` finds that out too.
    }
    if (this.records.size) {
      this.write();
      this.send(JSON.stringify([...this.records.values()], wellFormed));
    }
    for (const type of ["studio-typed", "change"]) document.addEventListener(type, this.note);
    addEventListener("studio-rescued", this.rescue);
    addEventListener("pagehide", () => this.write(true));
    addEventListener("pageshow", () => this.write());
    addEventListener("beforeunload", (event) => {
      if (!this.write() && !window.socket.connected) event.preventDefault();
    });
  },
  methods: {
    note({ type, target }) {
      const kind = target.closest("[data-entry]")?.dataset.entry;
      const part = target.closest("[data-keep]");
      if (!part || !(type === "change" ? ["choice", "switch"] : ["text"]).includes(kind)) return;
      const key = JSON.parse(part.dataset.keep);
      const base = this.records.get(nameOf(key))?.base ?? part.dataset.base;
      this.put({ key, base, entries: entriesOf(part), page: window.clientId });
    },
    // For a field that has left the page, and whose text is edited elsewhere.
    rescue({ detail: { field, text } }) {
      const part = field.closest("[data-keep]");
      field.typedText = () => text;
      this.note({ target: field });
      this.send(JSON.stringify([this.records.get(nameOf(JSON.parse(part.dataset.keep)))], wellFormed));
    },
    async reveal(id) {
      // A menu that closes gives the focus back to its button.
      while (document.querySelector(".q-menu")) await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      const part = document.getElementById(id);
      for (let fold = part; (fold = fold?.parentElement.closest("details")); ) fold.open = true;
      const fields = [...(part?.querySelectorAll("input, textarea, select, [contenteditable=true]") ?? [])];
      const field = fields.findLast((each) => each.checkVisibility() && each.matches(".s-text-box > *")) ?? fields[0];
      field?.focus();
      if (field?.matches(".s-text-box > *")) field.setSelectionRange(field.value.length, field.value.length);
      part?.closest(".s-field")?.scrollIntoView({ block: "nearest" });
    },
    put(record) {
      this.drop(record.key);
      this.records.set(nameOf(record.key), record);
    },
    hold(record, id) {
      const entries = entriesOf(document.getElementById(id)) ?? record.entries;
      this.put({ ...record, entries, reason: isSame(entries, record.entries) ? record.reason : "" });
    },
    settle(key, entries, base, id) {
      const record = this.records.get(nameOf(key));
      if (!record) return;
      const isAll = isSame(record.entries, entries) || isSame(entriesOf(document.getElementById(id)), entries);
      isAll ? this.drop(key) : this.put({ ...record, base });
    },
    drop(key, seen) {
      if (seen && !isSame(this.records.get(nameOf(key))?.entries, seen)) return;
      this.records.delete(nameOf(key));
      this.timer ??= setTimeout(this.write, WRITE_MS);
    },
    rename(old, now) {
      for (const record of [...this.records.values()]) {
        if (!isSame(record.key.slice(0, old.length), old)) continue;
        this.drop(record.key);
        this.put({ ...record, key: [...now, ...record.key.slice(old.length)] });
      }
    },
    // Gives false if the browser has no room, or allows no storage.
    write(isClosed = false) {
      clearTimeout(this.timer);
      this.timer = undefined;
      const records = [...this.records.values()];
      let isStored = true;
      try {
        if (!records.length) localStorage.removeItem(this.item);
        else localStorage[this.item] = JSON.stringify({ project, path: location.pathname, at: Date.now(), isClosed, records });
      } catch {
        isStored = !records.length;
      }
      document.documentElement.toggleAttribute("data-unkept", !isStored);
      return isStored;
    },
  },
};
