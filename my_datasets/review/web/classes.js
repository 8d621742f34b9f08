// The choice of a class. Typing narrows it, the arrows move, and Enter takes one.

const MOST_OFFERED = 200;

class ClassChooser {
  constructor(dialog) {
    Object.assign(this, {dialog, input: find("input", dialog), offered: find("select", dialog)});
    this.classes = JSON.parse(dialog.dataset.classes);
    this.input.addEventListener("input", () => this.offer());
    this.offered.addEventListener("click", event => event.target.matches("option") && this.take());
    dialog.addEventListener("click", event => {
      const {left, top, right, bottom} = dialog.getBoundingClientRect();
      const isOutside = event.clientX < left || event.clientX > right || event.clientY < top || event.clientY > bottom;
      if (event.target.matches("button") || (event.target === dialog && isOutside)) dialog.close();
    });
    dialog.addEventListener("keydown", event => {
      const step = {ArrowDown: 1, ArrowUp: -1}[event.key];
      if (step) this.offered.selectedIndex = Math.min(Math.max(this.offered.selectedIndex + step, 0), this.offered.length - 1);
      const takes = event.key === "Enter" && !event.target.matches("button");
      if (takes) this.take();
      if (step || takes) event.preventDefault();
      event.stopPropagation();
    });
  }

  open(count, onChosen) {
    if (!("takesClasses" in this.dialog.dataset)) return;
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
    // A slip of the fingers must not make a class, so a new one has to be chosen. So has any, until a letter is typed.
    this.offered.selectedIndex = typed && found.length ? 0 : -1;
  }

  take() {
    if (this.offered.selectedIndex < 0) return;
    const name = this.offered.value;
    if (!this.classes.includes(name)) this.classes.push(name);
    this.dialog.close();
    this.onChosen(name);
  }
}
