// @ts-check
// Showing code with marked lines, and the diff to its fix.

const DIFF_CONTEXT = 4;

/**
 * Text with the matches of a search marked. Characters that reverse the direction of text are
 * spelt out, since they can make code look like other code.
 * @param {string} text
 * @param {RegExp | null} pattern
 */
function marked(text, pattern) {
  const spelt = text.replace(
    /[\u202a-\u202e\u2066-\u2069]/g,
    (control) => `<U+${control.charCodeAt(0).toString(16).toUpperCase()}>`,
  );
  const fragment = new DocumentFragment();
  for (const [at, piece] of (pattern ? spelt.split(pattern) : [spelt]).entries()) {
    fragment.append(at % 2 === 1 ? make("mark", {}, piece) : piece);
  }
  return fragment;
}

/** @param {string} code */
function linesOf(code) {
  return code.replace(/\r?\n$/, "").split(/\r?\n/);
}

/**
 * @param {string} label
 * @param {[kind: string, margin: string, text: string][]} rows
 * @param {RegExp | null} pattern
 */
function listing(label, rows, pattern) {
  const box = make("div", { class: "code", role: "group", "aria-label": label, tabindex: "0" });
  for (const [kind, margin, text] of rows) {
    const line = make("span", {}, marked(text, pattern));
    box.append(make("div", { class: kind, "data-margin": margin }, line));
  }
  return box;
}

/**
 * @param {Code} code
 * @param {Reply | null} reply
 * @param {RegExp | null} pattern
 */
function codeView(code, reply, pattern) {
  const lines = linesOf(code.code);
  const [flawed, named] = [new Set(code.lines), new Set(reply?.lines)];
  const order = [...new Set([...(reply?.ranking ?? []), ...named])];
  const ranks = new Map(order.map((line, at) => [line, `#${at + 1}`]));
  const rankWidth = order.length > 0 ? String(order.length).length + 2 : 0;
  /** @type {[string, string, string][]} */
  const rows = lines.map((text, at) => {
    const number = String(at + 1).padStart(String(lines.length).length);
    const [isFlawed, rank] = [flawed.has(at + 1), ranks.get(at + 1) ?? ""];
    const kinds = [isFlawed ? "flawed" : "", named.has(at + 1) ? "named" : ""];
    return [kinds.join(" "), `${number} ${isFlawed ? "●" : " "}${rank.padStart(rankWidth)}`, text];
  });
  const legend = make(
    "p",
    { class: "note" },
    flawed.size > 0 ? make("span", { class: "key flawed" }, "● flawed, by the ground truth") : null,
    named.size > 0 ? make("span", { class: "key named" }, "named by the model") : null,
    order.length > 0 ? make("span", { class: "key" }, "# its place in the model's ranking") : null,
  );
  return [legend, listing("Code", rows, pattern)];
}

/**
 * @param {string} code The vulnerable function.
 * @param {Edit[]} edits
 * @param {RegExp | null} pattern
 */
function diffView(code, edits, pattern) {
  if (edits.length === 0) {
    return [make("p", { class: "note" }, "The fix is the same text, apart from indentation.")];
  }
  const lines = linesOf(code);
  const width = String(lines.length).length;
  /** @type {[string, string, string][]} */
  const rows = [];
  let done = 0;
  /** @param {number} end @param {string} kind @param {string} sign */
  const copyUpTo = (end, kind, sign) => {
    for (; done < Math.min(end, lines.length); done++) {
      rows.push([kind, `${String(done + 1).padStart(width)} ${sign}`, lines[done]]);
    }
  };
  /** @param {number} end */
  const skipUpTo = (end) => {
    if (end - done < 2) return;
    rows.push(["skipped", " ".repeat(width + 2), `… ${end - done} unchanged lines`]);
    done = end;
  };
  for (const [start, removed, added] of edits) {
    if (rows.length > 0) copyUpTo(Math.min(start, done + DIFF_CONTEXT), "", " ");
    skipUpTo(start - DIFF_CONTEXT);
    copyUpTo(start, "", " ");
    copyUpTo(start + removed, "removed", "−");
    for (const text of added) rows.push(["added", `${" ".repeat(width)} +`, text]);
  }
  copyUpTo(done + DIFF_CONTEXT, "", " ");
  skipUpTo(lines.length);
  copyUpTo(lines.length, "", " ");
  const note = "From the vulnerable function (−) to its fix (+), ignoring indentation.";
  return [make("p", { class: "note" }, note), listing("Diff", rows, pattern)];
}
