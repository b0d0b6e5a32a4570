import type { TransformOptions } from "esbuild";
import { isTypeScript } from "./syntax.js";

/** A script without its types, or null if it is not valid. */
export async function transpile(path: string, text: string, options: TransformOptions = {}): Promise<string | null> {
  const { transform } = await import("esbuild");
  const loader = isTypeScript(path) ? (path.endsWith("x") ? "tsx" : "ts") : "jsx";
  return transform(text, { loader, charset: "utf8", logLevel: "silent", ...options }).then(
    ({ code }) => code,
    () => null,
  );
}
