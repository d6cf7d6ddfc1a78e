// A table whose rows stay in place between updates, so that focus and selection survive.

import { make, setText } from "../dom.js";

export class Table {
  #rows = new Map();

  // `columns` maps each heading to a function of an item; the first one names the row.
  constructor(table, columns, makeButton = null) {
    this.cells = Object.values(columns);
    this.makeButton = makeButton;
    const headings = [...Object.keys(columns), ...(makeButton ? ["Action"] : [])];
    table
      .createTHead()
      .insertRow()
      .append(...headings.map((textContent) => make("th", { textContent })));
    this.body = table.createTBody();
  }

  show(items) {
    const named = new Map(items.map((item) => [this.cells[0](item), item]));
    for (const [name, row] of this.#rows) {
      if (!named.has(name)) (this.#rows.delete(name), row.remove());
    }
    for (const [name, item] of named) {
      const row = this.#rows.get(name) ?? this.#add(name);
      this.cells.forEach((cell, index) => setText(row.cells[index], String(cell(item))));
    }
    this.body.parentElement.hidden = !items.length;
  }

  #add(name) {
    const row = this.body.insertRow();
    this.cells.forEach(() => row.insertCell());
    if (this.makeButton) row.insertCell().append(this.makeButton(name));
    this.#rows.set(name, row);
    return row;
  }
}
