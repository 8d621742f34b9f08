// A grid of any number of examples. Only the blocks of rows near the screen are in the page.

const ROW_HEIGHT = 192;  // As in page.css.
const CELL_WIDTH = 168;
const ROWS_A_BLOCK = 4;
const MOST_ROWS = 80000;  // Browsers limit an element's height, so a longer grid comes in parts.

class Grid {
  // `tilesOf(examples)` fetches tiles, and `paint(element)` gives them their states.
  constructor(element, tilesOf, paint) {
    Object.assign(this, {element, tilesOf, paint, examples: [], part: 0, blocks: new Map()});
    this.partChooser = find("#parts select");
    this.partChooser.addEventListener("change", () => this.showPart(this.partChooser.selectedIndex));
    window.addEventListener("scroll", () => this.fill());
    window.addEventListener("resize", () => (this.fittingColumns() === this.columns ? this.fill() : this.showPart(0)));
  }

  fittingColumns() {
    const frames = Number(this.element.style.getPropertyValue("--frames"));
    return Math.max(Math.floor(this.element.clientWidth / (frames * CELL_WIDTH)), 1);
  }

  show(examples) {
    this.examples = examples;
    this.showPart(0);
  }

  showPart(part) {
    this.part = part;
    this.columns = this.fittingColumns();
    const partSize = this.columns * MOST_ROWS;
    const partCount = Math.ceil(this.examples.length / partSize);
    this.inPart = this.examples.slice(part * partSize, (part + 1) * partSize);
    this.partChooser.replaceChildren(...Array.from({length: partCount}, (_, index) => new Option(index + 1)));
    this.partChooser.selectedIndex = part;
    find("#parts").hidden = partCount < 2;

    this.blocks.clear();
    this.element.replaceChildren();
    this.element.style.height = `${Math.ceil(this.inPart.length / this.columns) * ROW_HEIGHT}px`;
    this.fill();
  }

  fill() {
    if (!this.inPart) return;
    const blockHeight = ROWS_A_BLOCK * ROW_HEIGHT;
    const top = -this.element.getBoundingClientRect().top;
    const first = Math.max(Math.floor(top / blockHeight) - 1, 0);
    const last = Math.floor((top + window.innerHeight) / blockHeight) + 1;
    for (const [number, block] of this.blocks) {
      const isFar = number < first || number > last;
      if (isFar && !block.element.contains(document.activeElement)) {
        block.element.remove();
        this.blocks.delete(number);
      }
    }
    for (let number = first; number <= last; number++) this.block(number);
  }

  block(number) {
    const size = ROWS_A_BLOCK * this.columns;
    const examples = this.inPart.slice(number * size, (number + 1) * size);
    if (examples.length && !this.blocks.has(number)) {
      const element = document.createElement("div");
      element.className = "block";
      element.style.top = `${number * ROWS_A_BLOCK * ROW_HEIGHT}px`;
      element.style.gridTemplateColumns = `repeat(${this.columns}, 1fr)`;
      // In their order, which the Tab key goes by.
      const later = [...this.blocks.keys()].filter(other => other > number);
      this.element.insertBefore(element, this.blocks.get(Math.min(...later))?.element ?? null);
      const loaded = this.tilesOf(examples).then(tiles => {
        element.append(...tiles);
        this.paint(element);
      });
      this.blocks.set(number, {element, loaded});
    }
    return this.blocks.get(number);
  }

  // Those from the start down to the last row that is wholly on the screen.
  seen() {
    const rows = Math.floor((window.innerHeight - this.element.getBoundingClientRect().top) / ROW_HEIGHT);
    return this.inPart.slice(0, Math.max(rows, 0) * this.columns);
  }

  neighbour(example, step) {
    return this.examples[this.examples.indexOf(example) + step];
  }

  async focus(example) {
    const index = this.examples.indexOf(example);
    if (index < 0) return;
    const partSize = this.columns * MOST_ROWS;
    if (Math.floor(index / partSize) !== this.part) this.showPart(Math.floor(index / partSize));
    const block = this.block(Math.floor((index % partSize) / (ROWS_A_BLOCK * this.columns)));
    await block.loaded;
    const tile = find(`[data-example="${example}"]`, block.element);
    tile.scrollIntoView({block: "nearest"});
    find(".name", tile).focus({preventScroll: true});
  }
}
