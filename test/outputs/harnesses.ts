/** Fingerprints of expressions, made by the real harnesses in one process for each language. */
import { execFileSync } from "node:child_process";
import { assetPath } from "../../src/assets.js";
import { type Outputs, patchDifference } from "../../src/outputs/index.js";

/** The source of a result, or of a result and the inputs that it came from. */
export type Source = string | [result: string, inputs: string];

/** As in a sample, each result is settled first, and must then read as it does in one step. */
export const PYTHON_PROGRAM = `
import json, sys
sys.path.insert(0, sys.argv[1])
from perfmine_harness.fingerprint import fingerprint
from perfmine_harness.snapshot import Settled, snapshot

prelude, sources = json.load(open(sys.argv[2]) if sys.argv[2:] else sys.stdin)
scope = {"__name__": "subject"}
exec(prelude, scope)
print(json.dumps([
    {"result": fingerprint(Settled(eval(result, scope)).snapshot()), "inputs": fingerprint(snapshot(eval(inputs, scope), False))}
    for result, inputs in sources
]))`;

const NODE_PROGRAM = `
const { fingerprint } = require(process.argv[1] + "/fingerprint.cjs");
const { Snapshot, pack, unpack } = require(process.argv[1] + "/snapshot.cjs");
const [prelude, sources] = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
const evaluate = new Function(prelude + "; return (source) => eval('(' + source + ')')")();
(async () => {
  const outputs = [];
  for (const [source, inputs] of sources) {
    const [snapshot, result] = [new Snapshot(true), evaluate(source)];
    await snapshot.settle(result);
    const copies = { result: await snapshot.take(result), inputs: new Snapshot(false).copy(evaluate(inputs)) };
    outputs.push(Object.fromEntries(Object.entries(copies).map(([name, copy]) => [name, fingerprint(unpack(pack(copy)))])));
  }
  console.log(JSON.stringify(outputs));
})();`;

export function requestFor(prelude: string, sources: Source[]): string {
  return JSON.stringify([prelude, sources.map((source) => (Array.isArray(source) ? source : [source, "()"]))]);
}

export function lookupIn(reply: string, sources: Source[]): (source: Source) => Outputs {
  const outputs: Outputs[] = JSON.parse(reply);
  return (source) => outputs[sources.indexOf(source)];
}

export function readInPython(prelude: string, sources: Source[], hashSeed = 0): (source: Source) => Outputs {
  const env = { ...process.env, PERFMINE_TREE: "/nowhere", PYTHONHASHSEED: String(hashSeed) };
  const options = { input: requestFor(prelude, sources), env, encoding: "utf8", maxBuffer: 2 ** 28 } as const;
  return lookupIn(execFileSync("python3", ["-B", "-c", PYTHON_PROGRAM, assetPath("docker/python")], options), sources);
}

export function readInNode(prelude: string, sources: Source[]): (source: Source) => Outputs {
  const listed = sources.map((source): Source => (Array.isArray(source) ? source : [source, "[]"]));
  const options = { input: requestFor(prelude, listed), encoding: "utf8", maxBuffer: 2 ** 28 } as const;
  const folder = assetPath("docker/node/sampling");
  return lookupIn(execFileSync("node", ["-e", NODE_PROGRAM, folder], options), sources);
}

const TIMER_PROGRAM = `
import json, sys
sys.path.insert(0, sys.argv[1])
from common.solver_outputs import find_differences
print(json.dumps([any(find_differences(*pair)) for pair in json.load(sys.stdin)]))`;

/** The titles of the pairs that a solver's timer calls wrong and scoring does not, and the other way round. */
export function listTimerDisagreements(pairs: Pair[], read: (source: Source) => Outputs) {
  const outputs = pairs.map(([, expected, actual]) => [
    read(expected),
    { ...read(actual), inputs: read(expected).inputs },
  ]);
  const input = JSON.stringify(outputs);
  const called = JSON.parse(
    execFileSync("python3", ["-B", "-c", TIMER_PROGRAM, assetPath("docker")], { input }).toString(),
  );
  const wrong = outputs.map(([base, actual]) => patchDifference({ base, expert: base }, actual) !== null);
  const list = (isWrong: boolean) =>
    pairs.flatMap(([title], at) => (wrong[at] === isWrong && called[at] !== isWrong ? [title] : []));
  return { falseAlarms: list(false), missed: list(true) };
}

/** A title, what the base gives, and what the other side gives. */
export type Pair = [title: string, expected: Source, actual: Source];

export function sourcesIn(...tables: [string, ...Source[]][][]): Source[] {
  return [...new Set(tables.flat().flatMap(([, ...sources]) => sources))];
}
