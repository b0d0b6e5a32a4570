/** Whether two sides left the same outputs behind. docs/workloads.md has the rules. */
import { z } from "zod";
import { type ComparisonRules, contrastTexts, type Departure, OutputComparison } from "./comparison.js";
import { type GraphValue, listChildren, PARTS, SHARED, ValueGraph } from "./graph.js";

const MAX_LISTED_SKIPS = 20;

const fingerprintSchema = z.object({
  /** A hash of the whole value, in which the order of a set or a plain mapping does not show. */
  exact: z.string(),
  preview: z.string(),
  /** What the value is made of: see graph.ts. Without it, the hash alone decides. */
  graph: z.string().optional(),
});
type Fingerprint = z.infer<typeof fingerprintSchema>;

/** What a sample left behind, by name: its `result`, and its `inputs` after the call. */
export const outputsSchema = z.record(z.string(), fingerprintSchema);
export type Outputs = z.infer<typeof outputsSchema>;

/** The parts of a call's outputs that bind nobody, by labels that hold for every input of that call. */
export interface Unspecified {
  /** Attributes whose values are not compared. */
  attributes: string[];
  /** Sequences and mappings whose order is not. */
  orders: string[];
}
export const ALL_SPECIFIED: Unspecified = { attributes: [], orders: [] };

/** Says how two samples' outputs differ, or gives null if they agree. What `actual` adds to an object is ignored. */
export function difference(expected: Outputs, actual: Outputs, unspecified = ALL_SPECIFIED): string | null {
  return compareOutputs(expected, actual, unspecified).found.find(({ kind }) => kind !== "form")?.detail ?? null;
}

/** Whether they differ only where `expected` names an error that its script caught, and `actual` has a result. */
export function onlyMendsErrors(expected: Outputs, actual: Outputs): boolean {
  const { found } = compareOutputs(expected, actual, ALL_SPECIFIED, { excusesErrors: true });
  return found.every(({ kind }) => kind === "form");
}

/**
 * How a patch's outputs are wrong, or null. It may give either side's answer. The order of a plain mapping, and a list
 * rather than an iterator, bind it wherever base and expert agree on them.
 */
export function patchDifference(
  { base, expert }: { base: Outputs; expert: Outputs },
  actual: Outputs,
  unspecified = ALL_SPECIFIED,
): string | null {
  const fromBase = compareOutputs(base, actual, unspecified).found;
  if (fromBase.length === 0) return null;
  const free = new Set(compareOutputs(base, expert, unspecified).found.map(({ label }) => label));
  const binding = (found: Departure[]): Departure | undefined =>
    found.find(({ kind }) => kind !== "form") ?? found.find(({ label }) => !free.has(label));
  const wrong = binding(fromBase);
  if (!wrong) return null;
  if (wrong.kind === "form") return wrong.detail;
  return binding(compareOutputs(expert, actual, unspecified, { requiredBy: base }).found) ? wrong.detail : null;
}

/**
 * What two runs of one side on one input show to be unspecified, together with what was `known`: the orders that moved,
 * and attributes such as an id or a time. Null if they differ in more than that, so that the call is not deterministic.
 */
export function findUnspecified(first: Outputs, second: Outputs, known = ALL_SPECIFIED): Unspecified | null {
  let found = known;
  // Each pass may uncover the next, as when the items of a list in another order each have an id.
  for (let pass = 0; pass < 4; pass++) {
    const { found: departed, attributes } = compareOutputs(first, second, found, { triesOrders: true });
    const labels = (...kinds: Departure["kind"][]): string[] =>
      departed.filter(({ kind }) => kinds.includes(kind)).map(({ label }) => label);
    if (departed.length === 0) {
      const isState = (label: string): boolean => !label.endsWith(PARTS.text);
      const wavering = found.attributes.filter((label) => isState(label) && attributes.has(label)).length;
      const steady = [...attributes].filter((label) => !found.attributes.includes(label)).length;
      return attributes.size > 0 && steady < Math.max(1, wavering) ? null : found;
    }
    const [orders, wavering] = [labels("order", "form"), labels("attribute")];
    if (orders.length + wavering.length === 0) return null;
    found = { attributes: [...found.attributes, ...wavering], orders: [...found.orders, ...orders] };
  }
  return null;
}

/** Labels of the parts in which two samples' outputs differ, by how they do. */
export function differingParts(expected: Outputs, actual: Outputs, unspecified = ALL_SPECIFIED): Departure[] {
  return compareOutputs(expected, actual, unspecified, { triesOrders: true }).found;
}

/** Whether nothing could be read of the result. Its inputs may still show what a call did. */
export function isUnchecked({ result }: Outputs): boolean {
  const graph = parseGraph(result);
  if (!graph) return result === undefined;
  const isBlank = (node: ValueGraph["nodes"][number]): boolean =>
    node[0] === "skipped" || (node[0] === "object" && node[2].length === 0);
  const shows = graph.nodes.some((node) => {
    if (["atom", "floats", "sketch", "digest"].includes(node[0])) return true;
    // Keys only name what could not be read.
    const values = node[0] === "dict" || node[0] === "record" ? node[2] : listChildren(node);
    return values.some((value) => value !== null && !Array.isArray(value));
  });
  return !shows && graph.nodes.some(isBlank);
}

/** The parts that could not be read, each with the reason, as in `result.lock (lock)`. */
export function skippedParts(outputs: Outputs): string[] {
  const found = new Set<string>();
  for (const [name, fingerprint] of Object.entries(outputs)) {
    const graph = parseGraph(fingerprint);
    const waiting: [GraphValue, string][] = [[graph?.root ?? null, name]];
    const seen = new Set<unknown>();
    for (const [value, path] of waiting) {
      const node = graph?.node(value);
      if (!node || seen.has(node) || found.size >= MAX_LISTED_SKIPS) continue;
      seen.add(node);
      // An object that refuses to be iterated over has no items to skip.
      const isAbsent = node[1] === "too deep" || (node[1] === "TypeError" && path.endsWith(PARTS.items));
      if (node[0] === "skipped" && !isAbsent) found.add(`${path} (${node[1]})`);
      if (node[0] === "object" && node[2].length === 0) found.add(`${path} (no public state)`);
      const start = path.length > 80 ? `${name}…` : path;
      for (const [at, child] of listChildren(node).entries()) {
        const step = node[0] === "object" ? `.${node[2][at]}` : "[]";
        if (Array.isArray(child) && !step.startsWith(`.${SHARED}`)) waiting.push([child, start + step]);
      }
    }
  }
  return [...found];
}

function parseGraph(fingerprint: Fingerprint | undefined): ValueGraph | null {
  if (fingerprint?.graph === undefined) return null;
  try {
    const graph = new ValueGraph(fingerprint.graph);
    graph.node(graph.root);
    for (const node of graph.nodes) {
      for (const value of listChildren(node)) graph.node(value);
      if (node[0] === "object" && node[2].length !== node[3].length) return null;
    }
    return graph;
  } catch {
    return null;
  }
}

function compareOutputs(
  expected: Outputs,
  actual: Outputs,
  unspecified: Unspecified,
  { requiredBy, ...options }: Pick<ComparisonRules, "triesOrders" | "excusesErrors"> & { requiredBy?: Outputs } = {},
): { found: Departure[]; attributes: Set<string> } {
  const found: Departure[] = [];
  const attributes = new Set<string>();
  for (const [name, left] of Object.entries(expected)) {
    const right = actual[name];
    const differs = (detail: string): number => found.push({ kind: "value", label: name, detail });
    if (!right) differs(`no ${name}`);
    else if (left.graph === undefined || right.graph === undefined) {
      if (left.exact !== right.exact) differs(`${name}: ${contrastTexts(left.preview, right.preview)}`);
    } else if (left.graph !== right.graph) {
      const required = parseGraph(requiredBy?.[name])?.names();
      const rules: ComparisonRules = {
        ignored: new Set(unspecified.attributes),
        unordered: new Set(unspecified.orders),
        ...options,
        inputs: () => parseGraph(expected.inputs),
        ...(required && { required }),
      };
      try {
        const comparison = OutputComparison.of(name, new ValueGraph(left.graph), new ValueGraph(right.graph), rules);
        for (const each of comparison.departures.values()) found.push({ ...each, detail: `${name}: ${each.detail}` });
        for (const label of comparison.attributes) attributes.add(label);
      } catch (error) {
        // A process under test may have written anything here.
        differs(`${name}: it is not described in a valid way (${String(error).slice(0, 80)})`);
      }
    }
  }
  return { found, attributes };
}
