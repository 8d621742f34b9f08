// What both pages share: keys, the states of tiles, and the large view.

const find = (selector, within = document) => within.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];
const exampleOf = tile => Number(tile.dataset.example);
const spelt = count => count.toLocaleString("en");
const photosCounted = count => `${spelt(count)} photo${count === 1 ? "" : "s"}`;

const STATE_WORDS = {proposed: "drop?", drop: "dropped", keep: "kept", relabel: "relabelled"};
const MOST_ZOOM = 32;

// A decision has two parts: whether the photo is kept or dropped, and its class.
function showState(tile, fate, label) {
  tile.dataset.state = fate || (label ? "relabel" : "");
  find(".state", tile).textContent = [STATE_WORDS[fate], label && `→ ${label}`].filter(Boolean).join(" ");
}

function showStatus(text, hasFailed = false) {
  for (const status of findAll(".status")) {
    status.textContent = text;
    status.classList.toggle("failed", hasFailed);
  }
}

function forgetSaved() {
  if (find(".status").textContent.startsWith("Saved")) showStatus("");
}

// `page` says where examples come from: neighbour(example, step), largeTile(example), copiesOf(tile), tilesOf(examples),
// paint(element) and focus(example).
class Viewer {
  constructor(page) {
    this.page = page;
    this.dialog = find("#viewer");
    this.large = find("#large");
    // The view has one entry in the browser's history, so that Back closes it. A closed view leaves it for next time.
    this.hasEntry = Boolean(history.state?.isViewer);
    this.dialog.addEventListener("close", () => {
      if (this.isOpen) return;
      history.replaceState({...history.state, example: undefined}, "");
      page.focus(this.place);
    });
    window.addEventListener("popstate", () => {
      const hasLeftEntry = this.hasEntry && history.state?.isBelowViewer;
      this.hasEntry = Boolean(history.state?.isViewer);
      if (this.isOpen) this.dialog.close();
      else if (hasLeftEntry) history.back();
    });
    find("aside").addEventListener("click", event => {
      const tile = event.target.closest(".tile");
      if (tile && !event.target.matches("input")) {
        event.preventDefault();
        this.show(exampleOf(tile));
      }
    });
    this.large.addEventListener("click", event => event.preventDefault());
    this.large.addEventListener("dblclick", () => this.zoomTo(this.zoom > 1 ? 1 : 4));
    this.large.addEventListener("pointermove", event => event.buttons && this.pan(-event.movementX, -event.movementY));
  }

  get isOpen() {
    return this.dialog.open;
  }

  // `place` is where Next goes on from. A look at a copy does not move it.
  open(example) {
    this.place = example;
    if (!this.hasEntry) {
      history.replaceState({isBelowViewer: true}, "");
      history.pushState(null, "");
      this.hasEntry = true;
    }
    history.replaceState({isViewer: true, example}, "");
    if (!this.isOpen) {
      this.large.replaceChildren();
      this.dialog.showModal();
      this.dialog.focus();
    }
    return this.show(example);
  }

  step(by) {
    const next = this.page.neighbour(this.place, by);
    return next === undefined ? undefined : this.open(next);
  }

  async show(example) {
    this.wanted = example;
    this.example = undefined;  // No key decides on a photo that is not on the screen yet.
    const tile = await this.page.largeTile(example);
    const copies = tile.dataset.group ? await this.page.copiesOf(tile) : [];
    const neighbours = tile.dataset.neighbours ? await this.page.tilesOf(tile.dataset.neighbours.split(" ").map(Number)) : [];
    if (this.wanted !== example) return;

    this.example = example;
    find(".name", tile).tabIndex = -1;
    for (const cell of findAll(".cell", tile)) cell.tabIndex = 0;
    for (const copy of copies) copy.classList.toggle("current", exampleOf(copy) === example);
    this.large.replaceChildren(tile);
    for (const [section, tiles] of [["#copies", copies], ["#neighbours", neighbours]]) {
      find(`${section} .tiles`).replaceChildren(...tiles);
      find(section).hidden = !tiles.length;
    }
    this.page.paint(this.dialog);
    this.zoomTo(1);
    if (!this.dialog.contains(document.activeElement)) this.dialog.focus();

    const frame = find(".frame", tile);
    const picture = find("img", frame);
    picture.loading = "eager";
    await picture.decode().catch(() => {});
    find("#reduced").hidden = !(0 < picture.naturalWidth && picture.naturalWidth < Number(frame.dataset.width));
  }

  zoomTo(zoom) {
    const cells = findAll(".cell", this.large);
    const middles = cells.map(cell => [
      (cell.scrollLeft + cell.clientWidth / 2) / cell.scrollWidth,
      (cell.scrollTop + cell.clientHeight / 2) / cell.scrollHeight,
    ]);
    this.zoom = Math.min(Math.max(zoom, 1), MOST_ZOOM);
    this.large.style.setProperty("--zoom", this.zoom);
    this.large.classList.toggle("zoomed", this.zoom > 1);
    cells.forEach((cell, index) => {
      const [across, down] = middles[index];
      cell.scrollTo(across * cell.scrollWidth - cell.clientWidth / 2, down * cell.scrollHeight - cell.clientHeight / 2);
    });
  }

  pan(across, down) {
    for (const cell of findAll(".cell", this.large)) cell.scrollBy(across, down);
  }

  get actions() {
    return {
      previous: () => this.step(-1),
      next: () => this.step(1),
      zoomIn: () => this.zoomTo(this.zoom * 2),
      zoomOut: () => this.zoomTo(this.zoom / 2),
      overlays: () => document.body.classList.toggle("no-overlays"),
      close: () => find("dialog[open]")?.close(),
    };
  }
}

// Caps Lock must not turn a key for one photo into the key for all.
function keyOf(event) {
  if (event.key === "=") return "+";
  return event.key.length === 1 && !event.shiftKey ? event.key.toLowerCase() : event.key;
}

// Each button names its action and its key. `keysOnTiles` act on the tile that has the focus.
function connect(viewer, actions, keysOnTiles) {
  const arrows = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

  document.addEventListener("click", event => {
    const button = event.target.closest("[data-action]");
    if (button) actions[button.dataset.action]();
  });

  document.addEventListener("keydown", event => {
    const isTyping = event.target.matches("select:not([name=decision], [name=finding]), input:not([type=checkbox])");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    const key = keyOf(event);
    const dialog = find("dialog[open]");
    const tile = dialog ? null : event.target.closest(".tile");
    const buttons = findAll("[data-key]").filter(button => button.closest("dialog") === dialog);
    const button = buttons.find(one => one.dataset.key === key);

    if (viewer.isOpen && viewer.zoom > 1 && key in arrows) viewer.pan(...arrows[key].map(step => 80 * step));
    else if (tile && key in keysOnTiles) keysOnTiles[key](tile);
    else if (button) actions[button.dataset.action]();
    else return;
    event.preventDefault();
  });

  // A link to a heading must land below the bar, whose height changes with the width of the window.
  const bar = find("#bar");
  const measureBar = () => document.documentElement.style.setProperty("--bar-height", `${bar.offsetHeight}px`);
  new ResizeObserver(measureBar).observe(bar);
}
