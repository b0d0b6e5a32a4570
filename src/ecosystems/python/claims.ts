import type { Ecosystem } from "../contract.js";

const PYTHON_FILE = /\.(py|pyx|pxd|pxi)(\.\w+)?$/;

/** Native code is Python's to build only where the project is a Python package. */
export const claims: Ecosystem["claims"] = async (read, paths) => {
  if (paths.every((path) => PYTHON_FILE.test(path))) return true;
  if ((await read("setup.py")) !== null) return true;
  return /^\s*\[(build-system|project|tool\.poetry)\]/m.test((await read("pyproject.toml")) ?? "");
};
