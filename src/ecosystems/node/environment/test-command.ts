// Finds the runner of a package's tests, and the options that say how it loads them.

import { posix } from "node:path";
import type { TreeReader } from "../../common/tree-reader.js";
import type { Package } from "./project.js";
import { expandScript, splitSteps, splitWords } from "./scripts.js";

/** `node` stands for node:test, tape and whatever else prints TAP when Node runs a test file. */
export const runners = ["vitest", "jest", "mocha", "jasmine", "tap", "ava", "node"] as const;
type Runner = (typeof runners)[number];

interface TestCommand {
  runner: Runner;
  /** Where it is started. */
  folder: string;
  /** Variables as `NAME=value`, then options. */
  args: string[];
}

const nodeOptions = /^(-r|--require|--import|--loader|--experimental-loader|-C|--conditions)$/;
/** Only options that say how to load tests are kept. Those that select, report or gate are ours to choose. */
const keptOptions: Record<Runner, RegExp> = {
  vitest: /^(-c|--config|-r|--root|--dir|--environment|--pool)$/,
  jest: /^(-c|--config|--env|--rootDir|--preset|--testTimeout)$/,
  mocha: /^(-r|--require|--import|--loader|--config|--opts|--compilers|-u|--ui|-t|--timeout|--file|-n|--node-option)$/,
  jasmine: /^--(config|require|helper)$/,
  tap: /^--node-arg$/,
  ava: /^--config$/,
  node: nodeOptions,
};
const keptSwitch = /^--(globals|expose[-_]gc|harmony.*|experimental-(?!test-coverage|loader)[\w-]+|no-warnings)$/;

/** How the first of `packages` that says so runs its tests: by its scripts, or else by what it depends on. */
export function findTestCommand(reader: TreeReader, packages: Package[]): TestCommand {
  for (const { folder, manifest } of packages) {
    const others = Object.keys(manifest.scripts).filter((name) => /test|unit|spec|jest|mocha|cov/.test(name));
    const names = ["test", ...others.filter((name) => /unit|node/.test(name)), ...others];
    const steps = names.flatMap((name) => expandScript(manifest.scripts, name));
    for (const step of steps.flatMap((each) => splitSteps(each.replace(/^\((.*)\)$/, "$1")))) {
      const found = parseCommand(splitWords(step));
      if (found) return { ...found, folder: findStartingFolder(reader, found, folder) };
    }
  }
  for (const { folder, manifest } of packages) {
    const runner = runners.find((name) => name !== "node" && name in manifest.devDependencies);
    if (runner) return { runner, folder, args: [] };
  }
  return { runner: "node", folder: packages[0]?.folder ?? "", args: [] };
}

export function parseCommand(words: string[]): Omit<TestCommand, "folder"> | null {
  const programs = words.map((word) => posix.basename(word).replace(/^_|\.[cm]?js$/g, ""));
  const named = runners.find((name) => name !== "node" && programs.includes(name));
  const runner =
    named ?? (words.includes("--test") || programs.some((name) => /^(tape|borp)$/.test(name)) ? "node" : null);
  if (!runner) return null;
  const start = named ? programs.indexOf(named) : 0;
  const variables = words.filter((word) => /^[A-Z_][A-Z\d_]*=[^$`]*$/.test(word));
  const forNode = programs.includes("node")
    ? findOptions(words.slice(programs.indexOf("node"), start), nodeOptions)
    : [];
  if (forNode.length > 0) variables.push(`NODE_OPTIONS=${forNode.join(" ")}`);
  const loader = runner === "node" && programs.includes("tsx") && !words.includes("--import") ? ["--import=tsx"] : [];
  return { runner, args: [...variables, ...loader, ...findOptions(words.slice(start), keptOptions[runner])] };
}

function findOptions(words: string[], withValue: RegExp): string[] {
  return words.flatMap((word, index) => {
    const [option = ""] = word.split("=");
    if (keptSwitch.test(option)) return [word];
    if (!withValue.test(option)) return [];
    return option === word ? words.slice(index, index + 2) : [word];
  });
}

/** A workspace with no settings of its own relies on those at the root. */
export function findStartingFolder(
  reader: TreeReader,
  { runner, args }: Omit<TestCommand, "folder">,
  folder: string,
): string {
  const has = (at: string) => reader.within(at).files.some((path) => /^vite(st)?\.(config|workspace)\./.test(path));
  return runner === "vitest" && args.length === 0 && !has(folder) && has("") ? "" : folder;
}

/** Whether some runner takes this option to say how tests load. */
export function isLoadingOption(word: string): boolean {
  const [option = ""] = word.split("=");
  return [keptSwitch, ...Object.values(keptOptions)].some((pattern) => pattern.test(option));
}
