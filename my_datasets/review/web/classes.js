// The choice of a class. Typing narrows it, the arrows move, and Enter takes one.

const MOST_OFFERED = 200;

class ClassChooser {
  constructor(dialog) {
    Object.assign(this, {dialog, input: find("input", dialog), offered: find("select", dialog)});
    this.classes = JSON.parse(dialog.dataset.classes);
    this.input.addEventListener("input", () => this.offer());
    this.offered.addEventListener("click", event => event.target.matches("option") && this.take());
    dialog.addEventListener("keydown", event => {
      const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
      if (step) this.offered.selectedIndex = Math.min(Math.max(this.offered.selectedIndex + step, 0), this.offered.length - 1);
      if (event.key === "Enter") this.take();
      if (step || event.key === "Enter") event.preventDefault();
      event.stopPropagation();
    });
  }

  open(count, onChosen) {
    if (!this.classes.length) return;
    this.onChosen = onChosen;
    find("span", this.dialog).textContent = `The class of ${photosCounted(count)}`;
    this.input.value = "";
    this.offer();
    this.dialog.showModal();
  }

  offer() {
    const typed = this.input.value.trim();
    const part = typed.toLowerCase();
    const rank = name => (name === typed ? 0 : name.toLowerCase() === part ? 1 : name.toLowerCase().startsWith(part) ? 2 : 3);
    const found = this.classes.filter(name => name.toLowerCase().includes(part)).sort((one, other) => rank(one) - rank(other));
    const options = found.slice(0, MOST_OFFERED).map(name => new Option(name, name));
    const isNew = typed && !found.some(name => rank(name) < 2);
    if (isNew && "takesNew" in this.dialog.dataset) options.push(new Option(`${typed} (a new class)`, typed));
    this.offered.replaceChildren(...options);
    // A slip of the fingers must not make a class, so a new one has to be chosen.
    this.offered.selectedIndex = found.length ? 0 : -1;
  }

  take() {
    if (this.offered.selectedIndex < 0) return;
    this.dialog.close();
    this.onChosen(this.offered.value);
  }
}
