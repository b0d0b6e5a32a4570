// Finds every way in which a package's scripts run tests, and the files that each of them runs.

import { posix } from "node:path";
import picomatch from "picomatch";
import type { TreeReader } from "../../common/tree-reader.js";
import type { Recipe } from "../../recipe.js";
import { type Package, readPackages, upFrom } from "../environment/project.js";
import { expandScript, splitSteps, splitWords } from "../environment/scripts.js";
import { findStartingFolder, parseCommand } from "../environment/test-command.js";
import { packageFolder } from "../layout.js";
import { findRole, scriptFile } from "../roles.js";
import { findTestFiles, plainlyTests } from "./candidates.js";

const testScript = /(^|[:_-])(tests?|specs?|unit|integration|jest|mocha|cov(er(age)?)?)($|[:_-])/;
/** These check something else than behaviour, rewrite what is expected, or never end. */
const otherScript =
  /^(pre|post)|(^|[:_-])(types?|typings?|typescript|tsc?|dts|flow|style|update|gen(erate)?|build|clean|only|debug|dev|ui|bench(marks?)?|perf|browsers?)($|[:_-])/;
const otherRunner = /^(uvu|qunit|lab|ospec|nodeunit|vows|testem|bun|brittle|oletus|tape-run|react-scripts)$/;
const interpreter = /^(node|tsx|ts-node(-esm)?|babel-node|esno|jiti|sh|bash)$/;
const coverageTool = /^((?:\w+=\S*\s+)*)(?:c8|nyc)\s.*?(?=\b(?:node|tsx|ts-node|uvu|qunit|lab)\s)/;

/** A known runner with its options, or else a line for the shell. */
interface TestScript {
  /** Where it is started. */
  folder: string;
  args: string[];
  runner?: string;
  line?: string;
  /** The test files that it names. */
  named: string[];
  /** The package whose usual test files it runs, if it names none or a folder. */
  within?: string;
}

/** By label. The recipe's own has the empty one. */
export async function findTestScripts(reader: TreeReader, recipe: Recipe): Promise<Record<string, TestScript>> {
  const main = packageFolder(recipe);
  const { PERFMINE_RUNNER: runner = "node", PERFMINE_TEST_FOLDER: folder = "" } = recipe.env;
  const scripts: Record<string, TestScript> = { "": { runner, folder, args: recipe.test_args, named: [] } };
  const packages = (await readPackages(reader, main)).filter(
    (each) => upFrom(main).includes(each.folder) || recipe.modules.includes(each.name),
  );
  const identify = ({ folder, args, runner, line }: TestScript) => JSON.stringify([folder, args, runner, line]);
  for (const owner of packages) {
    const names = Object.keys(owner.manifest.scripts).filter((name) => testScript.test(name));
    // A script that only calls others comes last, so that each step is labelled with its own.
    for (const name of names.sort((a, b) => b.length - a.length)) {
      for (const [index, script] of readScript(reader, owner, name).entries()) {
        // The tests of a whole monorepo are not those of one package, whose dependencies alone are installed.
        if (owner.folder !== main && upFrom(main).includes(owner.folder) && script.named.length === 0) continue;
        const same = Object.values(scripts).find((each) => identify(each) === identify(script));
        const label = `${posix.join(owner.folder, name)}${index > 0 ? ` ${index + 1}` : ""}`.replace(/::|[[\]]/g, "-");
        if (!same) scripts[label] = script;
        else Object.assign(same, { named: [...same.named, ...script.named], within: same.within ?? script.within });
      }
    }
  }
  return scripts;
}

/** The names of the suite's files. One that a script other than the recipe's runs has its label. */
export async function listSuite(reader: TreeReader, recipe: Recipe): Promise<string[]> {
  const { "": own, ...others } = await findTestScripts(reader, recipe);
  const names = new Set(own?.named);
  const claimed = new Set(Object.values(others).flatMap(({ named }) => named));
  // Where the scripts name every file that they run, the others are tools, unless they are named as tests.
  const isGuessing = names.size === 0 || own?.within !== undefined;
  for (const path of await findTestFiles(reader, packageFolder(recipe))) {
    if (!claimed.has(path) && (isGuessing || plainlyTests.test(path))) names.add(path);
  }
  for (const [label, { line, named, within }] of Object.entries(others)) {
    if (line) names.add(`[${label}]`);
    const usual = within === undefined ? [] : await findTestFiles(reader, within);
    const paths = [...named, ...usual.filter((path) => !within || path.startsWith(`${within}/`))];
    for (const path of line ? [] : paths) names.add(`${path} [${label}]`);
  }
  return [...names];
}

function readScript(reader: TreeReader, { folder, manifest }: Package, name: string): TestScript[] {
  const wanted = Object.entries(manifest.scripts).map(([each, line]) => [each, otherScript.test(each) ? "" : line]);
  return expandScript(Object.fromEntries(wanted), name).flatMap((step): TestScript[] => {
    const inner = splitSteps(step.replace(/^\((.*)\)$/, "$1"));
    const words = splitWords(inner.at(-1) ?? "");
    const named = findNamedFiles(reader, folder, words);
    const known = inner.some((each) => each.startsWith("cd ")) ? null : parseCommand(words);
    if (known) {
      const start = findStartingFolder(reader, known, folder);
      const namesFolder = words.some(
        (word) => word !== "." && reader.within(posix.join(folder, word).replace(/\/$/, "")).files.length > 0,
      );
      return [{ ...known, folder: start, named, ...((named.length === 0 || namesFolder) && { within: folder }) }];
    }
    const line = step.replace(coverageTool, "$1");
    const [program = ""] = splitWords(splitSteps(line.replace(/^\((.*)\)$/, "$1")).at(-1) ?? "").filter(
      (word) => !/^\w+=/.test(word),
    );
    const runsTests =
      otherRunner.test(program) ||
      (interpreter.test(program) && words.some((word) => findRole(posix.join(folder, word)) === "test"));
    // Output that is kept in a file is the point of a generator, and not of a test.
    return runsTests && !/\s>\s*(?!\/dev\/null|&)\S/.test(line) ? [{ folder, args: [], line, named }] : [];
  });
}

/** The test files among a command's arguments. A folder stands for those in it that hold tests, and is passed over. */
function findNamedFiles(reader: TreeReader, folder: string, words: string[]): string[] {
  const takesFile = /^(-r|-c|--(require|import|loader|config|file|ignore|exclude|opts|setup\w*))$/;
  const patterns = words
    .filter((word, index) => /[./]/.test(word) && !/^[-!]|=/.test(word) && !takesFile.test(words[index - 1] ?? ""))
    .map((word) => posix.join(folder, word));
  if (patterns.length === 0) return [];
  const matches = picomatch(patterns);
  return reader.files.filter((path) => scriptFile.test(path) && findRole(path) === "test" && matches(path));
}
