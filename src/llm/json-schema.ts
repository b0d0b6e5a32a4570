import { z } from "zod";
import type { JsonSchema } from "./provider.js";

/** The JSON Schema of what a model must write, within the rules of the vendors' strict modes. */
export function strictJsonSchema(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...root } = z.toJSONSchema(schema, {
    io: "input",
    override: ({ jsonSchema }) => tighten(jsonSchema),
  });
  if (root.type !== "object") throw new Error("The schema of a model's answer needs an object at its root");
  return root;
}

function tighten(node: JsonSchema): void {
  delete node.default;
  // Zod gives every integer the safe range, which only costs tokens.
  if (node.minimum === Number.MIN_SAFE_INTEGER) delete node.minimum;
  if (node.maximum === Number.MAX_SAFE_INTEGER) delete node.maximum;
  if (node.oneOf) {
    node.anyOf = node.oneOf;
    delete node.oneOf;
  }
  if (node.type !== "object") return;
  if (!node.properties) throw new Error("The schema of a model's answer cannot hold a map: use a list of pairs");
  node.required = Object.keys(node.properties);
  node.additionalProperties = false;
}
