// @ts-check
// Unpacking the samples, which src/html/samples/ writes after this script.

/**
 * @typedef {object} Index Its lists and strings have one item for each sample of a data set.
 * @property {number} chunk Samples in a chunk.
 * @property {string[]} ids
 * @property {string[]} about
 * @property {string} labels `y` for vulnerable, `n` for safe.
 * @property {(number | null)[]} partners
 * @property {TableIndex[]} tables
 *
 * @typedef {object} TableIndex The answers to one task, and how that task shows them.
 * @property {string} legend What the signs of its answers mean.
 * @property {string} creditLabel What an answer's partial credit is called.
 * @property {boolean} isGraded Whether each answer is right or wrong.
 * @property {boolean} hasPairs Whether the paired test applies.
 * @property {(string | null)[]} truths Each sample's truth in words, where its label does not say it.
 * @property {[sign: string, words: string][]} answers Each distinct answer.
 * @property {Column[]} columns
 *
 * @typedef {object} Column One repeat of one model.
 * @property {string} name
 * @property {string} full
 * @property {number} repeat
 * @property {string} states `r`ight, `w`rong, `a`nswered, `f`ailed, `p`ending, or `-`: not asked.
 * @property {(number | null)[]} said The position of each answer in the table's `answers`.
 * @property {string} prompt The prompt that the others are stored as differences from.
 *
 * @typedef {object} Code
 * @property {string} code
 * @property {number[]} lines
 * @property {string | null} description
 * @property {[string, string][]} facts
 * @property {Edit[] | null} edits
 * @property {string[]} middles
 * @property {([head: number, middle: number, tail: number] | null)[][]} prompts
 *
 * @typedef {[start: number, removed: number, added: string[]]} Edit
 *
 * @typedef {object} Reply
 * @property {string} [failure]
 * @property {string} [text]
 * @property {string} [reasoning]
 * @property {string} [judgement]
 * @property {string} [faults]
 * @property {number} [score]
 * @property {number} [credit]
 * @property {number[]} [lines]
 * @property {number[]} [ranking]
 * @property {boolean} [cut]
 */

const CHUNKS_KEPT = 12;
/** @type {Map<string, Promise<any>>} */
const unpacked = new Map();
const pageParsed = new Promise((done) => document.addEventListener("DOMContentLoaded", done));

/** @param {string} id */
async function unpack(id) {
  // While a large page is still loading, an element is whole only once something follows it.
  if (!document.getElementById(id)?.nextSibling) await pageParsed;
  const binary = atob(byId(id, HTMLScriptElement).text);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** @param {string} id */
function cached(id) {
  const data = unpacked.get(id) ?? unpack(id);
  unpacked.delete(id);
  unpacked.set(id, data);
  for (const old of [...unpacked.keys()].slice(0, -CHUNKS_KEPT)) unpacked.delete(old);
  return data;
}

/** The answers to one task on one data set. Samples are numbered within the data set. */
class AnswerTable {
  /** @param {string} key The positions of the data set and of the table in it, as in `0-2`. */
  static async open(key) {
    const [set = 0, position = 0] = key.split("-").map(Number);
    return new AnswerTable(set, position, await cached(`index-${set}`));
  }

  /**
   * @param {number} set
   * @param {number} position
   * @param {Index} index
   */
  constructor(set, position, index) {
    this.set = set;
    this.position = position;
    this.index = index;
    this.task = index.tables[position];
    this.columns = this.task.columns;
  }

  /** @param {number} sample */
  asks(sample) {
    return this.columns.some((column) => column.states[sample] !== "-");
  }

  /**
   * The other half of the sample's pair, if this task asks about it.
   * @param {number} sample
   */
  partner(sample) {
    const partner = this.index.partners[sample];
    return partner !== null && this.asks(partner) ? partner : null;
  }

  /**
   * @param {number} sample
   * @returns {Promise<Code>}
   */
  code(sample) {
    return this.item(`code-${this.set}`, sample);
  }

  /**
   * @param {number} sample
   * @returns {Promise<(Reply | null)[]>} One for each column.
   */
  replies(sample) {
    return this.item(`answers-${this.set}-${this.position}`, sample);
  }

  /**
   * @param {string} series
   * @param {number} sample
   */
  async item(series, sample) {
    const chunk = await cached(`${series}-${Math.floor(sample / this.index.chunk)}`);
    return chunk[sample % this.index.chunk];
  }

  /**
   * @param {Code} code
   * @param {number} column
   */
  prompt(code, column) {
    const splice = code.prompts[this.position][column];
    if (!splice) return null;
    const [head, middle, tail] = splice;
    const lines = this.columns[column].prompt.split(/(?<=\n)/);
    const parts = [lines.slice(0, head), code.middles[middle], lines.slice(lines.length - tail)];
    return parts.flat().join("");
  }
}
