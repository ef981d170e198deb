// @ts-check
// The sample browser's controls and its paged list.

const PAGE = 50;
const TYPING_PAUSE = 200;

/**
 * Chooses an option, if the menu has it.
 * @param {HTMLSelectElement} menu
 * @param {string | undefined} value
 */
function select(menu, value) {
  if ([...menu.options].some((option) => option.value === value)) menu.value = value ?? "";
}

class SampleList {
  board = byId("pick-board", HTMLSelectElement);
  filter = byId("pick-filter", HTMLSelectElement);
  model = byId("pick-model", HTMLSelectElement);
  rival = byId("pick-rival", HTMLSelectElement);
  search = byId("search", HTMLInputElement);
  inAnswers = byId("search-answers", HTMLInputElement);
  count = byId("count", HTMLElement);
  list = byId("sample-list", HTMLElement);
  previous = byId("previous", HTMLButtonElement);
  next = byId("next", HTMLButtonElement);
  detail = new Detail();

  /** @type {number[]} */
  found = [];
  /** Counts the queries, so that a slow search gives way to a later one. */
  queries = 0;

  /** Opens the samples as the reader left them, if they come back by the browser's history. */
  restore() {
    /** @type {Record<string, string>} */
    const earlier = history.state ?? {};
    select(this.board, earlier.board);
    this.search.value = earlier.search ?? "";
    this.inAnswers.checked = earlier.inAnswers === "true";
    return this.open(earlier);
  }

  remember() {
    const menus = Object.entries({ board: this.board, filter: this.filter, model: this.model, rival: this.rival });
    const values = Object.fromEntries(menus.map(([name, menu]) => [name, menu.value]));
    history.replaceState({ ...values, search: this.search.value, inAnswers: String(this.inAnswers.checked) }, "");
  }

  /** @param {Record<string, string>} earlier What to choose in the other menus. */
  async open(earlier = {}) {
    const key = this.board.value;
    const table = await AnswerTable.open(key);
    if (key !== this.board.value) return;
    const filters = Object.entries(FILTERS).filter(([, filter]) => filter.applies(table));
    this.filter.replaceChildren(...filters.map(([key, { label }]) => new Option(label, key)));
    const models = () => table.columns.map((column, at) => new Option(column.name, String(at)));
    this.model.replaceChildren(new Option("Any model", ""), ...models());
    this.rival.replaceChildren(...models());
    this.model.parentElement?.toggleAttribute("hidden", table.columns.length < 2);
    select(this.filter, earlier.filter);
    select(this.model, earlier.model);
    select(this.rival, earlier.rival);
    this.detail.column = 0;

    let timer = 0;
    this.board.onchange = () => this.open();
    for (const control of [this.filter, this.model, this.rival, this.inAnswers]) {
      control.onchange = () => this.query(table);
    }
    this.search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.query(table), TYPING_PAUSE);
    };
    await this.query(table);
  }

  /** @param {AnswerTable} table */
  async query(table) {
    const query = ++this.queries;
    const { keeps, hasRival = false, findsPairs = false } = FILTERS[this.filter.value];
    this.offerRival(hasRival);
    this.remember();
    const chosen = this.model.value ? [table.columns[Number(this.model.value)]] : table.columns;
    const rival = table.columns[Number(this.rival.value)];
    const text = this.search.value.trim();
    // A sample's whole id finds that sample, and none whose id or code merely holds it.
    const named = table.index.ids.indexOf(text);
    const pattern = text ? literally(text) : null;
    const searchedColumns = this.inAnswers.checked ? chosen : [];
    const found = [];
    for (const sample of table.index.ids.keys()) {
      if (pattern && sample % table.index.chunk === 0) {
        const share = Math.floor((100 * sample) / table.index.ids.length);
        this.count.textContent = `Searching… ${share}%, ${found.length.toLocaleString("en")} found`;
      }
      if (!table.asks(sample) || !keeps(table, sample, chosen, rival)) continue;
      const isNamed = sample === named || (findsPairs && table.index.partners[sample] === named);
      if (named >= 0) {
        if (isNamed) found.push(sample);
        continue;
      }
      if (!pattern || (await mentions(table, sample, pattern, searchedColumns))) found.push(sample);
      if (query !== this.queries) return;
    }
    this.found = found;
    this.detail.pattern = pattern;
    if (this.model.value) this.detail.column = Number(this.model.value);
    this.detail.isOnPairs = findsPairs;
    this.detail.compared = hasRival ? [this.model, this.rival].map((menu) => Number(menu.value)) : null;
    const squares = findsPairs ? "Two squares for each model, on the function and on its fix" : "One square for each model";
    byId("chip-legend", HTMLElement).textContent = `${squares}: ${table.task.legend}. ? is no answer.`;
    this.showPage(table, 0);
  }

  /**
   * Shows the menu of the model that is wrong, and makes sure that two models are chosen.
   * @param {boolean} isOffered
   */
  offerRival(isOffered) {
    this.rival.parentElement?.toggleAttribute("hidden", !isOffered);
    this.model.options[0].disabled = isOffered;
    const label = this.model.parentElement?.firstChild;
    if (label) label.textContent = isOffered ? "Right " : "Model ";
    if (!isOffered) return;
    this.model.value ||= "0";
    if (this.rival.value === this.model.value) this.rival.value = this.model.value === "0" ? "1" : "0";
  }

  /**
   * @param {AnswerTable} table
   * @param {number} start
   */
  showPage(table, start) {
    const shown = this.found.slice(start, start + PAGE);
    const all = counted(this.found.length, this.detail.isOnPairs ? "pair" : "sample");
    const range = [start + 1, start + shown.length].map((n) => n.toLocaleString("en")).join("–");
    this.count.textContent = this.found.length > PAGE ? `${range} of ${all}` : all;
    this.previous.disabled = start === 0;
    this.next.disabled = start + PAGE >= this.found.length;
    this.previous.onclick = () => this.showPage(table, start - PAGE);
    this.next.onclick = () => this.showPage(table, start + PAGE);
    this.list.replaceChildren(...shown.map((sample) => make("li", {}, this.row(table, sample))));
    this.list.scrollTop = 0;
    if (shown.length === 0) this.detail.showMessage("No sample matches.");
    this.list.querySelector("button")?.click();
  }

  /**
   * @param {AnswerTable} table
   * @param {number} sample
   */
  row(table, sample) {
    const choose = () => {
      // Tab enters the list at the open sample and leaves it at once; the arrow keys move in it.
      for (const other of this.list.querySelectorAll("button")) {
        other.ariaCurrent = String(other === row);
        other.tabIndex = other === row ? 0 : -1;
      }
      this.detail.show(table, sample);
    };
    const halves = this.detail.halves(table, sample);
    const columns = this.detail.compared?.map((at) => table.columns[at]) ?? table.columns;
    const chips = columns.map((column) => make("span", {}, ...halves.map((half) => chip(table, column, half))));
    const about = [halves.length > 1 ? "pair" : truthOf(table, sample), table.index.about[sample]].filter((fact) => fact);
    const row = makeButton(
      {},
      choose,
      make("b", {}, table.index.ids[sample]),
      make("span", { class: "chips" }, ...chips),
      make("small", {}, about.join(" · ")),
    );
    return row;
  }
}
