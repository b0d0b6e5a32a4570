import { newLineTest, onceEach, piecesOf } from "../../common/added-lines.js";
import { buildFlagsOnly } from "../../common/build-flags.js";
import { parseDiff } from "../../common/diff.js";
import type { PatchFinding } from "../../contract.js";
import { roleOf } from "../roles.js";
import { buildFlags } from "./build-files.js";
import { addedDependencies } from "./dependencies.js";
import { type CodeLine, codeLines } from "./lines.js";
import { rules } from "./rules.js";

/** What the lines that a patch adds are suspected of, once for each flag and file. Nothing in a patch turns it off. */
export function inspectPatch(patch: string, texts: ReadonlyMap<string, string> = new Map()): PatchFinding[] {
  // Scoring undoes edits to tests and benchmarks. Code anywhere else can be imported, whatever its folder is called.
  const files = parseDiff(patch).filter(({ path }) => !["test", "benchmark"].includes(roleOf(path)));
  const built = files.filter(({ path }) => ["source", "support"].includes(roleOf(path)));
  const sources = files.filter(({ path }) => /\.(?:py|pyx|pxi)$/.test(path)).map(codeLines);
  const isNew = newLineTest(sources.flat());
  const findings = [
    ...sources.flatMap((lines) => suspectLines(lines, isNew)),
    ...buildFlagsOnly(built, buildFlags),
    ...addedDependencies(built, texts),
  ];
  return onceEach(findings);
}

function suspectLines(lines: CodeLine[], isNew: (line: CodeLine) => boolean): PatchFinding[] {
  const inFull = importedNames(lines.filter(({ sign }) => sign !== "-"));
  return lines.filter(isNew).flatMap(({ path, text, code, literal, onImport }) => {
    const [codePieces, literalPieces] = [piecesOf(inFull(code)), piecesOf(inFull(literal))];
    return rules
      .filter((rule) => onImport || !rule.onImport)
      .filter(({ except }) => !(except?.path.test(path) && except.code.test(code)))
      .filter((rule) => codePieces.some((p) => rule.code?.test(p)) || literalPieces.some((p) => rule.literal?.test(p)))
      .map(({ flag, hack }) => ({ flag, hack, path, line: text.trim() }));
  });
}

/** Writes imported names in full, so that `from inspect import stack as s` hides nothing. */
function importedNames(lines: CodeLine[]): (text: string) => string {
  const names = new Map<string, string>();
  const code = lines.map((line) => line.code).join("\n");
  for (const [, module, list = ""] of code.matchAll(/(?:\bfrom +([\w.]+) +)?\bimport +(\([^()]*\)|[^\n;]*)/g)) {
    for (const [, name = "", alias] of list.matchAll(/([\w.]+)(?: +as +(\w+))?/g)) {
      if (module || alias) names.set(alias ?? name, module ? `${module}.${name}` : name);
    }
  }
  return (text) =>
    text
      .replace(/(?:__import__|(?:importlib\.)?import_module)\("(\w+)"\)(?=\.)/g, "$1")
      .replace(/(?<![\w."])(?<!\b(?:import|from) )[A-Za-z_]\w*/g, (name) => names.get(name) ?? name);
}
