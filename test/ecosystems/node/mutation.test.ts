import { spawnSync } from "node:child_process";
import { buildSync, transformSync } from "esbuild";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import type { Mutant } from "../../../src/ecosystems/mutants.js";
import { node } from "../../../src/ecosystems/node/index.js";
import type { Recipe } from "../../../src/ecosystems/recipe.js";
import type { Built } from "../../../src/ecosystems/trees.js";
import { describeEngine } from "../../support/engines.js";
import { scratchDirectory, writeFiles } from "../../support/repository.js";
import { commitProject, mutantRequest, type Project, skippedLine } from "../mutation.js";

const NOTES = `export class Notes {
  private masked = "";

  read(text: string): number {
    let rest = text;
    for (let at = rest.indexOf("*"); at >= 0; at = rest.indexOf("*", at + 1)) {
      rest = [...rest.slice(0, at), "_", ...rest.slice(at + 1)].join("");
    }
    this.masked = rest;
    return text.length;
  }

  get shown(): string {
    return this.masked;
  }
}
`;

/** It has no semicolons, so that an edit which begins with a parenthesis would join two statements. */
const PLAIN = `"use strict"
function* prefixes(values) {
  let at = 0
  while (at < values.length) {
    yield values.slice(0, at).reduce((sum, value) => sum + value, 0)
    at += 1
  }
}
exports.total = async (values) => {
  let sum = 0
  for (const prefix of prefixes(await values)) sum += prefix
  return sum
}
exports.twins = function (values) {
  const found = values.filter((value, at) => values.indexOf(value) !== at)
  found.slice().forEach((value) => value?.toFixed().trim())
  return found.sort((a, b) => a - b)
}
`;

const ROUTES = `function dispatched(inner) {
  return (...given) => inner(...given);
}
exports.search = dispatched(function search(count) {
  return count + 1;
});
exports.route = dispatched(function route(count) {
  return exports.search(count);
});
`;

function bundle(options: { minify: boolean; sourcemap: false | "inline" }): string {
  const absWorkingDir = scratchDirectory();
  writeFiles(absWorkingDir, { "src/notes.ts": NOTES });
  const settings = { entryPoints: ["src/notes.ts"], outfile: "dist/all.mjs", bundle: true, write: false } as const;
  return buildSync({ ...settings, ...options, absWorkingDir, format: "esm" }).outputFiles[0].text;
}

const recipe: Recipe = {
  ...{ ecosystem: "node", toolchain: process.versions.node.split(".")[0], resolved_as_of: null, modules: ["den"] },
  ...{ system_packages: [], dependencies: [], build_dependencies: [], build: [], test_args: [], env: {} },
};

describeEngine("local", "mutants of JavaScript and TypeScript", (engine) => {
  let project: Project;
  beforeAll(async () => {
    project = await commitProject({
      "package.json": JSON.stringify({ name: "den", version: "1.0.0", main: "index.js" }),
      "index.js": PLAIN,
      "routes.js": ROUTES,
      "src/notes.ts": NOTES,
      "dist/mapped.mjs": bundle({ minify: true, sourcemap: "inline" }),
      "dist/unmapped.mjs": bundle({ minify: false, sourcemap: false }),
    });
  });

  async function propose(path: string, names: string[], imports: string, setup: string, run: string) {
    const sandbox = await engine().start(await node.build(engine(), recipe, project.source, project.tree));
    onTestFinished(() => sandbox.close());
    const base: Built = { sandbox, recipe };
    const code = `${imports}\nexport const setup = (seed) => ${setup};\nexport const run = (given) => ${run};\n`;
    const proposals = await node.proposeMutants(base, mutantRequest(node, project, path, names, code));
    for (const mutant of [...proposals.mutants, ...proposals.spoilers]) expect(toCommonJs(mutant.text)).not.toBe("");
    return proposals;
  }

  const toCommonJs = (text: string) => transformSync(text, { loader: "ts", format: "cjs" }).code;

  function printed({ text }: Pick<Mutant, "text">, code: string): string {
    const cwd = scratchDirectory();
    writeFiles(cwd, { "edited.cjs": toCommonJs(text) });
    const script = `(async (den) => console.log(JSON.stringify(await (${code}))))(require("./edited.cjs"))`;
    const { stdout, stderr } = spawnSync("node", ["-e", script], { cwd, encoding: "utf8" });
    return (stdout + stderr).trim();
  }

  it("gives a solver a profile of the example's call, without its set-up, and a timer that keeps the base", async () => {
    const image = await node.build(engine(), recipe, project.source, project.tree);
    const sandbox = await engine().start(image, { writable: true });
    onTestFinished(() => sandbox.close());
    const directory = `${sandbox.paths.scratch}/task`;
    const code = `import { Notes } from "den/dist/unmapped.mjs";
      export function setup() { return "a*".repeat(700); }
      export const run = (given) => new Notes().read(given);`;
    await sandbox.writeFiles(directory, { "workload.mjs": code });
    const example = { script: `${directory}/workload.mjs`, cases: [0], fixedInput: false };
    const limits = { failingTests: [], testSeconds: 60, sampleSeconds: 60, cores: 1, memoryCounts: false };
    const { profile, time, tree } = await node.equipSolver(
      { sandbox, recipe },
      { ...project, directory, example, ...limits },
    );
    const { stdout, stderr } = await sandbox.exec(profile.command, { env: profile.env, timeoutSeconds: 100 });
    expect(stdout, stderr).toMatch(/By own time.*% +read .*unmapped\.mjs:\d+/s);
    expect(stdout).not.toContain("setup");
    await sandbox.writeFiles(tree, { "dist/unmapped.mjs": "export class Notes { read() { return 0; } }" });
    const timed = await sandbox.exec([...time.command, "--runs=1"], { env: time.env, timeoutSeconds: 100 });
    expect(timed.stdout, timed.stderr).toMatch(/outputs: WRONG .* you have 0\n/);
  });

  it.for(["mapped", "unmapped"])("traces the time in a bundle that is %s to the loop of its source", async (name) => {
    const imports = `import { Notes } from "den/dist/${name}.mjs";`;
    const proposals = await propose(
      "src/notes.ts",
      ["Notes.read"],
      imports,
      '"a*".repeat(700)',
      "new Notes().read(given)",
    );
    const { mutants, spoilers, hot, notes } = proposals;
    expect(notes).toEqual([]);
    expect(proposals.callPath).toMatchObject({ depth: 0, through: ["src/notes.ts:Notes.read"] });
    expect(mutants[0]).toMatchObject({ kind: "delete_block", path: "src/notes.ts", function: "Notes.read" });
    expect(mutants.slice(0, 2).map(({ first_line, last_line }) => [first_line, last_line])).toContainEqual([6, 8]);
    expect(hot[0]).toMatchObject({ path: "src/notes.ts", name: "Notes.read", direct: true });
    const show = '[new den.Notes()].map((notes) => [notes.read("a*b"), notes.shown])[0]';
    expect(printed({ text: NOTES }, show)).toBe('[3,"a_b"]');
    expect(printed(mutants[0], show)).toBe('[3,"a*b"]');
    expect(printed(spoilers[0], show)).toBe('[4,"a_b"]');
  });

  it("counts calls, and not a wrapper that all share", async () => {
    const imports = 'import routes from "den/routes.js";';
    const { callPath } = await propose("routes.js", ["search.search"], imports, "9", "routes.route(given)");
    expect(callPath).toMatchObject({ depth: 1, through: ["routes.js:route.route", "routes.js:search.search"] });
  });

  it("profiles a minified bundle in the terms of its source", async () => {
    const sandbox = await engine().start(await node.build(engine(), recipe, project.source, project.tree));
    onTestFinished(() => sandbox.close());
    function profile(setup: string) {
      const code = `import { Notes } from "den/dist/mapped.mjs";
        export const setup = () => ${setup};
        export const run = (given) => new Notes().read(given);`;
      const request = mutantRequest(node, project, "src/notes.ts", ["Notes.read"], code);
      return node.profile({ sandbox, recipe }, { ...request, paths: ["src/notes.ts"] });
    }
    const { functions, files } = await profile('"a*".repeat(700)');
    expect(functions).toMatchObject([{ path: "src/notes.ts", name: "Notes.read" }]);
    expect(functions[0].total).toBeGreaterThan(0.5);
    expect(files[0].statements).toEqual(
      expect.arrayContaining([
        [6, 8],
        [14, 14],
      ]),
    );
    expect([5, 7, 9, 10, 14].map((line) => files[0].ran.includes(line))).toEqual([true, true, true, true, false]);
    expect(await profile("null")).toEqual({ error: expect.stringMatching(/^TypeError/) });
  });

  it("edits generators and asynchronous functions, and offers nothing that hangs", async () => {
    const values = "Array.from({ length: 2500 }, (_, at) => at + seed)";
    const { mutants, spoilers } = await propose(
      "index.js",
      ["prefixes"],
      'import den from "den";',
      values,
      "den.total(given)",
    );
    expect(mutants.slice(0, 6).map((mutant) => skippedLine(project, mutant))).not.toContain("at += 1");
    for (const mutant of [...mutants.slice(0, 4), spoilers[0]]) {
      expect(printed(mutant, "den.total([1, 2, 3, 4])"), mutant.text).toMatch(/^(?!10$)\d+$/);
    }
    expect(mutants[0].text.split("\n")).toHaveLength(PLAIN.split("\n").length);
  });

  it("leaves out a search and a sorting, and caches a call only if it is repeated", async () => {
    const list = (start: string) => `Array.from({ length: 1500 }, (_, at) => ${start} - (at >> 1))`;
    const over = (start: string) =>
      propose(
        "index.js",
        ["twins"],
        'import den from "den";',
        `[0, 1, 2, 3, 4, 5].map((n) => ${list(start)})`,
        "given.map((values) => den.twins(values))",
      );
    const { mutants, memoized } = await over("seed");
    const answers = mutants.slice(0, 9).map((mutant) => printed(mutant, "den.twins([2, 1, 3, 2, 1])"));
    expect(answers).toContain("[]");
    expect(answers).toContain("[2,1]");
    expect(answers.filter((answer) => !answer.startsWith("["))).toEqual([]);
    expect(printed(memoized as Mutant, "den.twins([1, 1]) === den.twins([1, 1]) && den.twins([2, 2])")).toBe("[2]");
    expect((await over("n")).memoized).toBeNull();
  });
});
