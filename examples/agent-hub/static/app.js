// Each state's words, and its button if it has one.
const STATES = {
  not_installed: ["Not installed", "Install"],
  installing: ["Installing"],
  installed: ["Installed"],
  install_failed: ["Failed", "Retry"],
  update_available: ["Update available", "Update"],
  uninstalling: ["Uninstalling"],
};
const byId = (id) => document.getElementById(id);

async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  return (await fetch(`/api/${path}`, body ? post : {})).json();
}

function showCard(card) {
  let article = byId(`card-${card.name}`);
  if (!article) {
    article = byId("card").content.firstElementChild.cloneNode(true);
    Object.assign(article, { id: `card-${card.name}`, ariaLabel: card.title });
    byId("cards").append(article);
  }
  const [words, action] = STATES[card.state];
  article.querySelector("h3").textContent = card.title;
  article.querySelector(".description").textContent = card.description;
  article.querySelector("[role=status]").textContent = words;
  Object.assign(article.querySelector("[role=alert]"), { textContent: card.error, hidden: !card.error });
  Object.assign(article.querySelector("button"), { textContent: action, hidden: !action, onclick: () => install(card) });
}

function show({ cards, backends }) {
  cards.forEach(showCard);
  const chosen = byId("backends").value;
  byId("backends").replaceChildren(...backends.map(({ id, name }) => new Option(name, id, false, id === chosen)));
}

let installs = 0;

/** An answer from before the latest click on Install would put the old state back. */
async function refresh() {
  const before = installs;
  const state = await api("state");
  if (before === installs) show(state);
}

async function install(card) {
  installs++;
  showCard({ ...card, state: "installing", error: "" });
  show(await api("install", { name: card.name }));
}

function say(text) {
  byId("messages").append(Object.assign(document.createElement("li"), { textContent: text }));
}

byId("open").onclick = () => {
  byId("market").showModal();
  refresh();
};

byId("chat").onsubmit = async (event) => {
  event.preventDefault();
  const { value: text } = byId("text");
  byId("text").value = "";
  say(text);
  const answer = await api("chat", { backend: byId("backends").value, text });
  say(answer.text ?? answer.error);
};

refresh();
