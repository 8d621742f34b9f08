// The served page. It shows a decision only once the server has written it to the list.

const POLL_MILLISECONDS = 1500;
const STEPS_KEY = `steps ${location.pathname}`;
const PLACE_KEY = `place ${location.pathname}`;
const LIST_GONE = "The list was deleted. The next decision writes it again, with all earlier ones.";
const NO_ANSWER = "The server does not answer. Start it again, and open the address that it prints.";

const filters = find("#filters");
const linesDialog = find("#lines");
let fates = new Map();
let newClasses = {};
let proposedClasses = {};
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
  for (const tile of findAll(".tile", within)) {
    const example = exampleOf(tile);
    showState(tile, fates.get(example), newClasses[example]);
    tile.classList.toggle("selected", selection.examples.has(example));
    if (listVersion) find(".proposal", tile).textContent = example in proposedClasses ? `${proposedClasses[example]}?` : "";
  }
}

async function refresh() {
  const state = await askForJson(`state?version=${listVersion}`);
  find("#rebuilt").hidden = !state.isRebuilt;
  if (state.isRebuilt && viewer.isOpen) showStatus(find("#rebuilt").textContent);
  if (state.isListGone) showStatus(LIST_GONE, true);
  else if (find(".status").textContent === LIST_GONE) showStatus("");
  if (!state.examples) return;
  forgetSaved();
  listVersion = state.version;
  fates = new Map(["keep", "drop", "proposed"].flatMap(fate => state.examples[fate].map(example => [example, fate])));
  newClasses = state.classes;
  proposedClasses = state.proposedClasses;
  chooser.classes = state.classNames;
  const {drop, keep, relabel, proposed} = state.examples;
  const relabelled = relabel.length ? `${spelt(relabel.length)} relabelled, ` : "";
  const doubted = state.doubted ? ` ${photosCounted(state.doubted)} with a likely wrong class.` : "";
  const unlabelled = state.unlabelled ? ` ${photosCounted(state.unlabelled)} with no label.` : "";
  const dropped = photosCounted(drop.length + state.droppedBefore);
  find("#counts").textContent = `${dropped} dropped, ${spelt(keep.length)} kept, ${relabelled}${spelt(proposed.length)} proposed.${doubted}${unlabelled}`;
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

// A relabelling gives `label`, or each photo its own of `labels`. Photos with a decision in `spare` stay as they are.
function decide(examples, decision, {label, labels, spare = []} = {}) {
  if (examples.includes(undefined)) return;
  change(async () => {
    const {done, spared, heldByOtherLines} = await post("decide", {examples, decision, label, labels, spare});
    if (examples.length && !(done || spared || heldByOtherLines)) return "No class is proposed for this photo. c chooses one.";
    const words = [`Saved: ${photosCounted(done)} ${STATE_WORDS[decision] ?? "undecided"}.`];
    if (spared) words.push(`Your earlier decision stands for ${photosCounted(spared)}.`);
    if (heldByOtherLines) words.push(`A wider line of the list holds for ${photosCounted(heldByOtherLines)}: see Earlier decisions.`);
    return words.join(" ");
  });
}

// A decision on all leaves the `others` that were made one by one, unless the filter asks for just those.
const sparing = others => others.filter(other => other !== filters.elements.decision.value);

async function decideAll(verb, decision, others) {
  await latestMatches;
  const question = `No filter is set. ${verb} ${photosCounted(grid.examples.length)}?`;
  if (latestQuery || confirm(question)) decide(grid.examples, decision, {spare: sparing(others)});
}

const isSorting = () => filters.elements.finding.value === "unlabelled";

// While photos are sorted, those that now have a class leave the grid, and the others come in their new order.
function sortAnew() {
  if (isSorting()) turn.then(applyFilters).then(() => scrollTo(0, 0));
}

function relabel(examples) {
  if (!examples.includes(undefined)) chooser.open(examples.length, label => decide(examples, "relabel", {label}));
}

function relabelSelected() {
  const examples = [...selection.examples];
  if (!examples.length) return;
  chooser.open(examples.length, label => {
    decide(examples, "relabel", {label});
    selection.keepOnly([]);
    sortAnew();
  });
}

// To keep a photo that has no label says nothing of its class.
async function relabelAll() {
  await latestMatches;
  const examples = grid.examples;
  const spare = sparing(isSorting() ? ["drop", "relabel"] : ["drop", "keep", "relabel"]);
  if (!latestQuery && !confirm(`No filter is set. Choose a class for ${photosCounted(examples.length)}?`)) return;
  chooser.open(examples.length, label => decide(examples, "relabel", {label, spare}));
}

// The page says which classes, so that only what it shows is accepted.
function accept(examples) {
  if (!("takesClasses" in chooser.dialog.dataset)) return;
  decide(examples, "relabel", {labels: Object.fromEntries(examples.map(example => [example, proposedClasses[example]]))});
}

function acceptSeen() {
  const examples = grid.seen().filter(example => example in proposedClasses && !selection.examples.has(example));
  if (!examples.length) return showStatus("No class is proposed for the photos down to here.");
  accept(examples);
  sortAnew();
}

function showLike(example) {
  if (!find("[data-action=like]")) return;
  filters.elements.like.value = example ?? "";
  if (viewer.isOpen) viewer.dialog.close();
  applyFilters().then(() => scrollTo(0, 0));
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
  forgetSaved();
  history.replaceState(history.state, "", `#${query}`);
  const asked = (latestMatches = askForJson(`matches?${query}`));
  const examples = await asked;
  if (asked !== latestMatches) return;
  find("#shown").textContent = `${photosCounted(examples.length)} shown`;
  find("#unlike").hidden = !filters.elements.like.value;
  grid.show(examples);
  selection.keepOnly(examples);
}

async function suggestValues() {
  const values = await askForJson("values?" + new URLSearchParams({column: filters.elements.column.value}));
  find("#values").replaceChildren(...values.map(value => new Option(value)));
}

const chooser = new ClassChooser(find("#classes"));
const grid = new Grid(find("#grid"), tilesOf, paint);
const selection = new GridSelection(grid, () => paint(document));

const viewer = new Viewer({
  neighbour: (example, step) => grid.neighbour(example, step),
  largeTile: async example => {
    const [tile] = await tilesOf([example]);
    for (const picture of findAll("img", tile)) picture.src = `pictures/${picture.dataset.picture}?whole`;
    return tile;
  },
  copiesOf: tile => askForElements(`copies/${tile.dataset.group}`),
  tilesOf,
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
    relabel: () => relabel([viewer.example]),
    accept: () => accept([viewer.example]),
    acceptSeen,
    relabelSelected,
    unselect: () => selection.keepOnly([]),
    like: () => showLike(viewer.example),
    unlike: () => showLike(undefined),
    keepAll: () => decideAll("Keep", "keep", ["drop"]),
    dropAll: () => decideAll("Drop", "drop", ["keep", "relabel"]),
    takeBackAll: () => decideAll("Take back the decisions on", null, []),
    relabelAll,
    showLines: () => showLines().then(() => linesDialog.showModal()),
  },
  {
    ArrowLeft: moveFocus(-1, 0),
    ArrowRight: moveFocus(1, 0),
    ArrowUp: moveFocus(0, -1),
    ArrowDown: moveFocus(0, 1),
    k: tile => decide([exampleOf(tile)], "keep"),
    d: tile => decide([exampleOf(tile)], "drop"),
    c: tile => (selection.examples.has(exampleOf(tile)) ? relabelSelected() : relabel([exampleOf(tile)])),
    a: tile => accept([exampleOf(tile)]),
    x: tile => selection.toggle(exampleOf(tile)),
    m: tile => showLike(exampleOf(tile)),
    t: tile => decide([exampleOf(tile)], null),
  },
);

grid.element.addEventListener("click", event => {
  const tile = event.target.closest(".tile");
  if (!tile) return;
  // While sorting, or once one is selected, a click on a picture selects too. A name always opens its photo.
  const selects = event.ctrlKey || event.metaKey || ((selection.examples.size || isSorting()) && event.target.closest(".frames"));
  if (event.shiftKey) selection.extendTo(exampleOf(tile));
  else if (selects) selection.toggle(exampleOf(tile));
  else viewer.open(exampleOf(tile));
});
linesDialog.addEventListener("input", showLines);
linesDialog.addEventListener("click", event => {
  const line = event.target.dataset.line;
  // The second click of a double click would fall on the line that has moved up.
  if (line !== undefined && event.detail < 2) change(() => post("take-back-line", {line}).then(() => "Saved: the line is now a comment."));
});
for (const kind of ["input", "change"]) filters.addEventListener(kind, () => chosenQuery() !== latestQuery && applyFilters());
filters.elements.column?.addEventListener("change", suggestValues);
// A choice with the pointer gives the keys back to the page. With the keyboard, Enter does.
let isKeyDown = false;
for (const kind of ["keydown", "keyup", "pointerdown"]) document.addEventListener(kind, () => (isKeyDown = kind === "keydown"), true);
filters.addEventListener("change", event => event.target.matches("select") && !isKeyDown && event.target.blur());
filters.addEventListener("keydown", event => {
  if (event.key === "Enter") {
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

// The grid has no height until its examples have come, so the browser cannot restore the place by itself.
history.scrollRestoration = "manual";
window.addEventListener("pagehide", () => sessionStorage.setItem(PLACE_KEY, JSON.stringify([latestQuery, grid.part, scrollY])));
window.addEventListener("popstate", () => history.state && history.replaceState(history.state, "", `#${latestQuery}`));

async function showFirstScreen() {
  await applyFilters();
  const [query, part, top] = JSON.parse(sessionStorage.getItem(PLACE_KEY) ?? "[]");
  if (query === latestQuery) {
    grid.showPart(part);
    scrollTo(0, top);
  }
  if (history.state?.example !== undefined) viewer.open(history.state.example);
  await grid.blocks.values().next().value?.loaded;
}

// The first screen comes before the list is read, which takes longer on a large dataset.
showFirstScreen().finally(poll);
