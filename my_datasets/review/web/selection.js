// The photos that are selected in the grid: to be named together, or to be left out when proposals are accepted.

class GridSelection {
  constructor(grid, onChange) {
    Object.assign(this, {grid, onChange, examples: new Set()});
  }

  toggle(example) {
    if (!this.examples.delete(example)) this.examples.add(example);
    this.last = example;
    this.changed();
  }

  // Selects all from the last one that was selected.
  extendTo(example) {
    const ends = [this.last, example].map(one => this.grid.examples.indexOf(one));
    if (ends[0] < 0) return this.toggle(example);
    for (const one of this.grid.examples.slice(Math.min(...ends), Math.max(...ends) + 1)) this.examples.add(one);
    this.last = example;
    this.changed();
  }

  // What is not shown must not be named unseen.
  keepOnly(shown) {
    this.examples = new Set(shown.filter(example => this.examples.has(example)));
    this.changed();
  }

  changed() {
    find("#selection").hidden = !this.examples.size;
    find("#selection b").textContent = `${photosCounted(this.examples.size)} selected`;
    this.onChange();
  }
}
