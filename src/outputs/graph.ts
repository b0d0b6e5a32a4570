/** The form in which every harness describes a value, and the reading of it. It may come from an untrusted process. */
import { inflateSync } from "node:zlib";

const MAX_INFLATED_BYTES = 400 * 2 ** 20;

/** The built-in value that an object is, what iterating over it gives, and what it says of itself. */
export const PARTS = { content: "[]", items: "iter()", text: "repr()", json: "json()" } as const;
/** Starts the name of a table that a class shares among its objects. It may stand for an attribute, and binds nothing. */
export const SHARED = "?";

export type FloatBits = 16 | 32 | 64;
/** A scalar, or the number of a node. */
export type GraphValue = null | boolean | number | string | [number];

export type GraphNode =
  /** A named tuple lists its fields. */
  | [kind: "list" | "iterator" | "tuple", items: GraphValue[], fields?: string]
  | [kind: "set", members: GraphValue[]]
  /** JavaScript's plain object. */
  | [kind: "record", keys: GraphValue[], values: GraphValue[]]
  | [kind: "dict" | "ordered", keys: GraphValue[], values: GraphValue[]]
  /** Its public classes, the nearest first. One that starts with `~` may be private. */
  | [kind: "object", types: string[], names: string[], values: GraphValue[]]
  | [kind: "atom", text: string]
  | [kind: "skipped", reason: string]
  | [
      kind: "floats",
      bits: FloatBits,
      form: "scalar" | "list" | "iterator" | "tuple",
      packed: string,
      /** What a command's workload declares, in place of the usual. */
      tolerance?: { relative?: number; absolute?: number } | null,
    ]
  /** A long run of floats, as sums of neighbours. `odd` hashes the places of those that are not finite. */
  | [
      kind: "sketch",
      bits: FloatBits,
      form: string,
      hash: string,
      count: number,
      odd: string,
      scale: number,
      sums: string,
    ]
  /** A large container with nothing to tolerate: hashes of it, of its items in any order, and of its keys' order. */
  | [kind: "digest", form: string, hash: string, members: string, order: string, preview: string];

/** JSON, deflated and in base64 if it is long: the root, and then the nodes by number. */
export class ValueGraph {
  readonly root: GraphValue;
  readonly nodes: GraphNode[];

  constructor(encoded: string) {
    const text = encoded.startsWith("[")
      ? encoded
      : inflateSync(Buffer.from(encoded, "base64"), { maxOutputLength: MAX_INFLATED_BYTES }).toString();
    [this.root, ...this.nodes] = JSON.parse(text);
  }

  /** The node that a value refers to, or null for a scalar. */
  node(value: GraphValue): GraphNode | null {
    if (!Array.isArray(value)) return null;
    const node = this.nodes[value[0] - 1];
    if (!Array.isArray(node)) throw new TypeError("a part is missing");
    return node;
  }

  /** The names of all attributes, and the keys of all records. */
  names(): Set<string> {
    const names = new Set<string>();
    for (const node of this.nodes) {
      const own = node[0] === "object" ? node[2] : node[0] === "record" ? node[1] : [];
      for (const name of own) names.add(String(name));
    }
    return names;
  }

  types(): Set<string> {
    return new Set(this.nodes.flatMap((node) => (node[0] === "object" ? node[1] : [])));
  }

  *scalars(): Generator<Exclude<GraphValue, [number]>> {
    if (!Array.isArray(this.root)) yield this.root;
    for (const node of this.nodes) for (const value of listChildren(node)) if (!Array.isArray(value)) yield value;
  }

  /** Whether the value is an error's name, alone or beside a tag, as a script returns for a call that raised. */
  namesError(value: GraphValue): boolean {
    const node = this.node(value);
    const parts = node ? listChildren(node) : [value];
    const isName = (part: GraphValue): boolean => typeof part === "string" && /^\w*(Error|Exception)$/.test(part);
    return parts.length <= 2 && parts.some(isName);
  }

  /** A few words on a value, for a message. */
  describe(value: GraphValue): string {
    const node = this.node(value);
    if (!node) return JSON.stringify(value).slice(0, 60);
    switch (node[0]) {
      case "atom":
        return node[1].slice(0, 60);
      case "skipped":
        return `something that cannot be read (${node[1]})`;
      case "object":
        return `an object${node[1][0] ? ` of class ${node[1][0].replace("~", "")}` : ""}`;
      case "floats":
        return node[2] === "scalar" ? `the float${node[1]} ${unpackFloats(node[3], node[1])[0]}` : `floats`;
      case "sketch":
        return `${node[4]} floats`;
      case "digest":
        return `${node[5]}…`;
      default:
        return `${/^[io]/.test(node[0]) ? "an" : "a"} ${node[0].replace("ordered", "ordered dict")} of ${node[1].length}`;
    }
  }
}

export function listChildren(node: GraphNode): GraphValue[] {
  switch (node[0]) {
    case "list":
    case "iterator":
    case "tuple":
    case "set":
      return node[1];
    case "dict":
    case "ordered":
    case "record":
      return node[1].concat(node[2]);
    case "object":
      return node[3];
    default:
      return [];
  }
}

export function unpackFloats(packed: string, bits: FloatBits): Float32Array | Float64Array {
  const { buffer } = new Uint8Array(Buffer.from(packed, "base64"));
  return bits === 64 ? new Float64Array(buffer) : new Float32Array(buffer);
}
