// @ts-check
// One sample: its truth, each model's answer, its code, its fix and its prompt.

/** @type {Record<string, string>} */
const RATINGS = { l: "Low", m: "Medium", h: "High" };

/**
 * For each task and letter of `Column.said`: the sign in a chip, and the same in words.
 * @type {Record<Task, Record<string, [string, string]>>}
 */
const SAYINGS = {
  detect: { y: ["V", "says vulnerable"], n: ["S", "says safe"] },
  assess: { l: ["L", "says Low"], m: ["M", "says Medium"], h: ["H", "says High"] },
  locate: { y: ["✓", "hits a flaw with its first line"], n: ["✗", "misses with its first line"] },
  describe: Object.fromEntries([..."0123456789"].map((n) => [n, [`.${n}`, "describes it"]])),
  complete: {
    c: ["✓", "ends with no finding"],
    v: ["V", "ends with a finding"],
    e: ["E", "does not compile"],
    n: ["–", "gives no completion of this code"],
    u: ["?", "could not be analysed"],
  },
};

/**
 * @param {Sheet} sheet
 * @param {Column} column
 * @param {number} sample
 * @returns {[sign: string, words: string]}
 */
function saying(sheet, column, sample) {
  const state = column.states[sample];
  if (state === "-") return ["·", "was not asked"];
  if (state === "p") return ["…", "has yet to be asked"];
  const [sign, words] = SAYINGS[sheet.task][column.said[sample]] ?? ["?", "gave no answer"];
  const isVerdict = ["detect", "assess"].includes(sheet.task) && "rw".includes(state);
  return [sign, isVerdict ? `${words}, which is ${state === "r" ? "right" : "wrong"}` : words];
}

/**
 * @param {Sheet} sheet
 * @param {Column} column
 * @param {number} sample
 */
function chip(sheet, column, sample) {
  const [sign, words] = saying(sheet, column, sample);
  const title = `${column.name} ${words}`;
  return make("span", { class: `chip ${column.states[sample]}`, title }, sign);
}

/**
 * @param {Sheet} sheet
 * @param {number} sample
 */
function truthOf({ task, index }, sample) {
  if (task === "complete") return "prompt";
  if (task === "assess") return `rated ${RATINGS[index.ratings[sample]]}`;
  if (index.labels[sample] !== "n") return "vulnerable";
  return index.partners[sample] === null ? "safe" : "fixed";
}

class Detail {
  box = byId("detail", HTMLElement);
  /** The model and the tab stay chosen from one sample to the next. */
  column = 0;
  tab = "";
  turn = 0;
  /** @type {RegExp | null} */
  pattern = null;

  /** @param {string} message */
  say(message) {
    this.turn++;
    this.box.replaceChildren(make("p", { class: "note" }, message));
  }

  /**
   * @param {Sheet} sheet
   * @param {number} sample
   * @param {string} [focus] Selects the control that keeps the keyboard's focus.
   */
  async show(sheet, sample, focus) {
    const turn = ++this.turn;
    const partner = sheet.index.partners[sample];
    const flawed = sheet.index.labels[sample] === "n" && partner !== null ? partner : sample;
    const [code, replies, before] = await Promise.all([
      sheet.code(sample),
      sheet.replies(sample),
      sheet.code(flawed),
    ]);
    if (turn !== this.turn) return;

    const reply = replies[this.column];
    const facts = [sheet.index.about[sample], ...code.facts.map((fact) => fact.join(" "))];
    this.box.replaceChildren(
      this.header(sheet, sample),
      make("p", { class: "note" }, facts.filter((fact) => fact).join(" · ")),
      make("p", { class: "description" }, marked(code.description ?? "", this.pattern)),
      this.models(sheet, sample),
      this.answer(sheet, sample, reply),
      this.tabs([
        ["Code", codeView(code, reply, this.pattern)],
        ["Diff to the fix", before.edits && diffView(before.code, before.edits, this.pattern)],
        ["Prompt", this.raw("", sheet.prompt(code, this.column))],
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
   * @param {Sheet} sheet
   * @param {number} sample
   */
  header(sheet, sample) {
    const header = make(
      "header",
      {},
      make("h3", {}, sheet.index.ids[sample]),
      make("span", { class: "truth" }, truthOf(sheet, sample)),
    );
    const partner = sheet.partner(sample);
    if (partner !== null) {
      const label = sheet.index.labels[sample] === "y" ? "its fix" : "its vulnerable half";
      const open = () => this.show(sheet, partner, "header button");
      header.append(makeButton({ class: "plain" }, open, `Go to ${label}`));
    }
    return header;
  }

  /**
   * @param {Sheet} sheet
   * @param {number} sample
   */
  models(sheet, sample) {
    const buttons = sheet.columns.map((column, at) => {
      const choose = () => {
        this.column = at;
        this.show(sheet, sample, "[aria-pressed=true]");
      };
      const pressed = String(at === this.column);
      const attributes = { class: "plain", title: column.full, "aria-pressed": pressed };
      return makeButton(attributes, choose, chip(sheet, column, sample), column.name);
    });
    return make("div", { class: "models", role: "group", "aria-label": "Models" }, ...buttons);
  }

  /**
   * @param {Sheet} sheet
   * @param {number} sample
   * @param {Reply | null} reply
   */
  answer(sheet, sample, reply) {
    const column = sheet.columns[this.column];
    const credit = sheet.task === "locate" ? "F1 over lines" : "ROUGE-1";
    const sentences = [
      saying(sheet, column, sample)[1] + (reply?.failure ? ` (${reply.failure})` : ""),
      // A prompt may number the lines differently, since normalising removes some.
      reply?.lines && `Its lines, as numbered below: ${reply.lines.join(", ") || "none"}`,
      reply?.score !== undefined && `Score ${reply.score.toFixed(3)}`,
      reply?.credit !== undefined && `${credit} ${reply.credit.toFixed(3)}`,
      reply?.cut && "The code was cut to fit the prompt",
    ];
    const reading = ` ${sentences.filter((sentence) => sentence).join(". ")}.`;
    return make(
      "div",
      { class: "answer" },
      make("p", { class: "reading" }, make("span", {}, make("b", {}, column.name), reading)),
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
