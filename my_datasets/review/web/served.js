// The served page. It shows a decision only once the server has written it to the list.

const POLL_MILLISECONDS = 1500;
const STEPS_KEY = `steps ${location.pathname}`;
const NO_ANSWER = "The server does not answer. Start it again, and open the address that it prints.";

const filters = find("#filters");
const linesDialog = find("#lines");
let states = new Map();
let listVersion = "";
let isCutOff = false;
let turn = Promise.resolve();  // Changes, and looks at the list, go one after another.
let latestQuery = "";
let latestMatches;

async function ask(address, content) {
  const options = content && {method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify(content)};
  const response = await fetch(address, options).catch(() => null);
  if (!response || response.status === 403) throw new Error(NO_ANSWER);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const askForJson = async (address, content) => (await ask(address, content)).json();

async function askForElements(address) {
  const template = document.createElement("template");
  template.innerHTML = await (await ask(address)).text();  // The server has escaped every name.
  return [...document.adoptNode(template.content).children];
}

const tilesOf = examples => askForElements("tiles?" + examples.map(example => `example=${example}`).join("&"));

function paint(within) {
  for (const tile of findAll(".tile", within)) showState(tile, states.get(exampleOf(tile)));
}

async function refresh() {
  const state = await askForJson(`state?version=${listVersion}`);
  find("#rebuilt").hidden = !state.isRebuilt;
  if (state.isRebuilt && viewer.isOpen) showStatus(find("#rebuilt").textContent);
  if (!state.examples) return;
  listVersion = state.version;
  states = new Map(Object.entries(state.examples).flatMap(([name, examples]) => examples.map(one => [one, name])));
  const {drop, keep, proposed} = state.examples;
  find("#counts").textContent = `${photosCounted(drop.length)} dropped, ${spelt(keep.length)} kept, ${spelt(proposed.length)} proposed.`;
  paint(document);
  if (linesDialog.open) await showLines();
}

async function poll() {
  turn = turn.then(async () => {
    try {
      await refresh();
      if (isCutOff) showStatus("The server answers again.");
      isCutOff = false;
    } catch (error) {
      if (!isCutOff && !find(".status.failed")) showStatus(error.message, true);
      isCutOff = true;
    }
  });
  await turn;
  setTimeout(poll, POLL_MILLISECONDS);
}

const steps = () => JSON.parse(sessionStorage.getItem(STEPS_KEY) ?? "[]");
const keepSteps = numbers => sessionStorage.setItem(STEPS_KEY, JSON.stringify(numbers));

// `send` makes the change, and gives the words for it.
function change(send) {
  showStatus("Saving…");
  turn = turn.then(async () => {
    let outcome;
    try {
      outcome = await send();
    } catch (error) {
      showStatus(`Not saved. ${error.message}`, true);
      return;
    }
    await refresh().catch(() => {});
    showStatus(outcome);
  });
}

async function post(address, content) {
  const result = await askForJson(address, content);
  if (result.step !== null) keepSteps([...steps(), result.step]);
  return result;
}

function decide(examples, decision) {
  if (examples.includes(undefined)) return;
  change(async () => {
    const {heldByOtherLines} = await post("decide", {examples, decision});
    const done = `Saved: ${photosCounted(examples.length - heldByOtherLines)} ${STATE_WORDS[decision] ?? "undecided"}.`;
    const held = ` A wider line of the list holds for ${photosCounted(heldByOtherLines)}: see Earlier decisions.`;
    return heldByOtherLines ? done + held : done;
  });
}

function undo() {
  change(async () => {
    const step = steps().at(-1);
    if (step === undefined) return "There is nothing to undo in this tab. Earlier decisions can be taken back.";
    await ask(`undo/${step}`, {});
    keepSteps(steps().slice(0, -1));
    return "Saved: the last step is undone.";
  });
}

async function showLines() {
  const search = find("input", linesDialog).value;
  const found = await askForElements("lines?" + new URLSearchParams({search}));
  const shown = find(".found", linesDialog);
  // Lines that are the same stay, and a button among them keeps the focus.
  const isSame = found.every((element, index) => element.isEqualNode(shown.children[index] ?? null));
  if (search === find("input", linesDialog).value && !isSame) shown.replaceChildren(...found);
}

const chosenQuery = () => String(new URLSearchParams([...new FormData(filters)].filter(([, value]) => value)));

// The examples stay as they are while decisions are made, so that nothing moves under the pointer.
async function applyFilters() {
  const query = chosenQuery();
  latestQuery = query;
  history.replaceState(null, "", `#${query}`);
  const asked = (latestMatches = askForJson(`matches?${query}`));
  const examples = await asked;
  if (asked !== latestMatches) return;
  find("#shown").textContent = `${photosCounted(examples.length)} shown`;
  grid.show(examples);
}

async function suggestValues() {
  const values = await askForJson("values?" + new URLSearchParams({column: filters.elements.column.value}));
  find("#values").replaceChildren(...values.map(value => new Option(value)));
}

const grid = new Grid(find("#grid"), tilesOf, paint);

const viewer = new Viewer({
  neighbour: (example, step) => grid.neighbour(example, step),
  largeTile: async example => {
    const [tile] = await tilesOf([example]);
    for (const picture of findAll("img", tile)) picture.src = `pictures/${picture.dataset.picture}?whole`;
    return tile;
  },
  copiesOf: tile => askForElements(`copies/${tile.dataset.group}`),
  paint,
  focus: example => grid.focus(example),
});

const moveFocus = (across, down) => tile => grid.focus(grid.neighbour(exampleOf(tile), across + down * grid.columns));

connect(
  viewer,
  {
    ...viewer.actions,
    undo,
    keep: () => decide([viewer.example], "keep"),
    drop: () => decide([viewer.example], "drop"),
    takeBack: () => decide([viewer.example], null),
    keepAll: () => decide(grid.examples, "keep"),
    dropAll: () => decide(grid.examples, "drop"),
    takeBackAll: () => decide(grid.examples, null),
    showLines: () => showLines().then(() => linesDialog.showModal()),
  },
  {
    ArrowLeft: moveFocus(-1, 0),
    ArrowRight: moveFocus(1, 0),
    ArrowUp: moveFocus(0, -1),
    ArrowDown: moveFocus(0, 1),
    k: tile => decide([exampleOf(tile)], "keep"),
    d: tile => decide([exampleOf(tile)], "drop"),
    t: tile => decide([exampleOf(tile)], null),
  },
);

grid.element.addEventListener("click", event => {
  const tile = event.target.closest(".tile");
  if (tile) viewer.open(exampleOf(tile));
});
linesDialog.addEventListener("input", showLines);
linesDialog.addEventListener("click", event => {
  const line = event.target.dataset.line;
  if (line !== undefined) change(() => post("take-back-line", {line}).then(() => "Saved: the line is now a comment."));
});
for (const kind of ["input", "change"]) filters.addEventListener(kind, () => chosenQuery() !== latestQuery && applyFilters());
filters.elements.column?.addEventListener("change", suggestValues);
filters.addEventListener("keydown", event => {
  if (event.key === "Enter" && event.target.matches("input")) {
    event.preventDefault();
    applyFilters().then(() => grid.focus(grid.examples[0]));
  }
});
document.addEventListener("keydown", event => {
  if (event.key === "/" && !event.target.matches("input")) {
    event.preventDefault();
    filters.elements.search.focus();
  }
});
window.addEventListener("unhandledrejection", event => showStatus(event.reason.message, true));

for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
  if (filters.elements[name]) filters.elements[name].value = value;
}
// The first screen comes before the list is read, which takes longer on a large dataset.
applyFilters().then(() => grid.block(0)?.loaded).finally(poll);
