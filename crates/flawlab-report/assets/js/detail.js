// @ts-check
// One sample: its truth, each model's answer, its code, its fix and its prompt.

/**
 * @param {AnswerTable} table
 * @param {Column} column
 * @param {number} sample
 * @returns {[sign: string, words: string]}
 */
function shownAnswer(table, column, sample) {
  const state = column.states[sample];
  if (state === "-") return ["·", "was not asked"];
  if (state === "p") return ["…", "has yet to be asked"];
  const said = column.said[sample];
  return said === null ? ["?", "gave no answer"] : table.task.answers[said];
}

/**
 * @param {AnswerTable} table
 * @param {Column} column
 * @param {number} sample
 */
function chip(table, column, sample) {
  const [sign, words] = shownAnswer(table, column, sample);
  const title = `${column.name} ${words}`;
  return make("span", { class: `chip ${column.states[sample]}`, title }, sign);
}

/**
 * @param {AnswerTable} table
 * @param {number} sample
 */
function truthOf({ task, index }, sample) {
  const truth = task.truths[sample];
  if (truth !== null) return truth;
  if (index.labels[sample] !== "n") return "vulnerable";
  return index.partners[sample] === null ? "safe" : "fixed";
}

class Detail {
  box = byId("detail", HTMLElement);
  /** The model and the tab stay chosen from one sample to the next. */
  column = 0;
  tab = "";
  /** Counts the samples that were opened, so that a slow one gives way to a later one. */
  requests = 0;
  /** @type {RegExp | null} */
  pattern = null;
  /** Whether the list holds pairs, so that both halves are shown. */
  isOnPairs = false;
  /** @type {number[] | null} The two columns that are held against each other, if any are. */
  compared = null;

  /**
   * The sample, and its fix if pairs are shown.
   * @param {AnswerTable} table
   * @param {number} sample
   */
  halves(table, sample) {
    const partner = table.partner(sample);
    return this.isOnPairs && partner !== null ? [sample, partner] : [sample];
  }

  /** @param {string} message */
  showMessage(message) {
    this.requests++;
    this.box.replaceChildren(make("p", { class: "note" }, message));
  }

  /**
   * @param {AnswerTable} table
   * @param {number} sample
   * @param {string} [focus] Selects the control that keeps the keyboard's focus.
   */
  async show(table, sample, focus) {
    const request = ++this.requests;
    const partner = table.index.partners[sample];
    const flawed = table.index.labels[sample] === "n" && partner !== null ? partner : sample;
    const halves = this.halves(table, sample);
    const [codes, replies, before] = await Promise.all([
      Promise.all(halves.map((half) => table.code(half))),
      Promise.all(halves.map((half) => table.replies(half))),
      table.code(flawed),
    ]);
    if (request !== this.requests) return;

    const [code, fix] = [codes[0], codes.at(1)];
    const reply = replies[0][this.column];
    const answers = halves.map((half, at) => {
      const heading = fix ? make("h4", {}, at === 0 ? "On the vulnerable function" : "On its fix") : null;
      const columns = this.compared ?? [this.column];
      return make("div", {}, heading, ...columns.map((column) => this.answer(table, half, column, replies[at][column])));
    });
    const facts = [table.index.about[sample], ...code.facts.map((fact) => fact.join(" "))];
    this.box.replaceChildren(
      this.header(table, sample),
      make("p", { class: "note" }, facts.filter((fact) => fact).join(" · ")),
      make("p", { class: "description" }, marked(code.description ?? "", this.pattern)),
      ...(this.compared ? [] : [this.models(table, halves)]),
      make("div", { class: "halves" }, ...answers),
      this.tabs([
        ["Code", codeView(code, reply, this.pattern)],
        ["The fix", fix ? codeView(fix, null, this.pattern) : null],
        ["Diff to the fix", before.edits && diffView(before.code, before.edits, this.pattern)],
        ["Prompt", this.raw("", table.prompt(code, this.column))],
      ]),
    );
    this.fit();
    const control = focus && this.box.querySelector(focus);
    if (control instanceof HTMLElement) control.focus();
  }

  /** Scrolls each box of text to what matters in it, and offers to unfold a long answer. */
  fit() {
    for (const box of this.box.querySelectorAll(".code, pre")) {
      const first = ["mark", ".flawed", ".named"].map((it) => box.querySelector(it)).find(Boolean);
      if (first instanceof HTMLElement) box.scrollTop = first.offsetTop - box.clientHeight / 2;
    }
    const isUnfolded = () => this.box.classList.contains("unfolded");
    const answers = [...this.box.querySelectorAll(".answer pre")];
    if (!isUnfolded() && answers.every((box) => box.scrollHeight <= box.clientHeight)) return;
    const label = () => (isUnfolded() ? "Fold the answer" : "Show the whole answer");
    const toggle = () => {
      this.box.classList.toggle("unfolded");
      button.textContent = label();
    };
    const button = makeButton({ class: "plain" }, toggle, label());
    this.box.querySelector(".reading")?.append(button);
  }

  /**
   * @param {AnswerTable} table
   * @param {number} sample
   */
  header(table, sample) {
    const header = make(
      "header",
      {},
      make("h3", {}, table.index.ids[sample]),
      make("span", { class: "truth" }, this.isOnPairs ? "pair" : truthOf(table, sample)),
    );
    const partner = table.partner(sample);
    if (partner !== null && !this.isOnPairs) {
      const label = table.index.labels[sample] === "y" ? "its fix" : "its vulnerable half";
      const open = () => this.show(table, partner, "header button");
      header.append(makeButton({ class: "plain" }, open, `Go to ${label}`));
    }
    return header;
  }

  /**
   * @param {AnswerTable} table
   * @param {number[]} halves
   */
  models(table, halves) {
    const buttons = table.columns.map((column, at) => {
      const choose = () => {
        this.column = at;
        this.show(table, halves[0], "[aria-pressed=true]");
      };
      const pressed = String(at === this.column);
      const attributes = { class: "plain", title: column.full, "aria-pressed": pressed };
      const chips = make("span", {}, ...halves.map((half) => chip(table, column, half)));
      return makeButton(attributes, choose, chips, column.name);
    });
    return make("div", { class: "models", role: "group", "aria-label": "Models" }, ...buttons);
  }

  /**
   * @param {AnswerTable} table
   * @param {number} sample
   * @param {number} position The column's.
   * @param {Reply | null} reply
   */
  answer(table, sample, position, reply) {
    const column = table.columns[position];
    const [, words] = shownAnswer(table, column, sample);
    const sentences = [
      words + (reply?.failure ? ` (${reply.failure})` : ""),
      // A prompt may number the lines differently, since normalising removes some.
      reply?.lines && `Its lines, as numbered below: ${reply.lines.join(", ") || "none"}`,
      reply?.score !== undefined && `Score ${reply.score.toFixed(3)}`,
      reply?.credit !== undefined && `${table.task.creditLabel} ${reply.credit.toFixed(3)}`,
      reply?.cut && "The code was cut to fit the prompt",
    ];
    const reading = ` ${sentences.filter((sentence) => sentence).join(". ")}.`;
    return make(
      "div",
      { class: "answer" },
      make("p", { class: "reading" }, make("span", {}, chip(table, column, sample), " ", make("b", {}, column.name), reading)),
      ...(this.raw("", reply?.text) ?? []),
      ...(this.raw("What is still wrong", reply?.faults) ?? []),
      ...(this.raw("Reasoning", reply?.reasoning) ?? []),
      ...(this.raw("The judge's reading", reply?.judgement) ?? []),
    );
  }

  /**
   * @param {string} heading
   * @param {string | null | undefined} text
   */
  raw(heading, text) {
    if (!text) return null;
    const box = make("pre", { tabindex: "0" }, marked(text, this.pattern));
    return heading ? [make("h4", {}, heading), box] : [box];
  }

  /** @param {[title: string, content: Element[] | null][]} panels */
  tabs(panels) {
    const stack = make("div", { class: "tabs" });
    for (const [title, content] of panels) {
      if (content) stack.append(make("div", {}, make("h3", {}, title), ...content));
    }
    makeTabs(stack, this.tab, (title) => (this.tab = title));
    return stack;
  }
}
