// A table whose rows stay in place between updates, so that focus and selection survive.

import { make, setText } from "../dom.js";

// A widget is made once for each row, as `widget(cell, row)`, and returns the way to update it.
const textWidget = (value) => (cell) => {
  const lines = [make("bdi"), make("bdi", { className: "hint" })];
  cell.append(...lines);
  return (item) => {
    const texts = [value(item)].flat();
    lines.forEach((line, index) => setText(line, String(texts[index] ?? "")));
  };
};

export class Table {
  #rows = new Map();

  // `columns` maps each heading to a function of an item, which gives a text, or a text and a
  // detail. `widgets` come after them.
  constructor(table, keyOf, columns, widgets = {}) {
    const texts = Object.entries(columns).map(([heading, value]) => [heading, textWidget(value)]);
    Object.assign(this, { keyOf, columns: [...texts, ...Object.entries(widgets)] });
    const headings = this.columns.map(([textContent]) => make("th", { textContent }));
    table
      .createTHead()
      .insertRow()
      .append(...headings);
    this.body = table.createTBody();
  }

  // Items keep their order among themselves, so a row is placed only once.
  show(items) {
    const keys = new Set(items.map(this.keyOf));
    for (const [key, { element }] of this.#rows) {
      if (!keys.has(key)) (this.#rows.delete(key), element.remove());
    }
    items.forEach((item, index) => {
      const key = this.keyOf(item);
      const row = this.#rows.get(key) ?? this.#add(key, index);
      row.item = item;
      for (const update of row.updates) update(item);
    });
    this.body.parentElement.hidden = !items.length;
  }

  #add(key, index) {
    const row = { element: this.body.insertRow(index) };
    row.updates = this.columns.map(([heading, widget]) => {
      const cell = row.element.insertCell();
      cell.dataset.heading = heading;
      return widget(cell, row);
    });
    this.#rows.set(key, row);
    return row;
  }
}
