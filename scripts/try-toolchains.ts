// Runs the tests of a harness on other versions of Python and Node than this machine's own, in the local sandbox.
import { existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { execa } from "execa";
import { print } from "../src/cli/common/output.js";
import { toolchains as nodes } from "../src/ecosystems/node/environment/toolchain.js";
import { toolchains as pythons } from "../src/ecosystems/python/environment/toolchain.js";

interface Language {
  /** The versions that are tried unless others are named. */
  versions: string[];
  condaPackage: string;
  program: string;
  /** The programs that must come from the toolchain under test. */
  own: RegExp;
  /** Tests of its harness outside test/ecosystems. */
  tests: string[];
}

/** Go, Rust and C get one toolchain whatever the commit, and the usual tests run on that. */
const LANGUAGES: Record<string, Language> = {
  python: {
    versions: pythons.filter((_, index) => index === 0 || index === pythons.length - 1),
    condaPackage: "python",
    program: "python3",
    own: /^(python|pip)[\d.]*(-config)?$/,
    tests: ["test/outputs/python", "test/bench/side", "test/bench/memory"],
  },
  node: {
    versions: nodes,
    condaPackage: "nodejs",
    program: "node",
    own: /^(node|npm|npx|corepack)$/,
    tests: ["test/outputs/node"],
  },
};
const ROOT = fileURLToPath(new URL("..", import.meta.url));

interface Flags {
  only?: string[];
  cache: string;
}

const command = new Command("try-toolchains")
  .description("Fails unless the contract suite and an ecosystem's own tests pass on each toolchain.")
  .argument("[toolchains...]", "as python=3.14, which micromamba installs, or as node=PREFIX, a folder that has bin/")
  .option("--only <files...>", "only these test files")
  .option("--cache <dir>", "where micromamba installs", join(homedir(), ".cache/perfmine/toolchains"))
  .action(tryToolchains);
await command.parseAsync();

async function tryToolchains(named: string[], flags: Flags): Promise<void> {
  const usual = Object.entries(LANGUAGES).flatMap(([name, { versions }]) => versions.map((each) => `${name}=${each}`));
  const outcomes: string[] = [];
  for (const toolchain of named.length > 0 ? named : usual) {
    const [, name = "", place = ""] = /^(\w+)=(.+)$/.exec(toolchain) ?? [];
    const language = LANGUAGES[name] ?? command.error(`${toolchain} is neither python=... nor node=...`);
    const prefix = /^[\d.]+$/.test(place) ? await install(language, place, flags.cache) : resolve(place);
    const program = join(prefix, "bin", language.program);
    if (!existsSync(program)) command.error(`${program} does not exist.`);
    const title = `${name} ${(await execa(program, ["--version"])).stdout.replace(/^\D+/, "")}`;
    print(`== ${title}`);
    const passed = await runTests(name, language, prefix, flags.only);
    outcomes.push(`${title}: ${passed ? "passed" : "failed"}`);
    if (!passed) process.exitCode = 1;
  }
  print(outcomes.join("\n"));
}

async function install({ condaPackage, program }: Language, version: string, cache: string): Promise<string> {
  const prefix = resolve(cache, `${condaPackage}-${version}`);
  if (existsSync(join(prefix, "bin", program))) return prefix;
  const words = ["create", "--quiet", "--yes", "--prefix", prefix, "-c", "conda-forge", `${condaPackage}=${version}`];
  const { failed } = await execa("micromamba", words, { stdio: "inherit", reject: false });
  if (failed) command.error(`micromamba is missing, or could not install ${condaPackage} ${version}. Name a folder.`);
  return prefix;
}

async function runTests(name: string, language: Language, prefix: string, only?: string[]): Promise<boolean> {
  const bin = linkPrograms(language.own, join(prefix, "bin"));
  const files = only ?? ["test/ecosystems/contract", `test/ecosystems/${name}/`, ...language.tests];
  // Vitest stays on this Node, for which the native modules were built.
  const vitest = ["node_modules/vitest/vitest.mjs", "run", ...files, "-t", `^(?!the (?!${name} )\\w+ ecosystem)`];
  const env = { PATH: bin, PERFMINE_TEST_DOCKER: "off" };
  const { failed } = await execa(process.execPath, vitest, { cwd: ROOT, env, stdio: "inherit", reject: false });
  rmSync(bin, { recursive: true });
  return !failed;
}

/** A folder to stand for the whole PATH. To put the toolchain first would not do, since a recipe looks for a version. */
function linkPrograms(own: RegExp, toolchain: string): string {
  const bin = mkdtempSync(join(tmpdir(), "perfmine-toolchain-"));
  const linked = new Set<string>();
  const folders = [toolchain, ...(process.env.PATH ?? "").split(delimiter).filter(existsSync)];
  for (const [index, folder] of folders.entries()) {
    for (const name of readdirSync(folder)) {
      if (own.test(name) !== (index === 0) || linked.has(name)) continue;
      linked.add(name);
      symlinkSync(resolve(folder, name), join(bin, name));
    }
  }
  return bin;
}
