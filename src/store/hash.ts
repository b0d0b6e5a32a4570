import { createHash } from "node:crypto";

export function sha256(data: string | Uint8Array): string {
  // Exported verifiers run this on Node 18, which has no `crypto.hash`.
  return createHash("sha256").update(data).digest("hex");
}

/** A hash of JSON data that does not depend on the order of keys. */
export function hashOf(value: unknown): string {
  return sha256(JSON.stringify(withSortedKeys(value)));
}

/** A replacer would do, but makes `JSON.stringify` several times slower, and every change is hashed twice. */
function withSortedKeys(value: unknown): unknown {
  if (value === null || typeof value !== "object" || "toJSON" in value) return value;
  if (Array.isArray(value)) return value.map(withSortedKeys);
  const sorted: Record<string, unknown> = Object.hasOwn(value, "__proto__") ? Object.create(null) : {};
  for (const key of Object.keys(value).sort()) sorted[key] = withSortedKeys((value as typeof sorted)[key]);
  return sorted;
}
