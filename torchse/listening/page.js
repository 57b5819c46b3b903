import { Refusal, abandon, ask, post, shelf } from "./connection.js";

const TROUBLES = {
  stopped: "The test's server has stopped. Tell whoever runs the test.",
  hung: "The test's server is not answering. If this lasts, tell whoever runs the test.",
  failed: "The server cannot read or save the test's files. Tell whoever runs the test: its terminal says why.",
  "other test": "This page was refused: it belongs to another test than the one that is served now.",
};

const element = (id) => document.getElementById(id);
const sound = element("sound");
const tab = shelf("sessionStorage"); // who sits at this tab, for a reload
const drafts = shelf("localStorage"); // a trial's `draft`, until the server has its answer

let test = null;
let state = null; // the server's { listener, trial, trials, task }
let draft = {}; // { heard, typed, response }; it has a response from when that is given until it is saved
let loaded = false; // whether `sound` holds this trial's stimulus

const draftKey = () => [test, state.listener, state.trial];
const sending = () => "response" in draft;
const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const hint = (text) => (element("hint").textContent = text);

function keep(change) {
  drafts.set(draftKey(), Object.assign(draft, change));
  refresh();
}

function complain(text, canRestart = false) {
  const changed = element("problem").textContent !== text;
  if (changed) element("problem").textContent = text;
  element("restart").hidden = !canRestart;
  element("trouble").hidden = !text;
  if (changed && text) element("trouble").scrollIntoView({ block: "nearest" });
}

function report(trouble) {
  const outlook = sending()
    ? "Your answer is kept in this browser, and will be sent as soon as your test is back."
    : "This page goes on as soon as your test is back.";
  if (trouble && sending()) hint("Not saved yet.");
  complain(trouble ? `${TROUBLES[trouble]} ${outlook}` : "", trouble === "other test");
}

const request = (action, fields) => ask(action, () => ({ test, ...fields }), report);

function view(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
  sound.pause();
  hint("");
}

function load(content) {
  URL.revokeObjectURL(sound.src);
  sound.src = URL.createObjectURL(content);
}

function play() {
  sound.currentTime = 0;
  sound.play().catch((error) => {
    if (error.name !== "AbortError") complain("This sound cannot be played. Tell whoever runs the test.");
    sound.pause();
    refresh();
  });
}

// The start

async function welcome() {
  const about = await request("about");
  test = about.test;
  for (const item of element("parts").children) {
    const trials = about.trials[item.dataset.part];
    item.hidden = !trials;
    item.querySelector("span").textContent = count(trials, "sentence");
  }
  element("minutes").textContent = count(about.minutes, "minute");
  view("welcome");
}

async function enrol() {
  element("entry").disabled = true;
  try {
    begin(await request("enrol", { listener: element("name").value }));
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (error.message === "name in use") askIfSame(error.reply);
    else complain("Give a name or code of letters or digits.");
  }
  element("entry").disabled = false;
}

function askIfSame({ listener, trial, trials }) {
  element("owner").textContent = `“${listener}” has begun this test, and has answered ${trial} of ${trials}.`;
  element("same").onclick = () => resume(listener);
  view("question");
  element("question").focus();
}

function resume(listener) {
  return request("resume", { listener }).then(begin, refused);
}

function restart() {
  tab.remove("sitting");
  location.reload();
}

// The trials

function begin(next) {
  state = next;
  draft = drafts.get(draftKey()) ?? {};
  loaded = false;
  view(state.task ? "trial" : "finished");
  if (!state.task) return tab.remove("sitting");
  tab.set("sitting", { test, listener: state.listener });
  for (const part of document.querySelectorAll("[data-task]")) part.hidden = part.dataset.task !== state.task;
  element("position").textContent = `${state.listener}: ${state.trial + 1} of ${state.trials}`;
  Object.assign(element("progress"), { max: state.trials, value: state.trial });
  element("typed").value = draft.typed ?? "";
  refresh();
  // Not Play, which a second Enter would press.
  element(state.task === "words" && draft.heard ? "typed" : "trial").focus();
  if (sending()) return send(true);
  request("sound", { listener: state.listener, trial: state.trial }).then((content) => {
    load(content);
    loaded = true;
    refresh();
  }, refused);
}

function refresh() {
  if (!state?.task) return;
  const playing = loaded && !sound.paused;
  const spent = state.task === "words" && draft.heard;
  const open = draft.heard && !sending();
  element("play").disabled = !loaded || playing || spent || sending();
  element("play").textContent = playing ? "Playing…" : spent ? "Played" : "Play";
  element("typed").disabled = !(playing || draft.heard || draft.typed);
  element("typed").readOnly = sending();
  element("next").disabled = !open;
  element("nothing").disabled = !open || hasWords();
  element("stop").disabled = sending();
  for (const button of element("ratings").children) {
    button.disabled = !open;
    button.setAttribute("aria-pressed", Number(button.value) === draft.response);
  }
}

const hasWords = () => /[\p{L}\p{N}]/u.test(element("typed").value);

function respond(response) {
  if (sending()) return;
  if (!draft.heard) return hint("Listen to the end first.");
  sound.pause();
  keep({ response });
  send(false);
}

function submitWords() {
  if (hasWords() || !draft.heard) respond(element("typed").value);
  else hint("Type what you heard, or choose “I caught no words”.");
}

function send(sentBefore) {
  const { listener, trial } = state;
  const { response } = draft;
  let tries = Number(sentBefore);
  hint("Saving…");
  ask("answer", () => ({ test, listener, trial, response, again: tries++ > 0 }), report).then((next) => {
    drafts.remove(draftKey());
    begin(next);
    if (next.task) hint(typeof response === "number" ? `Saved: ${response}.` : "Saved.");
  }, refused);
}

/** The server is at another trial than this page, or no longer knows the listener. */
function refused(error) {
  if (!(error instanceof Refusal)) throw error;
  const known = error.message === "other trial";
  const cause = known
    ? "This trial was already answered in another tab or window. Please go on in one only."
    : "The test no longer holds your name or your answers. Tell whoever runs it.";
  const lost = sending() ? ` The answer that you gave here, “${draft.response}”, was not saved.` : "";
  element("cause").textContent = cause + lost;
  element("onward").textContent = known ? "Go on here" : "Back to the start";
  element("onward").onclick = known ? resume.bind(null, state.listener) : restart;
  if (state) drafts.remove(draftKey());
  state = null;
  draft = {};
  view("refused");
  element("refused").focus();
}

element("sample").onclick = async () => {
  load(await request("sample"));
  play();
};
element("naming").onsubmit = (event) => {
  event.preventDefault();
  enrol();
};
element("other").onclick = () => {
  abandon();
  view("welcome");
  hint("Please choose another name or code.");
  element("name").select();
};
element("play").onclick = () => {
  hint("");
  play();
  refresh();
  element(state.task === "words" ? "typed" : "trial").focus();
};
sound.onpause = refresh; // by a media key or unplugged headphones too, and then Play is offered again
sound.onplay = () => (state?.task === "words" && draft.heard ? sound.pause() : refresh());
sound.onended = () => {
  if (!state?.task || !loaded) return;
  hint("");
  keep({ heard: true });
};
element("typed").oninput = () => keep({ typed: element("typed").value });
element("typed").onkeydown = (event) => {
  if (event.key === "Enter" && !event.isComposing && !event.repeat) submitWords();
};
element("next").onclick = submitWords;
element("nothing").onclick = () => respond("");
for (const button of element("ratings").children) button.onclick = () => respond(Number(button.value));
for (const id of ["stop", "restart", "again"]) element(id).onclick = restart;

document.onkeydown = (event) => {
  if (!state?.task || event.repeat || event.ctrlKey || event.altKey || event.metaKey) return;
  // By its place too: some layouts need Shift for a digit.
  const digit = /^[1-5]$/.exec(event.key) ?? /(?<=^Digit)[1-5]$/.exec(event.code);
  if (digit && state.task === "quality") respond(Number(digit[0]));
  else if (event.key === " " && !event.target.matches("input, button")) element("play").click();
  else return;
  event.preventDefault();
};
window.onpagehide = () => {
  if (state?.task) post("leave", { test, listener: state.listener }, { keepalive: true }).catch(() => {});
};

const sitting = tab.get("sitting");
if (sitting) {
  test = sitting.test;
  resume(sitting.listener);
} else {
  welcome();
}
