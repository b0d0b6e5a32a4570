import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from "hyparquet";
import { beforeAll, describe, expect, it } from "vitest";
import { parse } from "yaml";
import { z } from "zod";
import type { ColumnType } from "../../../src/export/parquet/column-types.js";
import { COLUMNS } from "../../../src/export/parquet/columns.js";
import { parseSplit } from "../../../src/export/split.js";
import { CANARY } from "../../../src/formats/manifest.js";
import { type Task, taskSchema } from "../../../src/formats/task.js";
import { exampleTask, machine } from "../../formats/example-task.js";
import { TestRepository } from "../../support/repository.js";
import { exported, MIT, taskAt, taskSetOf } from "../bundle/fixture.js";

const ODD_NAME = "a|b\n---\n<img src=x> [y](z)";

const rowsOf = async (path: string) => parquetReadObjects({ file: await asyncBufferFromFile(path) });
const cardOf = (out: string): string => readFileSync(join(out, "README.md"), "utf8");
const headerOf = (out: string) => parse(cardOf(out).split(/^---$/m)[1] ?? "");

describe("the Parquet export", () => {
  let rich: Task;
  let whole: Awaited<ReturnType<typeof exported>>;
  let part: Awaited<ReturnType<typeof exported>>;
  let split: Awaited<ReturnType<typeof exported>>;

  beforeAll(async () => {
    const [licensed, bare] = [new TestRepository(), new TestRepository()];
    const { recipe, workloads, evidence, patch } = exampleTask("");
    const cases: Task["workloads"][number]["cases"] = [
      { index: 2, params: { n: [1, "x"] }, role: "target", improves: ["time"] },
    ];
    rich = taskAt("rich", licensed, licensed.commit("Start", { LICENSE: MIT }), {
      ...{
        repo: "acme/rich",
        repo_url: "https://token@example.com/acme/rich",
        stars: 3_000_000_000,
        patch,
        tests: ["a", "b"],
      },
      recipe: { ...recipe, env: { A: "1" }, test_edits: { files: { a: "b" }, broken: [], mended: [], added: [] } },
      workloads: workloads.flatMap((workload) => [
        { ...workload, name: "hidden", example: false },
        { ...workload, files: { "d/e.txt": "é" }, cases },
      ]),
      held_on: [{ machine, date: "2025-01-01", gains: { twmu: 3 } }],
      evidence: { ...evidence, hardening: { sabotages: [], replays: [], removed: [], searched: ["image"] } },
    });
    const plain = taskAt("plain", bare, bare.commit("Start", { COPYING: "Ask me first." }), {
      ...{ repo: ODD_NAME, repo_url: "javascript:alert(1)", expert_commit: "c".repeat(40), tests: ["\udc80"] },
      workloads: workloads.map((workload) => ({ ...workload, code: "quite = 'different'\n" })),
    });
    const taskSet = await taskSetOf([rich, plain]);
    whole = await exported(taskSet, "parquet");
    part = await exported(taskSet, "parquet", { only: ["rich"] });
    split = await exported(taskSet, "parquet", { split: parseSplit("repository") });
  });

  it("writes lists and structs that read back as the task has them", async () => {
    const [first, second] = await rowsOf(join(whole.out, "data/test.parquet"));
    const { problem_statement, patch, tests, speedup_interval, allows } = rich;
    const files = [{ path: "d/e.txt", content: "é" }];
    expect(first).toMatchObject({
      ...{ problem_statement, patch, tests, speedup_interval, allows, canary: CANARY, stars: 3_000_000_000n },
      repo_url: "https://example.com/acme/rich",
      licences: ["MIT"],
      recipe: {
        env: [{ name: "A", value: "1" }],
        dependencies: [],
        modules: ["x"],
        test_edits: { files: [{ path: "a", content: "b" }] },
      },
      example_workload: { name: "opening", files },
      workloads: [
        { name: "hidden", files: [] },
        { files, cases: [{ index: 2n, params: '{"n":[1,"x"]}' }] },
      ],
      held_on: [{ machine, gains: { twmu: 3 } }],
      evidence: { hardening: { searched: ["image"] } },
    });
    expect(first).not.toHaveProperty("repo_path");
    expect(second).toMatchObject({ repo: ODD_NAME, licences: [], stars: null, held_on: [] });
  });

  it("has a field for everything in a task", () => {
    type Schema = { properties?: Record<string, Schema>; items?: Schema; anyOf?: Schema[] };
    function lost(
      { properties = {}, items, anyOf = [] }: Schema,
      type: ColumnType | undefined,
      path: string,
    ): string[] {
      if (type === undefined) return [path];
      return [
        ...anyOf.flatMap((option) => lost(option, type, path)),
        ...(items ? lost(items, Array.isArray(type) ? type[0] : undefined, `${path}[]`) : []),
        ...Object.entries(properties).flatMap(([key, member]) =>
          lost(member, (type as Record<string, ColumnType>)[key], `${path}.${key}`),
        ),
      ];
    }
    const row = Object.fromEntries(Object.entries(COLUMNS).map(([name, { type }]) => [name, type]));
    expect(lost(z.toJSONSchema(taskSchema) as Schema, row, "")).toEqual([".repo_path"]);
  });

  it("says which text it could not hold", () => {
    expect(whole.record.tasks.map(({ cannot_hold }) => cannot_hold)).toEqual([
      [],
      [expect.stringMatching(/^Its tests .*U\+FFFD/)],
    ]);
  });

  it("writes each side of a split with the same schema, and tells the Hub of it", async () => {
    const { data_files } = headerOf(split.out).configs[0];
    expect(data_files.map((file: { split: string }) => file.split)).toEqual(["train", "test"]);
    const schemas = [];
    for (const { split: side, path } of data_files) {
      const ids = (await rowsOf(join(split.out, path))).map((row) => row.instance_id);
      expect(ids).toEqual(split.record.tasks.filter((task) => task.split === side).map((task) => task.instance_id));
      schemas.push((await parquetMetadataAsync(await asyncBufferFromFile(join(split.out, path)))).schema);
    }
    expect(schemas[0]).toEqual(schemas[1]);
  });

  it("gives other rows another header, by which `datasets` tells them from those in its cache", () => {
    expect(headerOf(part.out).configs).not.toEqual(headerOf(whole.out).configs);
  });

  it("credits each repository with its licence, and keeps a stranger's text as text", () => {
    const card = cardOf(whole.out);
    expect(headerOf(whole.out)).toMatchObject({ license: ["mit", "unknown"], size_categories: ["n<1K"] });
    const link = /^\| acme\/rich \| <https:\/\/example\.com\/acme\/rich> \| 1 \| MIT \| \[LICENSE\]\((.+)\) \|$/m.exec(
      card,
    );
    expect(existsSync(join(whole.out, link?.[1] ?? "absent"))).toBe(true);
    expect(card).toContain(
      String.raw`| a\|b --- \<img src=x\> \[y\](z) | javascript\:alert(1) | 1 | unknown | [COPYING](`,
    );
    expect(card).toContain(CANARY);
    const hidden = /^Do not show (.*)$/m.exec(card)?.[1];
    for (const column of ["patch", "expert_commit", "workloads", "labels"]) expect(hidden).toContain(`\`${column}\``);
    expect(hidden).not.toContain("problem_statement");
  });
});
