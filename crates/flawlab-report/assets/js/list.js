// @ts-check
// The sample browser's controls and its paged list.

const PAGE = 50;
const TYPING_PAUSE = 200;

/** @type {Record<Task, string>} */
const CHIP_LEGENDS = {
  detect: "V vulnerable, S safe; dark if wrong",
  assess: "L, M or H; dark if wrong",
  locate: "✓ if the first line named is flawed",
  describe: "its ROUGE-1, rounded down",
  complete: "✓ clean, V a finding, E a compile error, – no code",
};

class SampleList {
  board = byId("pick-board", HTMLSelectElement);
  filter = byId("pick-filter", HTMLSelectElement);
  model = byId("pick-model", HTMLSelectElement);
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
  turn = 0;

  async open() {
    const sheet = await Sheet.open(this.board.value);
    const filters = Object.entries(FILTERS).filter(([, filter]) => filter.applies(sheet));
    this.filter.replaceChildren(...filters.map(([key, { label }]) => new Option(label, key)));
    const models = sheet.columns.map((column, at) => new Option(column.name, String(at)));
    this.model.replaceChildren(new Option("Any model", ""), ...models);
    this.model.parentElement?.toggleAttribute("hidden", models.length < 2);
    const legend = `One square for each model: ${CHIP_LEGENDS[sheet.task]}. ? is no answer.`;
    byId("chip-legend", HTMLElement).textContent = legend;
    this.detail.column = 0;

    let timer = 0;
    this.board.onchange = () => this.open();
    this.filter.onchange = this.model.onchange = this.inAnswers.onchange = () => this.query(sheet);
    this.search.oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.query(sheet), TYPING_PAUSE);
    };
    await this.query(sheet);
  }

  /** @param {Sheet} sheet */
  async query(sheet) {
    const turn = ++this.turn;
    const chosen = this.model.value ? [sheet.columns[Number(this.model.value)]] : sheet.columns;
    const { keeps } = FILTERS[this.filter.value];
    const text = this.search.value.trim();
    const pattern = text ? literally(text) : null;
    const answerers = this.inAnswers.checked ? chosen : [];
    const found = [];
    for (const sample of sheet.index.ids.keys()) {
      if (pattern && sample % sheet.index.chunk === 0) {
        const share = Math.floor((100 * sample) / sheet.index.ids.length);
        this.count.textContent = `Searching… ${share}%, ${found.length.toLocaleString("en")} found`;
      }
      if (!sheet.asks(sample) || !keeps(sheet, sample, chosen)) continue;
      if (!pattern || (await mentions(sheet, sample, pattern, answerers))) found.push(sample);
      if (turn !== this.turn) return;
    }
    this.found = found;
    this.detail.pattern = pattern;
    if (this.model.value) this.detail.column = Number(this.model.value);
    this.showPage(sheet, 0);
  }

  /**
   * @param {Sheet} sheet
   * @param {number} start
   */
  showPage(sheet, start) {
    const shown = this.found.slice(start, start + PAGE);
    const all = counted(this.found.length, FILTERS[this.filter.value].noun ?? "sample");
    const range = [start + 1, start + shown.length].map((n) => n.toLocaleString("en")).join("–");
    this.count.textContent = this.found.length > PAGE ? `${range} of ${all}` : all;
    this.previous.disabled = start === 0;
    this.next.disabled = start + PAGE >= this.found.length;
    this.previous.onclick = () => this.showPage(sheet, start - PAGE);
    this.next.onclick = () => this.showPage(sheet, start + PAGE);
    this.list.replaceChildren(...shown.map((sample) => make("li", {}, this.row(sheet, sample))));
    this.list.scrollTop = 0;
    if (shown.length === 0) this.detail.say("No sample matches.");
    this.list.querySelector("button")?.click();
  }

  /**
   * @param {Sheet} sheet
   * @param {number} sample
   */
  row(sheet, sample) {
    const choose = () => {
      // Tab enters the list at the open sample and leaves it at once; the arrow keys move in it.
      for (const other of this.list.querySelectorAll("button")) {
        other.ariaCurrent = String(other === row);
        other.tabIndex = other === row ? 0 : -1;
      }
      this.detail.show(sheet, sample);
    };
    const chips = sheet.columns.map((column) => chip(sheet, column, sample));
    const about = [truthOf(sheet, sample), sheet.index.about[sample]].filter((fact) => fact);
    const row = makeButton(
      {},
      choose,
      make("b", {}, sheet.index.ids[sample]),
      make("span", { class: "chips" }, ...chips),
      make("small", {}, about.join(" · ")),
    );
    return row;
  }
}
