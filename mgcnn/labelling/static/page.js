"use strict";
// Cells reach the page only as text nodes. The server's policy forbids any other way.

const $ = (id) => document.getElementById(id);
const VIEWS = ["label", "review", "result"];
const number = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const percent = (probability) => `${Math.floor(probability * 100 + 1e-6)}%`;
const isLinking = () => state.tables.length === 2;

let state, picked, poll;
let page = 0, isSaving = false, stateTurn = 0, viewTurn = 0;
// Each tab undoes its own answers, also after a reload.
const undos = JSON.parse(sessionStorage.getItem(location.pathname) ?? "[]");

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const button = (text, onclick, ariaLabel = null) => make("button", { onclick, ariaLabel }, text);

function say(id, ...content) {
  $(id).replaceChildren(...content);
  $(id).hidden = !content[0];
}

async function send(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(path, body && post).catch(() => {
    throw new Error("mgcnn label has stopped, so nothing more is saved. Start it again, and open the new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const ask = async (path, body) => (await send(path, body)).json();
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  say("error", event.reason.message);
});

// Answers

async function save(path, body, message, isUndo = false) {
  if (isSaving) return; // or a key would answer a pair that nobody has seen
  isSaving = true;
  try {
    const { undo, state: next } = await ask(path, body);
    if (isUndo) undos.pop();
    else if (undo.add.length + undo.remove.length) undos.push({ ...undo, ask_again: !undo.add.length && view() === "label" });
    stateTurn++;
    showState(next);
    say("error");
    const replaced = !isUndo && undo.add.length ? ` Took back ${counted(undo.add.length, "earlier answer")}.` : "";
    say("status", `${message}${replaced} Saved in ${state.file}.`);
    sessionStorage.setItem(location.pathname, JSON.stringify(undos.slice(-200)));
    pick();
    await showView();
  } finally {
    isSaving = false;
  }
}

const WORDS = { true: "the same", false: "different", null: "unsure" };
const told = ([a, b], label) => `Rows ${a} and ${b}: ${WORDS[label]}.`;

function answer(label) {
  const rows = state?.question?.rows;
  if (rows && view() === "label") return save("answers", { add: [[...rows, label]] }, told(rows, label));
}

const overrule = (rows, label) =>
  save("answers", { remove: [[...rows, !label]], add: [[...rows, label]] }, told(rows, label));
const undo = () => undos.length && save("answers", undos.at(-1), "Undone.", true);

async function refreshState() {
  const turn = ++stateTurn, next = await ask("state");
  if (turn === stateTurn && !isSaving) showState(next);
  else if (turn === stateTurn) poll = setTimeout(refreshState, 500);
}

function showState(next) {
  const isNew = (key) => JSON.stringify(next[key]) !== JSON.stringify(state?.[key]);
  const [hasNewQuestion, hasNewDisputes] = [isNew("question"), isNew("disputes") || isNew("disputed")];
  state = next;
  $("tables").textContent = state.tables.join(" and ");
  say("answered", make("b", {}, `${number(state.answered)} answered`), state.answered ? `, ${number(state.same)} the same` : "");
  const before = state.answered ? `, from ${number(state.first_doubt)}` : "";
  say("doubt", make("b", {}, `${counted(state.doubt, "row")} in doubt`), before, state.learning ? " …" : "");
  Object.assign($("doubt-bar"), { max: Math.max(state.first_doubt, state.doubt, 1), value: state.doubt });
  $("undo").disabled = !undos.length;
  say("lost", state.lost ? `The rows of ${counted(state.lost, "answer")} have left the table. They stay in ${state.file}, unused.` : "");
  $("answers").hidden = !state.question;
  if (hasNewQuestion) {
    const done = [make("h2", {}, "No question is left"), make("p", {}, "Go on to Review or Result.")];
    say("question", ...(state.question ? [make("h2", {}, "Are these the same thing?"), pairTable(state.question)] : done));
  }
  if (hasNewDisputes) $("disputes").replaceChildren(...state.disputes.map(disputeCard));
  clearTimeout(poll);
  if (state.learning) poll = setTimeout(refreshState, 500);
}

function pairTable({ rows, fields }) {
  const titles = rows.map((row, side) => (isLinking() ? `${state.tables[side]}, row ${row}` : `Row ${row}`));
  const cell = (pieces) => make("td", { dir: "auto" }, pieces.map(([text, differs]) => (differs ? make("mark", {}, text) : text)));
  const line = (field) =>
    make("tr", { className: field.compared ? "" : "aside" }, make("th", { scope: "row" }, field.name), field.cells.map(cell));
  const head = make("tr", {}, ["", ...titles].map((title) => make("th", { scope: "col" }, title)));
  return make("table", { className: "pair" }, make("thead", {}, head), make("tbody", {}, fields.map(line)));
}

function disputeCard(steps, place) {
  const step = ({ verdict, texts }) => {
    const [rows, label] = [verdict.slice(0, 2), verdict[2]];
    return make("li", {}, make("b", {}, told(rows, label)), " ",
      button(`Change to ${WORDS[!label]}`, () => overrule(rows, !label)), " ",
      button("Take back", () => save("answers", { remove: [verdict] }, "Settled.")),
      texts.map((text) => make("div", { dir: "auto" }, text.slice(0, 300))));
  };
  const title = `These answers contradict each other${state.disputed > 1 ? ` (${place + 1} of ${state.disputed})` : ""}`;
  return make("div", { className: "card dispute", role: "alert" }, make("h2", {}, title), make("ul", {}, steps.map(step)));
}

// Review

function summary({ rows, groups, kept, linked }) {
  if (isLinking()) return `${number(linked)} of ${counted(rows, "row")} linked`;
  return `${counted(groups, "group")}, which leave ${number(kept)} of ${counted(rows, "row")}`;
}

function showReview(found) {
  page = found.page;
  const tallest = Math.log1p(Math.max(1, ...found.histogram)), width = 1 / found.histogram.length;
  $("histogram").replaceChildren(...found.histogram.map((count, bin) => {
    const bar = make("div", { title: `${percent(bin * width)} to ${percent((bin + 1) * width)}: ${counted(count, "row")}` });
    bar.style.height = `${(100 * Math.log1p(count)) / tallest}%`;
    return bar;
  }));
  $("threshold").value = found.threshold;
  showThreshold(found.threshold);
  $("review-summary").textContent = summary(found.summary);
  $("place").textContent = `${number(found.total)} listed, most doubtful first. Page ${page + 1} of ${number(found.pages)}`;
  // The keyboard goes on from the same place in the list.
  const focused = document.activeElement, place = [...$("cards").children].findIndex((card) => card.contains(focused));
  $("previous").disabled = page === 0;
  $("next").disabled = page + 1 === found.pages;
  const cards = found.cards.map(isLinking() ? linkCard : groupCard);
  $("cards").replaceChildren(...(cards.length ? cards : [make("p", { className: "card" }, "Nothing was found.")]));
  if (place >= 0 || focused.disabled) (cards[place] ?? $("cards")).focus({ preventScroll: true });
}

function showThreshold(threshold) {
  $("threshold-value").value = threshold;
  $("histogram").style.setProperty("--threshold", threshold);
  const bars = [...$("histogram").children];
  bars.forEach((bar, bin) => bar.classList.toggle("above", (bin + 0.5) / bars.length >= threshold));
}

function card(probability, title, actions, ...content) {
  const className = Math.abs(probability - 0.5) < 0.4 ? "chip doubtful" : "chip";
  const heading = make("h2", {}, probability !== null && make("span", { className }, percent(probability)), title);
  const top = make("div", { className: "bar" }, heading, make("div", { className: "bar" }, actions));
  return make("article", { className: "card", tabIndex: -1 }, top, ...content);
}

function linkCard(link) {
  const actions = [button("Same", () => overrule(link.rows, true)), button("Different", () => overrule(link.rows, false))];
  return card(link.probability, link.linked ? "Linked" : "Not linked", actions, pairTable(link), picture(link.evidence));
}

function groupCard({ rows, probability, columns, members, evidence }) {
  let figure = evidence && picture(evidence);
  const explain = async (row, other) => figure.replaceWith((figure = picture(await ask(`evidence/${other}/${row}`))));
  const line = ({ row, nearest, cells }) =>
    make("tr", {}, make("th", { scope: "row" }, String(row)), cells.map((text) => make("td", { dir: "auto" }, text)),
      make("td", { className: "actions" }, nearest && [
        `${percent(nearest[1])} `, button("Why", () => explain(row, nearest[0]), `Why row ${row}`), " ",
        button("Take out", () => save("take-out", { row, rows }, `Took out row ${row}.`), `Take out row ${row}`),
      ]));
  const head = make("tr", {}, ["Row", ...columns, ""].map((name) => make("th", { scope: "col" }, name)));
  const table = make("table", { className: "members" }, make("thead", {}, head), make("tbody", {}, members.map(line)));
  const join = (all) => save("join", { rows: all }, `${counted(all.length, "row")} are the same.`);
  const joiner = button("", () => (!picked ? pick(rows) : picked[0] === rows[0] ? pick() : join([...picked, ...rows])));
  Object.assign(joiner, { className: "join", value: rows[0], textContent: joinText(rows[0]) });
  const title = rows.length === 1 ? "In no group" : counted(rows.length, "row");
  const more = rows.length > members.length ? `, of which ${members.length} are shown. Search for the others` : "";
  return card(probability, title + more, [rows.length > 1 && button("All the same", () => join(rows)), joiner],
    make("div", { className: "scroll" }, table), figure);
}

const joinText = (first) => (!picked ? "Join to…" : picked[0] === first ? "Cancel the join" : "Join here");

function pick(rows) {
  picked = rows;
  say("picked", rows ? `Find the group that row ${rows[0]}${rows.length > 1 ? " and its group" : ""} should join, and press “Join here”. Esc cancels.` : "");
  for (const joiner of document.querySelectorAll(".join")) joiner.textContent = joinText(+joiner.value);
}

function picture({ rows, reason, bars }) {
  const longest = Math.max(4, ...bars.map(([, , weight]) => Math.abs(weight)));
  const line = ([name, verdict, weight]) => {
    const bar = make("div", { className: weight < 0 ? "against" : "" }), width = (50 * Math.abs(weight)) / longest;
    Object.assign(bar.style, { width: `${width}%`, marginLeft: `${weight < 0 ? 50 - width : 50}%` });
    return [make("span", {}, name), make("span", { className: "note" }, verdict), make("div", { className: "track" }, bar),
      make("span", { className: "number" }, `${weight <= -0.05 ? "−" : "+"}${Math.abs(weight).toFixed(1)}`)];
  };
  return make("figure", { className: "evidence" },
    make("figcaption", {}, `Evidence on rows ${rows[0]} and ${rows[1]}, in log-odds: ${reason}`),
    make("div", { className: "weights" }, bars.flatMap(line)));
}

// Result

const choices = () => new URLSearchParams({ merged: $("merged").checked, format: $("format").value });

function showResult(result) {
  $("result-summary").textContent = summary(result.summary);
  $("every-text").textContent = isLinking() ? "Every right row, with its partner's cells" : "Every row, with its group";
  $("merged-text").textContent = isLinking() ? "Merged: the partner fills each row's blanks" : "Merged: one row for each group";
  $("download").textContent = `Download ${result.name}`;
  $("folder").textContent = result.folder;
  $("command").textContent = result.command;
}

async function download() {
  const query = choices();
  say("status", "Writing the file…");
  try {
    const { name } = await ask(`result?${query}`), href = URL.createObjectURL(await (await send(`download?${query}`)).blob());
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } finally {
    say("status");
  }
}

// The three views, and the keys

const view = () => VIEWS.find((name) => location.hash === `#${name}`) ?? "label";

async function showView() {
  const name = view(), turn = ++viewTurn;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  for (const other of VIEWS) $(other).hidden = other !== name;
  if (name === "label") return;
  $(name).ariaBusy = true;
  const query = name === "review" ? new URLSearchParams({ query: $("search").value, page }) : choices();
  const found = await ask(`${name}?${query}`);
  if (turn !== viewTurn) return;
  $(name).ariaBusy = null;
  (name === "review" ? showReview : showResult)(found);
}

function debounced(action) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 250);
  };
}

function turnTo(number) {
  page = number;
  return showView();
}

const actions = {
  same: () => answer(true), different: () => answer(false), unsure: () => answer(null), undo, download,
  previous: () => turnTo(page - 1), next: () => turnTo(page + 1),
};
for (const [id, action] of Object.entries(actions)) $(id).onclick = action;
for (const id of ["every", "merged", "format"]) $(id).onchange = showView;
$("search").oninput = debounced(() => turnTo(0));
$("threshold").oninput = ({ target }) => {
  viewTurn++; // a list that is on its way would move the slider back
  showThreshold((target.value = Math.max(0.01, target.value)));
};
$("threshold").onchange = debounced(() => ask("threshold", { threshold: +$("threshold-value").value }).then(() => turnTo(0)));

const keys = {
  s: actions.same, d: actions.different, u: actions.unsure, z: undo,
  1: () => (location.hash = "label"), 2: () => (location.hash = "review"), 3: () => (location.hash = "result"),
  "/": () => $("search").focus(),
};
addEventListener("keydown", (event) => {
  if (event.key === "Escape") pick();
  const action = keys[event.key.toLowerCase()], isTyping = event.target.matches("[type=search], select");
  if (!action || isTyping || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  action();
});
addEventListener("hashchange", () => {
  scrollTo(0, 0);
  pick();
  refreshState().then(showView);
});
document.addEventListener("visibilitychange", () => document.hidden || refreshState());
refreshState().then(showView);
