// @ts-check
// Choosing samples by what the models said, and by their text.

/**
 * @typedef {object} Filter
 * @property {string} label
 * @property {(sheet: Sheet) => boolean} applies
 * @property {(sheet: Sheet, sample: number, chosen: Column[]) => boolean} keeps
 * @property {string} [noun] What it finds, if not samples.
 */

/** @param {Sheet} sheet */
const isGraded = (sheet) => sheet.task !== "describe";
/** @param {Sheet} sheet */
const hasRivals = (sheet) =>
  isGraded(sheet) && sheet.columns.filter((column) => column.repeat === 0).length > 1;

/**
 * Lists each pair once, by its vulnerable half.
 * @param {string} outcome
 * @param {string} said The verdicts on the vulnerable half and on its fix.
 * @returns {Filter}
 */
function pairFilter(outcome, said) {
  return {
    label: `Pairs: ${outcome}`,
    noun: "pair",
    applies: (sheet) =>
      sheet.task === "detect" && sheet.index.ids.some((_, at) => sheet.partner(at) !== null),
    keeps: ({ index }, sample, chosen) => {
      const fix = index.partners[sample];
      if (fix === null || index.labels[sample] !== "y") return false;
      return chosen.some((column) => column.said[sample] + column.said[fix] === said);
    },
  };
}

/** @type {Record<string, Filter>} */
const FILTERS = {
  all: { label: "All samples", applies: () => true, keeps: () => true },
  disagree: {
    label: "Models disagree",
    applies: hasRivals,
    keeps: (sheet, sample, chosen) => {
      /** @param {Column} a @param {Column} b */
      const differ = (a, b) =>
        a.repeat === b.repeat && a.said[sample] !== b.said[sample] && b.said[sample] !== "-";
      return chosen.some((a) => a.said[sample] !== "-" && sheet.columns.some((b) => differ(a, b)));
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
    applies: hasRivals,
    keeps: ({ columns }, sample) =>
      columns.some((column) => column.states[sample] === "w") &&
      !columns.some((column) => column.states[sample] === "r"),
  },
  unanswered: {
    label: "No answer",
    applies: () => true,
    keeps: (_, sample, chosen) => chosen.some((column) => "fp".includes(column.states[sample])),
  },
  correct: pairFilter("correct", "yn"),
  reversed: pairFilter("reversed", "ny"),
  flagged: pairFilter("both flagged", "yy"),
  cleared: pairFilter("both cleared", "nn"),
};

/**
 * Matches `text` as it stands, in either case. Splitting on it keeps the matches.
 * @param {string} text
 */
function literally(text) {
  return new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
}

/**
 * @param {Sheet} sheet
 * @param {number} sample
 * @param {RegExp} pattern
 * @param {Column[]} answerers Those whose answers are searched too.
 */
async function mentions(sheet, sample, pattern, answerers) {
  if (pattern.test(sheet.index.ids[sample]) || pattern.test(sheet.index.about[sample])) return true;
  const { code, description, facts } = await sheet.code(sample);
  const texts = [code, description, ...facts.map(([, value]) => value)];
  if (answerers.length > 0) {
    const replies = await sheet.replies(sample);
    const searched = replies.filter((_, column) => answerers.includes(sheet.columns[column]));
    texts.push(...searched.flatMap((reply) => [reply?.text ?? null, reply?.reasoning ?? null]));
  }
  return texts.some((text) => text !== null && pattern.test(text));
}
