// @ts-check
// Choosing samples by what the models said, and by their text.

/**
 * @typedef {object} Filter
 * @property {string} label
 * @property {(table: AnswerTable) => boolean} applies
 * @property {(table: AnswerTable, sample: number, chosen: Column[], rival: Column) => boolean} keeps
 * @property {boolean} [findsPairs] Whether it lists pairs, each by its vulnerable half.
 * @property {boolean} [hasRival] Whether it holds the chosen model against another.
 */

/** @param {AnswerTable} table */
const isGraded = (table) => table.task.isGraded;
/** @param {AnswerTable} table */
const hasSeveralModels = (table) =>
  isGraded(table) && table.columns.filter((column) => column.repeat === 0).length > 1;

/**
 * Whether the verdicts on a vulnerable function and on its fix are right, as two of a column's states.
 * It is empty for any other sample.
 * @param {Index} index
 * @param {number} sample
 * @param {Column} column
 */
function pairStates(index, sample, column) {
  const fix = index.partners[sample];
  return fix === null || index.labels[sample] !== "y" ? "" : column.states[sample] + column.states[fix];
}

/**
 * @param {string} outcome
 * @param {string} states Whether the verdicts on the vulnerable half and on its fix are right.
 * @returns {Filter}
 */
function pairFilter(outcome, states) {
  return {
    label: `Pairs: ${outcome}`,
    findsPairs: true,
    applies: (table) => table.task.hasPairs,
    keeps: ({ index }, sample, chosen) => chosen.some((column) => pairStates(index, sample, column) === states),
  };
}

/** @type {Record<string, Filter>} */
const FILTERS = {
  all: { label: "All samples", applies: () => true, keeps: () => true },
  disagree: {
    label: "Models disagree",
    applies: hasSeveralModels,
    keeps: (table, sample, chosen) => {
      /** @param {Column} a @param {Column} b */
      const differ = (a, b) =>
        a.repeat === b.repeat && a.said[sample] !== b.said[sample] && b.said[sample] !== null;
      return chosen.some((a) => a.said[sample] !== null && table.columns.some((b) => differ(a, b)));
    },
  },
  wrong: {
    label: "Wrong",
    applies: isGraded,
    keeps: (_, sample, chosen) => chosen.some((column) => column.states[sample] === "w"),
  },
  right: {
    label: "Right",
    applies: isGraded,
    keeps: (_, sample, chosen) => chosen.some((column) => column.states[sample] === "r"),
  },
  unsolved: {
    label: "No model is right",
    applies: hasSeveralModels,
    keeps: ({ columns }, sample) =>
      columns.some((column) => column.states[sample] === "w") &&
      !columns.some((column) => column.states[sample] === "r"),
  },
  beats: {
    label: "One model right, another wrong",
    hasRival: true,
    applies: hasSeveralModels,
    keeps: (_, sample, [model], rival) => model.states[sample] === "r" && "wf".includes(rival.states[sample]),
  },
  unanswered: {
    label: "No answer",
    applies: () => true,
    keeps: (_, sample, chosen) => chosen.some((column) => "fp".includes(column.states[sample])),
  },
  beatsOnPairs: {
    label: "Pairs: one model right, another wrong",
    findsPairs: true,
    hasRival: true,
    applies: (table) => table.task.hasPairs && hasSeveralModels(table),
    keeps: ({ index }, sample, [model], rival) =>
      pairStates(index, sample, model) === "rr" && /[wf]/.test(pairStates(index, sample, rival)),
  },
  correct: pairFilter("correct", "rr"),
  reversed: pairFilter("reversed", "ww"),
  flagged: pairFilter("both flagged", "rw"),
  cleared: pairFilter("both cleared", "wr"),
};

/**
 * Matches `text` as it stands, in either case. Splitting on it keeps the matches. A whole CWE or CVE
 * does not match the start of a longer one.
 * @param {string} text
 */
function literally(text) {
  const end = /^(CWE-\d+|CVE-\d{4}-\d{4,})$/i.test(text) ? "(?!\\d)" : "";
  return new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})${end}`, "i");
}

/**
 * @param {AnswerTable} table
 * @param {number} sample
 * @param {RegExp} pattern
 * @param {Column[]} searchedColumns Those whose answers are searched too.
 */
async function mentions(table, sample, pattern, searchedColumns) {
  if (pattern.test(table.index.ids[sample]) || pattern.test(table.index.about[sample])) return true;
  const { code, description, facts } = await table.code(sample);
  const texts = [code, description, ...facts.map(([, value]) => value)];
  if (searchedColumns.length > 0) {
    const replies = await table.replies(sample);
    const searched = replies.filter((_, column) => searchedColumns.includes(table.columns[column]));
    texts.push(...searched.flatMap((reply) => [reply?.text ?? null, reply?.reasoning ?? null]));
  }
  return texts.some((text) => text !== null && pattern.test(text));
}
