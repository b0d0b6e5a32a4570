import { posix } from "node:path";
import type { Ecosystem } from "../contract.js";

const PYTHON_FILE = /\.(py|pyx|pxd|pxi)(\.\w+)?$/;

/** Native code is Python's to build only where it lies in a Python project. */
export const claims: Ecosystem["claims"] = async (read, paths) => {
  if (paths.every((path) => PYTHON_FILE.test(path))) return true;
  const parts = posix.dirname(paths[0] ?? "").split("/");
  for (const folder of new Set([".", ...parts.map((_, at) => parts.slice(0, at + 1).join("/"))])) {
    if ((await read(posix.join(folder, "setup.py"))) !== null) return true;
    const pyproject = (await read(posix.join(folder, "pyproject.toml"))) ?? "";
    if (/^\s*\[(build-system|project|tool\.poetry)\]/m.test(pyproject)) return true;
  }
  return false;
};
