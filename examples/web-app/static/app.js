// In a test build the bridge asks the questions and hears the events. In production it is not there.
const bridge = globalThis.__tiercel;
const dialogs = bridge ?? window;
const $ = (selector) => document.querySelector(selector);

class Notes {
  cache = null;
  socket = null;

  summary(notes) {
    if (notes.length === 0) return "No notes";
    return notes.length === 1 ? "1 note" : `${notes.length} notes`;
  }

  async call(method, path, body) {
    const response = await fetch(`/api/${path}`, { method, body: JSON.stringify(body) });
    const { error = "" } = await response.json();
    $("[role=alert]").textContent = error;
    return response.ok;
  }

  async show() {
    const loading = (this.cache ??= fetch("/api/notes").then((response) => (response.ok ? response.json() : null)));
    const notes = await loading;
    if (loading !== this.cache) return; // a newer answer is on its way
    [$("#sign-in").hidden, $("main").hidden] = [notes !== null, notes === null];
    if (!notes) return;
    $("#count").textContent = this.summary(notes);
    $("ul").replaceChildren(...notes.map((note) => this.row(note)));
    this.listen();
  }

  refresh() {
    this.cache = null;
    return this.show();
  }

  listen() {
    if (this.socket) return;
    this.socket = new WebSocket(`ws://${location.host}/api/live`);
    this.socket.onopen = () => this.refresh().then(() => bridge?.emit("connected"));
    this.socket.onmessage = () => this.refresh().then(() => bridge?.emit("pushed"));
  }

  row({ id, text }) {
    const row = $("template").content.cloneNode(true);
    row.querySelector("span").textContent = text;
    row.querySelector("[name=rename]").onclick = async () => {
      const renamed = await dialogs.prompt("Rename the note", text);
      if (renamed !== null) await this.call("PUT", `notes/${id}`, { text: renamed });
    };
    row.querySelector("[name=delete]").onclick = async () => {
      const sure = await dialogs.confirm(`Delete "${text}"?`);
      if (sure) await this.call("DELETE", `notes/${id}`);
      bridge?.emit(sure ? "deleted" : "kept", { id });
    };
    return row;
  }
}

const app = new Notes();

for (const [form, path] of [["#sign-in", "sign-in"], ["#add", "notes"]]) {
  $(form).onsubmit = async (event) => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.target));
    event.target.reset();
    if (await app.call("POST", path, fields)) await app.refresh();
  };
}
bridge?.provide({ state: async () => ({ notes: await app.cache }), invalidateCache: () => app.refresh() });
app.show();
