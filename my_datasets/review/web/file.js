// The single file. Ticks are kept in the browser's storage until the list is saved.

const list = JSON.parse(find("#bar").dataset.list);
const fileOf = new Map(list.files.flatMap(file => file.examples.map(example => [example, file])));
const pageTiles = findAll(".tile");
const earlierChoices = [];
let choices = {};  // By a file's key: "keep" or "drop", where that differs from how the page began.
let openedFrom = [];

function stored(key) {
  try {
    return JSON.parse(localStorage.getItem(key));
  } catch {
    return null;
  }
}

function store(key, value) {
  try {
    localStorage.setItem(key, JSON.stringify(value));
    return true;
  } catch {
    return false;
  }
}

const stateOf = file => choices[file.key] ?? file.state;
const isTicked = file => ["drop", "proposed"].includes(stateOf(file));

function paint(within) {
  for (const tile of findAll(".tile", within)) {
    const file = fileOf.get(exampleOf(tile));
    if (tile.dataset.state !== stateOf(file)) showState(tile, stateOf(file), file.label);
    find("input", tile).checked = isTicked(file);
  }
  [find("#ticked").textContent, find("#ticked-unit").textContent] = photosCounted(list.files.filter(isTicked).length).split(" ");
}

function restore() {
  choices = stored(list.storageKey) ?? choices;
  paint(document);
}

function setChoices(chosen) {
  choices = chosen;
  find("#rebuild").hidden = true;
  paint(document);
  if (store(list.storageKey, choices)) showStatus("The list has changes to save. This browser remembers them.");
  else showStatus("This browser does not let the page remember its ticks. Save the list before you leave.", true);
}

function choose(example, decision) {
  if (example === undefined) return;
  earlierChoices.push(choices);
  setChoices({...choices, [fileOf.get(example).key]: decision});
}

// Unticking keeps a photo for good only where something would drop it.
function tick(example, isOn) {
  const file = fileOf.get(example);
  choose(example, isOn ? "drop" : ["drop", "proposed"].includes(file.state) ? "keep" : undefined);
}

function listText() {
  const replacements = new Map();
  const added = new Set();
  for (const file of list.files) {
    const decision = isTicked(file) ? "drop" : stateOf(file);
    for (const [before, after] of file.changes[decision] ?? []) {
      if (before === null) added.add(after);
      else replacements.set(before, after);
    }
  }
  const lines = list.lines.map(line => (replacements.has(line) ? replacements.get(line) : line));
  return [...lines.filter(line => line !== null), ...[...added].sort(), ""].join("\n");
}

// A browser would add a number to a name that is taken, and the command would then name the old list.
function fileName() {
  const savedKey = `my_datasets saved ${list.name}`;
  const isFirst = !list.replacesAList && !stored(savedKey);
  store(savedKey, true);
  const time = new Date().toISOString().slice(0, 23).replace(/\D/g, "");
  return isFirst ? `${list.name}-excludes.txt` : `${list.name}-excludes-${time.slice(0, 8)}-${time.slice(8)}.txt`;
}

const command = find("#rebuild code");
const commandText = command.textContent;

function save() {
  const link = document.createElement("a");
  link.href = window.URL.createObjectURL(new Blob([listText()], {type: "text/plain"}));  // A bare URL is the page's.
  link.download = fileName();
  link.click();
  command.textContent = commandText.replace(list.placeholder, link.download);
  find("#rebuild").hidden = false;
  showStatus(`Saved as ${link.download}. The command that rebuilds is at the top of the page.`);
}

const copyOf = example => pageTiles.find(tile => exampleOf(tile) === example).cloneNode(true);
const tilesBeside = tile => findAll(".tile", tile.parentElement);

const viewer = new Viewer({
  neighbour: (example, step) => openedFrom.map(exampleOf)[openedFrom.map(exampleOf).indexOf(example) + step],
  largeTile: copyOf,
  copiesOf: tile => {
    const members = pageTiles.filter(other => other.dataset.group === tile.dataset.group);
    return [...new Set(members.map(exampleOf))].map(copyOf);
  },
  tilesOf: examples => examples.filter(example => fileOf.has(example)).map(copyOf),
  paint,
  focus: example => find(".name", openedFrom.find(tile => exampleOf(tile) === example)).focus(),
});

function openLarge(tile) {
  openedFrom = tilesBeside(tile);
  viewer.open(exampleOf(tile));
}

const moveFocus = step => tile => find(".name", pageTiles[pageTiles.indexOf(tile) + step] ?? tile).focus();

connect(
  viewer,
  {
    ...viewer.actions,
    save,
    keep: () => choose(viewer.example, "keep"),
    drop: () => choose(viewer.example, "drop"),
    undo: () => earlierChoices.length && setChoices(earlierChoices.pop()),
  },
  {
    Enter: openLarge,
    ArrowLeft: moveFocus(-1),
    ArrowRight: moveFocus(1),
    k: tile => choose(exampleOf(tile), "keep"),
    d: tile => choose(exampleOf(tile), "drop"),
    u: () => earlierChoices.length && setChoices(earlierChoices.pop()),
    o: viewer.actions.overlays,
  },
);

document.addEventListener("change", event => tick(exampleOf(event.target.closest(".tile")), event.target.checked));
document.addEventListener("click", event => {
  if (event.target.closest(".name") && !viewer.isOpen) openLarge(event.target.closest(".tile"));
});
window.addEventListener("storage", event => {
  if (event.key === list.storageKey) forgetSaved();
  restore();
});
window.addEventListener("pageshow", restore);

const pictureData = new Map(findAll("img[src]").map(picture => [picture.dataset.picture, picture.src]));
for (const picture of findAll("img:not([src])")) picture.src = pictureData.get(picture.dataset.picture);

// A large page can be ticked before it has loaded.
const tickedEarly = findAll(".tile input").filter(box => box.checked !== box.defaultChecked);
restore();
for (const box of tickedEarly) tick(exampleOf(box.closest(".tile")), !box.defaultChecked);

const openBefore = pageTiles.findLast(tile => exampleOf(tile) === history.state?.example);
if (openBefore) openLarge(openBefore);
