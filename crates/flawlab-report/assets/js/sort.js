// @ts-check
// Sorting a table by a column. Each <tbody> moves as one, so a control stays under its model.

/** @param {HTMLTableElement} table */
function makeSortable(table) {
  const heads = [...(table.tHead?.rows[0]?.cells ?? [])];
  for (const head of heads.filter((head) => head.dataset.bestFirst)) {
    const sort = () => {
      const reversed = head.ariaSort === "ascending" ? "descending" : "ascending";
      const order = head.ariaSort ? reversed : (head.dataset.bestFirst ?? null);
      for (const other of heads) other.ariaSort = other === head ? order : null;
      sortBy(table, head);
    };
    head.replaceChildren(makeButton({}, sort, head.textContent));
    if (head.ariaSort) sortBy(table, head);
  }
}

/**
 * @param {HTMLTableElement} table
 * @param {HTMLTableCellElement} head
 */
function sortBy(table, head) {
  const sign = head.dataset.bestFirst === "descending" ? -1 : 1;
  const groups = [...table.tBodies].map((body) => {
    const cells = [...(body.rows[0]?.cells ?? [])];
    const key = cells[head.cellIndex]?.dataset.key;
    return { body, cells, cost: key === undefined ? Infinity : sign * Number(key) };
  });
  for (const { cells, cost } of table.classList.contains("ranked") ? groups : []) {
    const rank = 1 + groups.filter((other) => other.cost < cost).length;
    cells[0]?.replaceChildren(cost === Infinity ? "–" : String(rank));
    for (const [at, cell] of cells.entries()) cell.classList.toggle("sorted", at === head.cellIndex);
  }
  // Rows without a score stay last in either order.
  const direction = head.ariaSort === head.dataset.bestFirst ? 1 : -1;
  const scored = groups.filter(({ cost }) => cost < Infinity);
  scored.sort((a, b) => direction * (a.cost - b.cost));
  const unscored = groups.filter(({ cost }) => cost === Infinity);
  table.append(...[...scored, ...unscored].map(({ body }) => body));
}
