// Cuts the recorded steps into programs: one step with a result, and the earlier ones that it depends on.

const MAX_STEPS = 40;

/**
 * @typedef {import("./recorder.cjs").Step} Step
 * @typedef {import("./recorder.cjs").Term} Term
 * @typedef {object} Program
 * @property {Step[]} steps In their order. Those after `last` are used only by callbacks.
 * @property {Step} last
 * @property {Map<import("./recorder.cjs").Written, Term[]>} captured What each function uses from outside itself.
 * @property {Map<Step, number>} uses A use in a function counts twice, so that the step keeps its own line.
 */

/** Says what a program needs that a script cannot have. */
class Unwritable extends Error {}

/** @param {Step} last @param {import("./recorder.cjs").Recorder} recorder @returns {Program} */
function sliceFor(last, recorder) {
  /** @type {Program["uses"]} */
  const uses = new Map();
  /** @type {Program["captured"]} */
  const captured = new Map();

  /** @param {Step} step @param {number} count */
  function addStep(step, count) {
    const known = uses.get(step);
    uses.set(step, (known ?? 0) + count);
    if (known !== undefined) return;
    if (uses.size > MAX_STEPS) throw new Unwritable(`more than ${MAX_STEPS} steps`);
    if (step.key?.startsWith("_")) throw new Unwritable("a private name");
    for (const term of [step.target, ...step.args]) addTerm(term, 1, []);
    for (const change of step.changes) if (change.id < last.id) addStep(change, 0);
  }

  /** @param {Term} term @param {number} count @param {unknown[]} open The functions that it is in. */
  function addTerm(term, count, open) {
    if ("needs" in term) throw new Unwritable(term.needs);
    if ("keys" in term && term.keys.some((key) => key.startsWith("_"))) throw new Unwritable("a private name");
    if ("step" in term) addStep(term.step, count);
    if ("items" in term) for (const item of term.items) addTerm(item, count, open);
    if ("fields" in term) for (const [, item] of term.fields) addTerm(item, count, open);
    if (!("written" in term)) return;
    const { written } = term;
    if (!written.source || open.includes(written)) throw new Unwritable("a function that cannot be written out");
    const terms = captured.get(written) ?? written.free.map(termOfVariable);
    captured.set(written, terms);
    for (const each of terms) addTerm(each, 2, [...open, written]);
  }

  /** @param {() => unknown} read @returns {Term} */
  function termOfVariable(read) {
    try {
      return recorder.termOf(read());
    } catch {
      return { needs: "a function that cannot be written out" };
    }
  }

  addStep(last, 0);
  return { steps: [...uses.keys()].sort((a, b) => a.id - b.id), last, captured, uses };
}

/** A field of a result that is plain anyway says less than the whole. @param {Step} step */
function isWorthReturning({ kind, threw, gives, target, isBody }) {
  if (kind === "set" || (kind === "get" && "step" in target && target.step.gives === "data")) return false;
  return Boolean(threw || isBody) || gives === "data" || gives === "legible";
}

/** @param {import("./recorder.cjs").Recorder} recorder */
function programsOf(recorder) {
  /** @type {Program[]} */
  const programs = [];
  /** @type {Record<string, number>} */
  const leftOut = {};
  for (const step of recorder.steps.filter(isWorthReturning)) {
    try {
      const program = sliceFor(step, recorder);
      if (program.steps.some(({ reaches }) => reaches)) programs.push(program);
    } catch (error) {
      if (!(error instanceof Unwritable)) throw error;
      if (step.reaches && !step.isBody) leftOut[error.message] = (leftOut[error.message] ?? 0) + 1;
    }
  }
  return { programs, leftOut };
}

module.exports = { programsOf };
