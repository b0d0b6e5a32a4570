import type { FileChange } from "../../../git/source.js";
import type { Built, ChangedCode, ChangeTrees } from "../../contract.js";
import { changedFunctions } from "./edits.js";
import { isScript } from "./syntax.js";
import { transpile } from "./transpile.js";

/** Edited functions come first. Those that only the expert has are not listed. */
export async function findChangedCode(_base: Built, trees: ChangeTrees): Promise<ChangedCode[]> {
  const changed: ChangedCode[] = [];
  for (const file of sourceFiles(trees).filter(({ path }) => isScript(path))) {
    changed.push(...changedFunctions(file.old_path ?? file.path, ...(await versionsOf(file, trees))));
  }
  return changed.sort((a, b) => Number(b.direct) - Number(a.direct));
}

/** Source that cannot be parsed counts as edited. So does a module that moved. */
export async function editsExecutableCode(_base: Built, trees: ChangeTrees): Promise<boolean> {
  for (const file of sourceFiles(trees)) {
    if (!isScript(file.path) || file.status === "renamed") return true;
    const versions = await versionsOf(file, trees);
    const [before, after] = await Promise.all(versions.map((text) => bareCode(file.path, text)));
    if (before === null || before !== after) return true;
  }
  return false;
}

async function bareCode(path: string, text: string): Promise<string | null> {
  const code = await transpile(path, text, { minifyWhitespace: true, legalComments: "none", ignoreAnnotations: true });
  // All that is left of a module of types.
  return code?.replace(/^export\{\};\n$/, "") ?? null;
}

function sourceFiles({ files }: ChangeTrees): FileChange[] {
  return files.filter(({ path }) => isScript(path) && !/\.d\.[cm]?ts$/.test(path));
}

async function versionsOf(file: FileChange, { source, base, expert }: ChangeTrees): Promise<[string, string]> {
  const before = await source.readFile(base, file.old_path ?? file.path);
  const after = await source.readFile(expert, file.path);
  return [before?.toString() ?? "", after?.toString() ?? ""];
}
