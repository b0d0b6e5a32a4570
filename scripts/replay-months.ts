// Replays a repository month by month, each month on an empty workspace with only the last release, and compares the
// result with one run over the whole span. It ends with status 1 if they differ or a change was worked on twice.
//
//   npx tsx scripts/replay-months.ts REPO --start 2025-01 --folder DIR [--months 6] [-- flags for perfmine]

import { existsSync, mkdirSync, rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { execa } from "execa";
import { assetPath } from "../src/assets.js";
import type { StageStep } from "../src/pipeline/change-state.js";
import { selectionReasons } from "../src/pipeline/reasons.js";
import type { ChangeRecord, RunSummary } from "../src/pipeline/records.js";
import { stageNames } from "../src/stages/contract.js";
import { Workspace } from "../src/store/workspace.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { start: { type: "string" }, months: { type: "string", default: "6" }, folder: { type: "string" } },
});
const [location, ...flags] = positionals;
const { start = "", folder = "" } = values;
if (!location || !/^\d{4}-\d\d$/.test(start) || !(Number(values.months) >= 1) || !folder || existsSync(folder)) {
  console.error("Usage: replay-months.ts REPO --start YYYY-MM --folder NEW_DIR [--months 6] [-- flags for perfmine]");
  process.exit(2);
}
mkdirSync(folder, { recursive: true });
const repo = existsSync(location) ? resolve(location) : location;
const workspace = join(folder, "workspace");

async function perfmine([command = "", ...args]: string[]): Promise<{
  summary: RunSummary;
  changes: ChangeRecord[];
  seconds: number;
}> {
  const line = [assetPath("dist/cli/main.js"), command, ...flags, ...args, "--workspace", workspace, "--json"];
  const { stdout, exitCode, durationMs } = await execa(process.execPath, line, { stderr: "inherit", reject: false });
  if (stdout === "") throw new Error(`perfmine ${command} ended with ${exitCode}`);
  const changes = Workspace.read(workspace, (store) => [...store.changesOfLastRun<ChangeRecord>()]);
  return { summary: JSON.parse(stdout) as RunSummary, changes, seconds: Math.round(durationMs / 100) / 10 };
}

/** A cap applies to each month apart, so those beyond it count too. A series ends with its month, and does not. */
function candidatesIn(changes: ChangeRecord[]): string[] {
  const isCandidate = (step?: StageStep) =>
    step?.status === "kept" || Object.hasOwn(selectionReasons, step?.reason ?? "");
  return changes.flatMap(({ id, steps, parts }) => (isCandidate(steps[1]) && !parts ? [id] : []));
}

/** Those for which code ran to a verdict. One that failed or was stopped is rightly tried again. */
function workedOnIn(changes: ChangeRecord[]): string[] {
  return changes.flatMap(({ id, steps }) => {
    const costly = steps.slice(stageNames.indexOf("environment"));
    const isDecided = steps.at(-1)?.status === "dropped" || steps.at(-1)?.stage === "curate";
    return isDecided && costly.some(({ reused }) => reused === false) ? [id] : [];
  });
}

const months = Array.from({ length: Number(values.months) }, (_, at) => {
  const first = new Date(`${start}-01T00:00:00Z`);
  first.setUTCMonth(first.getUTCMonth() + at);
  return first.toISOString().slice(0, 7);
});
const until = months.at(-1) ?? start;
const workedOn: string[] = [];
const rows: Record<string, unknown>[] = [];
let replayed: ChangeRecord[] = [];
let release: string | undefined;
for (const month of months) {
  rmSync(workspace, { recursive: true, force: true });
  const origin = release ? ["--from", release] : ["--set", `repos=${JSON.stringify([repo])}`, "--since", start];
  const { summary, changes, seconds } = await perfmine([
    "refresh",
    ...origin,
    "--until",
    month,
    "--out",
    join(folder, month),
  ]);
  release = summary.release?.path;
  replayed = changes;
  workedOn.push(...workedOnIn(changes));
  rows.push({
    month,
    changes: changes.length,
    candidates: candidatesIn(changes).length,
    worked_on: workedOnIn(changes).length,
    added: summary.release?.added.length,
    retired: summary.release?.retired.length,
    seconds,
  });
}

const idle = await perfmine(["refresh", "--until", until]);
rmSync(workspace, { recursive: true });
const whole = await perfmine(["run", repo, "--since", start, "--until", until, "--stop-after", "classify"]);
const [monthly, once] = [candidatesIn(replayed), candidatesIn(whole.changes)];
const differing = [...monthly.filter((id) => !once.includes(id)), ...once.filter((id) => !monthly.includes(id))];
const twice = workedOn.filter((id, at) => workedOn.indexOf(id) !== at);

console.table(rows);
console.log(`Candidates: ${monthly.length} month by month, ${once.length} in one run.`);
console.log(`In only one of the two: ${differing.join(", ") || "none"}.`);
console.log(`Worked on twice: ${twice.join(", ") || "none"} of ${workedOn.length}.`);
console.log(`A refresh with nothing new: ${idle.seconds} s.`);
process.exitCode = differing.length + twice.length > 0 ? 1 : 0;
