import { appendFileSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTaskSet, scanTaskSet, writeTaskSet } from "../../src/formats/task-set.js";
import { toTaskRow } from "../../src/formats/user-keys.js";
import { scratchDirectory } from "../support/repository.js";
import { exampleTask, machine } from "./example-task.js";

const DATE = "2024-06-01T12:00:00Z";
const plain = exampleTask("a");
const probe = { source: "recorded", origin: "t", code: "", inputs: ["null", '"12"', "12"] };
const dated = {
  ...plain,
  public_at: DATE,
  recipe: { ...plain.recipe, resolved_as_of: DATE },
  held_on: [{ machine, date: "2024-06-01", gains: { time: 2 } }],
  probes: [probe],
};

async function saved(text: string | Buffer, name = "tasks.jsonl"): Promise<string> {
  const directory = scratchDirectory();
  await writeTaskSet(directory, [plain], { settings: "as mined", machine });
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

function withDates(date: unknown) {
  const [recipe, held_on] = [{ ...dated.recipe, resolved_as_of: date }, [{ ...dated.held_on[0], date }]];
  return { ...dated, created_at: date, public_at: date, recipe, held_on };
}

const withNulls = {
  ...dated,
  ...{ stars: null, licences: null, labels: null, suite: null, gains: { time: 2.5, twmu: null } },
  workloads: [{ ...plain.workloads[0], api: null, files: { "other.py": null } }],
  probes: [{ ...probe, gentle: null }],
};

describe("rows as other tools save them", () => {
  const seconds = Date.parse(DATE) / 1_000;
  it.each([seconds, seconds * 1e3, seconds * 1e6, seconds * 1e9, "2024-06-01 12:00:00", "2024-06-01T12:00:00.000"])(
    "have the same dates when those are written as %s",
    async (date) => {
      expect((await readTaskSet(await saved(JSON.stringify(withDates(date))))).tasks).toEqual([dated]);
    },
  );

  it.each([
    ["null for every missing key", JSON.stringify(withNulls)],
    ["NaN for a missing key", JSON.stringify(withNulls).replace('"stars":null', '"stars":NaN')],
    ["several lines each", JSON.stringify(dated, null, 2)],
    ["UTF-16", Buffer.from(`\ufeff${JSON.stringify(dated)}\r\n`, "utf16le")],
  ])("are the same with %s", async (_form, text) => {
    expect((await readTaskSet(await saved(text))).tasks).toEqual([dated]);
  });

  it("are refused with null for a key that a task needs", async () => {
    await expect(readTaskSet(await saved(JSON.stringify({ ...plain, patch: null })))).rejects.toThrow("line 1: patch:");
  });

  it("are a set under any name, with the manifest beside them or with none", async () => {
    const file = await saved(JSON.stringify(dated), "easy.jsonl");
    expect(await readTaskSet(file)).toMatchObject({ tasks: [dated], warnings: [], manifest: { settings: "as mined" } });
    rmSync(join(file, "../manifest.json"));
    expect(await readTaskSet(file)).toMatchObject({ tasks: [dated], manifest: { settings: null, task_count: 1 } });
    expect((await readTaskSet(join(file, ".."))).tasks).toEqual([plain]);
  });
});

describe("a set that is too large to hold", () => {
  const filler = { ...exampleTask("filler"), patch: "é".repeat(3e6) };
  const last = JSON.stringify({ ...withNulls, recipe: withDates(Date.parse(DATE)).recipe, mine: [1] });
  const text = `${JSON.stringify(filler)}\n${last}\n`;

  it("gives the same tasks and writes the same rows, even once it has been replaced", async () => {
    const directory = join(await saved(text), "..");
    const { tasks } = await scanTaskSet(directory);
    await writeTaskSet(directory, [], { settings: null, machine });
    expect(toTaskRow(tasks[1])).toEqual({ ...dated, mine: [1] });
    await writeTaskSet(directory, tasks, { settings: null, machine });
    const written = readFileSync(join(directory, "tasks.jsonl"), "utf8").split("\n")[1];
    expect(JSON.parse(written)).toEqual(JSON.parse(last));
  });

  it("reads a row's large fields only when they are used, and not from a file that has changed", async () => {
    const file = await saved(text);
    const { tasks } = await scanTaskSet(file);
    appendFileSync(file, "\n");
    expect(tasks[1].speedup).toBe(2.5);
    expect(() => tasks[1].patch).toThrow("was edited while it was in use");
  });

  it("opens when it is over 256 MiB", async () => {
    const file = await saved("");
    const padding = " ".repeat(2 ** 20);
    for (let at = 0; at < 257; at++) appendFileSync(file, `${JSON.stringify(exampleTask(`t${at}`))}${padding}\n`);
    expect((await readTaskSet(join(file, ".."))).tasks).toHaveLength(257);
    rmSync(file);
  });

  it("names the line of a mistake", async () => {
    await expect(scanTaskSet(await saved(`${text}\n# note\n`))).rejects.toThrow("line 4: not valid JSON");
  });
});
