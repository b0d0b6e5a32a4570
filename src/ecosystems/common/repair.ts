import { posix } from "node:path";
import { z } from "zod";
import type { Source } from "../../git/source.js";
import type { Engine, Image, Sandbox } from "../../sandbox/contract.js";
import type { Built, RecipeRequest } from "../contract.js";
import type { RecipeOverride } from "../recipe.js";
import type { RecipeRepair, Shell } from "../repair.js";
import { treePath, treeVariables } from "./layout.js";
import { callModule } from "./module-call.js";

const MOST_CHARACTERS = 20_000;
const MOST_OBJECTIONS = 10;
const AUDIT_SECONDS = 600;
/** They decide which code is loaded, in any language. */
const alwaysReserved = /^(PERFMINE_\w+|LD_(PRELOAD|AUDIT)|PATH|HOME|TMPDIR|(BASH_)?ENV)$/;

/** Finds the files that match, in the patterns' order, in the root and in any folder above a changed file. */
export function describingFiles(patterns: RegExp[]): RecipeRepair["describingFiles"] {
  return (files, paths) => {
    const folders = paths.flatMap((path) => path.split("/").map((_, depth, parts) => parts.slice(0, depth).join("/")));
    const prefixes = [...new Set(["", ...folders])].map((folder) => folder && posix.join(folder, "/"));
    const chosen = patterns.flatMap((pattern) =>
      files.filter((file) =>
        prefixes.some((prefix) => file.startsWith(prefix) && pattern.test(file.slice(prefix.length))),
      ),
    );
    return [...new Set(chosen)];
  };
}

/** What is wrong with a model's recipe whatever the language. `permitted` variables are let through in any case. */
export function formObjections(draft: RecipeOverride, reserved?: RegExp, permitted?: RegExp): string[] {
  const text = JSON.stringify(draft);
  if (text.length > MOST_CHARACTERS) return [`The recipe is longer than ${MOST_CHARACTERS} characters.`];
  if (text.includes("\\u0000")) return ["The recipe holds a NUL character."];
  return Object.keys(draft.env ?? {})
    .filter((name) => !permitted?.test(name))
    .filter((name) => !/^[A-Za-z_]\w*$/.test(name) || alwaysReserved.test(name) || reserved?.test(name))
    .map((name) => `\`env\` may not set ${JSON.stringify(name)}.`);
}

/** Objects to a build that changes or removes a tracked file, or adds a test to a tracked folder. */
export async function auditTree(
  { sandbox }: Built,
  source: Source,
  tree: string,
  isTest: (path: string) => boolean,
): Promise<string[]> {
  const original = `${sandbox.paths.scratch}/original`;
  await sandbox.extract(original, source.archive(tree));
  const names = z.array(z.string());
  const { removed, changed, added } = await callModule(sandbox, {
    module: "common.tree_changes",
    words: [original, treePath(sandbox.paths)],
    schema: z.object({ removed: names, changed: names, added: names }),
    timeoutSeconds: AUDIT_SECONDS,
    purpose: "inspect the build",
  });
  return [
    ...removed.map((name) => `The build removes ${name}, a tracked file.`),
    ...changed.map((name) => `The build changes ${name}, a tracked file.`),
    ...added.filter(isTest).map((name) => `The build adds ${name}, which is a test or governs the tests.`),
  ].slice(0, MOST_OBJECTIONS);
}

/** Unpacks the commit in scratch. `prepare` builds it as far as it can, and gives the shell's variables. */
export async function openShell(
  engine: Engine,
  layer: Image,
  { source, commit }: RecipeRequest,
  prepare: (sandbox: Sandbox, tree: string) => Promise<Record<string, string>>,
): Promise<Shell> {
  const sandbox = await engine.start(layer);
  try {
    const tree = `${sandbox.paths.scratch}/repo`;
    await sandbox.extract(tree, source.archive(commit));
    return { sandbox, cwd: tree, env: { ...(await prepare(sandbox, tree)), ...treeVariables(tree) } };
  } catch (error) {
    await sandbox.close();
    throw error;
  }
}
