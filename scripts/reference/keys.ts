// Lists the keys of a zod schema, with their types and descriptions.

import { z } from "zod";
import { codeList } from "./markdown.js";

type JsonSchema = z.core.JSONSchema.JSONSchema;

export interface Key {
  /** Such as `workloads[].cases[].index`. */
  path: string;
  /** How many keys it lies under. */
  depth: number;
  type: string;
  isOptional: boolean;
  hasKeys: boolean;
  default: unknown;
  meaning: string;
}

export function toJsonSchema(schema: z.ZodType): JsonSchema {
  return z.toJSONSchema(schema, { io: "input", target: "draft-7" });
}

/** Each key comes before those under it. It does not go into the keys whose paths match `closed`. */
export function listKeys(schema: z.ZodType, closed?: RegExp): Key[] {
  function walk(node: JsonSchema, prefix: string, depth: number): Key[] {
    const { anyOf, items, additionalProperties, propertyNames, properties, required = [] } = node;
    if (anyOf?.[0]) return walk(anyOf[0], prefix, depth);
    if (isSchema(items)) return walk(items, `${prefix}[]`, depth);
    if (propertyNames && isSchema(additionalProperties)) return walk(additionalProperties, `${prefix}.*`, depth);
    return Object.entries((properties ?? {}) as Record<string, JsonSchema>).flatMap(([name, child]) => {
      const path = prefix ? `${prefix}.${name}` : name;
      if (!child.description) throw new Error(`The key ${path} needs a .describe() in its schema.`);
      const inner = closed?.test(path) ? [] : walk(child, path, depth + 1);
      const isOptional = !required.includes(name) && child.default === undefined;
      const about = { type: describeType(child), default: child.default, meaning: child.description };
      return [{ path, depth, isOptional, hasKeys: inner.length > 0, ...about }, ...inner];
    });
  }
  return walk(toJsonSchema(schema), "", 0);
}

function isSchema(value: unknown): value is JsonSchema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function describeType(node: JsonSchema): string {
  const { anyOf, type, items } = node;
  if (anyOf) return anyOf.map(describeType).join(" or ");
  if (Array.isArray(type)) return type.map((one) => describeType({ ...node, type: one })).join(" or ");
  if (node.const !== undefined) return codeList([node.const]);
  if (node.enum) return codeList(node.enum);
  if (Array.isArray(items)) return "two numbers";
  if (isSchema(items)) return items.enum ? `list of ${describeType(items)}` : "list";
  if (type === "integer") return `whole number${describeRange(node)}`;
  if (type === "number") return `number${describeRange(node)}`;
  return type === "string" ? "text" : type === "boolean" ? "true or false" : (type ?? "object");
}

function describeRange({ minimum, exclusiveMinimum, maximum, exclusiveMaximum }: JsonSchema): string {
  return Object.entries({ from: minimum, above: exclusiveMinimum, "up to": maximum, below: exclusiveMaximum })
    .filter(([, bound]) => typeof bound === "number" && Math.abs(bound) < Number.MAX_SAFE_INTEGER)
    .map(([words, bound]) => ` ${words} ${bound}`)
    .join("");
}
