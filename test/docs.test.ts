import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";
import { Ajv } from "ajv";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { makeReference } from "../scripts/reference/index.js";
import { assetPath } from "../src/assets.js";
import { createProgram } from "../src/cli/program.js";
import { settingsSchema } from "../src/config/schema.js";
import { Shape } from "../src/config/shape.js";
import { readTaskSet } from "../src/formats/task-set.js";
import { allReasons } from "../src/pipeline/reasons.js";
import { readScores } from "../src/report/read-scores.js";
import { summarize } from "../src/scoring/metrics/index.js";

const FENCE = /^ *```.*\n([\s\S]*?)^ *```$/gm;
const commands = new Map(createProgram().commands.map((command) => [command.name(), command]));
const settings = Shape.of(settingsSchema);

const read = (path: string): string => readFileSync(assetPath(path), "utf8");
const listFiles = (folder: string, ending: RegExp): string[] =>
  readdirSync(assetPath(folder), { recursive: true, encoding: "utf8" })
    .filter((name) => ending.test(name))
    .map((name) => `${folder}/${name}`);
const manual = ["README.md", "CONTRIBUTING.md", ...listFiles("docs", /\.md$/)];

/** As GitHub makes them from the headings. */
function listAnchors(text: string): string[] {
  const names = [...text.replace(FENCE, "").matchAll(/^#+ (.+)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N}_ -]/gu, "")
      .replaceAll(" ", "-"),
  );
  return names.map((name, at) => {
    const earlier = names.slice(0, at).filter((other) => other === name).length;
    return earlier === 0 ? name : `${name}-${earlier}`;
  });
}

function findBrokenLinks(page: string, text: string): string[] {
  const prose = text.replace(FENCE, "").replace(/`[^`]+`/g, "");
  return [...prose.matchAll(/\]\((?![a-z]+:)([^)#\s]*)(?:#([^)]*))?\)/g)].flatMap(([link, file, anchor]) => {
    const path = file ? posix.join(page, "..", file) : page;
    const isThere = existsSync(assetPath(path)) && (!anchor || listAnchors(read(path)).includes(anchor));
    return isThere ? [] : link;
  });
}

function isSetting(key: string): boolean {
  const path = key.replace(/\[\d*\]/g, ".0").split(".");
  return settings.at(path.at(-1) === "*" ? path.slice(0, -1) : path).describe() !== "";
}

/** The commands, flags and settings that a page shows as code, and that perfmine lacks. Capitals are placeholders. */
function findUnknownNames(text: string): string[] {
  const lines = [...text.matchAll(FENCE)].flatMap(([, block]) => block.replace(/\\\n/g, " ").split("\n"));
  const spans = [...text.replace(FENCE, "").matchAll(/`([^`]+)`/g)].map(([, span]) => span.replace(/\s+/g, " "));
  const calls = [
    ...lines.flatMap((line) => /(?:^ *(?:\$ |\w+=\S+ )*|npx |&& |-c \S+ )perfmine ([a-z].*)/.exec(line)?.[1] ?? []),
    ...spans.flatMap((span) => /^(?:npx )?perfmine ([a-z].*)/.exec(span)?.[1] ?? []),
    ...spans.filter((span) => commands.has(span.split(" ")[0])),
  ];
  const inCalls = calls.flatMap((call) => {
    const [name, ...words] = call.replace(/'[^']*'|"[^"]*"| (?:[#|>;]|&&).*/g, "").split(/[ [\]=]+/);
    const known = commands.get(name)?.options.map(({ long }) => long);
    if (!known) return `perfmine ${name}`;
    return words.filter((word) => /^--\w/.test(word) && ![...known, "--help"].includes(word));
  });
  const keys = [
    ...[...lines, ...spans].flatMap((code) => [...code.matchAll(/--set ['"]?([\w.[\]]+)=/g)].map(([, key]) => key)),
    // A task's row has `workloads` too, and prompts and pages are named after stages.
    ...spans
      .flatMap((span) => /^(\w+\.[\w.[\]*]+)(?:=|$)/.exec(span)?.[1] ?? [])
      .filter(
        (key) => settings.at([key.split(".")[0]]).keys().length > 0 && !/\.(liquid|md|ts|py|ya?ml|jsonl?)$/.test(key),
      ),
  ];
  return [...inCalls, ...keys.filter((key) => !/[A-Z]|^key\b/.test(key) && !isSetting(key))];
}

describe("the manual", () => {
  it.each([...manual, "CHANGELOG.md"])("has no broken link in %s", (page) => {
    expect(findBrokenLinks(page, read(page))).toEqual([]);
  });

  // The changelog also names what is gone.
  it.each(manual)("shows only commands, flags and settings that exist in %s", (page) => {
    expect(findUnknownNames(read(page))).toEqual([]);
  });

  it("has every page that the code and its messages name", () => {
    const files = ["src", "scripts", "pipelines", "docker"].flatMap((folder) =>
      listFiles(folder, /\.(ts|js|py|yaml|liquid)$/),
    );
    const named = files.flatMap((file) => read(file).match(/\bdocs\/[\w/-]+\.md/g) ?? []);
    expect(named.length).toBeGreaterThan(0);
    expect(named.filter((page) => !existsSync(assetPath(page)))).toEqual([]);
  });

  it("would fail on a page with such mistakes", () => {
    const page = [
      "[a](gone.md), [b](reference/codes.md#gone), [c](reference/codes.md#task-flags), `curate --gone`, `measure.gone`",
      "```sh",
      "$ npx perfmine mine",
      "perfmine run --limit 3 \\",
      "  --lost --set 'workloads.lost=[a]' --set measure.gate.alpha=0.1 | head --lines 3",
      "```",
    ].join("\n");
    expect(findBrokenLinks("docs/page.md", page)).toEqual(["](gone.md)", "](reference/codes.md#gone)"]);
    expect(findUnknownNames(page)).toEqual(["perfmine mine", "--lost", "--gone", "workloads.lost", "measure.gone"]);
  });
});

describe("the reference", () => {
  const files = makeReference();
  const compileSchema = (name: string) =>
    new Ajv({ strict: false, logger: false }).compile(JSON.parse(files[`docs/reference/schemas/${name}.json`]));

  it('is what "npm run docs" would write', () => {
    const present = [...listFiles("docs/reference", /\./), "pipelines/default.yaml"];
    const stale = [...new Set([...present, ...Object.keys(files)])].filter(
      (path) => !present.includes(path) || read(path) !== files[path],
    );
    expect(stale, 'Run "npm run docs"').toEqual([]);
  });

  it("has every default in the default pipeline", () => {
    const {
      classify: { threshold: _fitted, ...classify },
      ...defaults
    } = settingsSchema.parse({});
    expect(parse(files["pipelines/default.yaml"])).toEqual({ ...defaults, classify });
  });

  it("names every variable of perfmine's own that the code reads", () => {
    const source = listFiles("src", /\.ts$/).map(read).join("\n");
    const names = [...source.matchAll(/\benv[.(]"?(PERFMINE_\w+)/g)].map(([, name]) => name);
    expect(names).toContain("PERFMINE_QUEUE");
    expect(names.filter((name) => !files["docs/reference/settings.md"].includes(`\`${name}\``))).toEqual([]);
  });

  it("gives remedies whose flags and settings exist", () => {
    const flags = [...commands.values()].flatMap(({ options }) => options.map(({ long }) => long));
    const remedies = Object.values(allReasons)
      .map(({ remedy }) => remedy)
      .join(" ");
    const keys = remedies.match(/\b[a-z]+(\.[a-z_]+)+\b/g).filter((key) => settings.keys().includes(key.split(".")[0]));
    expect(keys.filter((key) => !isSetting(key))).toEqual([]);
    expect(remedies.match(/--[a-z-]+/g).filter((flag) => !flags.includes(flag) && flag !== "--filter")).toEqual([]);
  });

  it.each([
    ["task", "tasks/tasks.jsonl"],
    ["manifest", "tasks/manifest.json"],
    ["result", "scores/results.jsonl"],
  ])("has a JSON Schema of a %s that takes %s of the first release, and not an empty object", (name, file) => {
    const fits = compileSchema(name);
    const text = read(`test/fixtures/format-1/${file}`);
    fits(JSON.parse(file.endsWith(".jsonl") ? text.split("\n")[0] : text));
    expect([fits.errors, fits({})]).toEqual([null, false]);
  });

  it("has a JSON Schema that takes the figures of today's scores", async () => {
    const { tasks } = await readTaskSet(assetPath("test/fixtures/format-1/tasks"));
    const { results } = await readScores(assetPath("test/fixtures/format-1/scores"));
    const cutoffs = new Map([[results[0].model, new Date(0)]]);
    const earlier = JSON.parse(read("test/fixtures/format-1/scores/scores.json"));
    const fits = compileSchema("scores");
    fits(JSON.parse(JSON.stringify({ ...earlier, ...summarize({ results, tasks, setAside: [], cutoffs }) })));
    expect(fits.errors).toBeNull();
  });
});
