import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { readBaseline } from "../../../src/commands/refresh/baseline.js";
import { refresh } from "../../../src/commands/refresh/index.js";
import { inheritSettings } from "../../../src/commands/refresh/settings.js";
import { runPipeline } from "../../../src/commands/run/index.js";
import { settingsSchema } from "../../../src/config/schema.js";
import { changesText, findRelease, readRelease, writeRelease } from "../../../src/formats/release-folder.js";
import { exampleTask } from "../../formats/example-task.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

export function day(monthAndDay: string): string {
  return `2024-${monthAndDay}T12:00:00Z`;
}

export function project(name = "project"): TestRepository {
  const repository = new TestRepository(name);
  const modules = Object.fromEntries([..."abcd"].map((module) => [`pkg/${module}.py`, `${module} = 0\n`]));
  repository.commit("Start", { "pyproject.toml": '[project]\nname = "pkg"\n', ...modules }, day("01-01"));
  return repository;
}

/** One refresh on an empty machine. Unless told otherwise, it stops before any code would run. */
export async function refreshed(repos: { path: string }[], { from, settings = {}, ...options } = {}) {
  const folder = scratchDirectory();
  const where = { workspace: join(folder, "workspace"), out: options.out ?? join(folder, "tasks") };
  const warnings = [];
  const summary = await refresh({
    ...where,
    baseline: await readBaseline({ ...where, from: from?.directory }),
    settings: settingsSchema.parse({ repos: repos.map(({ path }) => path), sandbox: { kind: "local" }, ...settings }),
    commits: [],
    retry: [],
    stopAfter: "classify",
    signal: AbortSignal.any([]),
    onEvent: (event) => event.type === "warning" && warnings.push(event.text),
    ...options,
  });
  return { ...(await readRelease(await findRelease(where.out))), summary, warnings, out: where.out };
}

/** `perfmine run` in a project folder, by default up to `classify`. */
export async function runIn(folder: string, repos: { path: string }[], { settings = {}, ...options } = {}) {
  const where = { workspace: join(folder, ".perfmine"), out: join(folder, "tasks") };
  const warnings = [];
  await runPipeline({
    ...{ ...where, commits: [], retry: [], stopAfter: "classify", signal: AbortSignal.any([]) },
    settings: settingsSchema.parse({ repos: repos.map(({ path }) => path), sandbox: { kind: "local" }, ...settings }),
    onEvent: (event) => event.type === "warning" && warnings.push(event.text),
    ...options,
  });
  return { warnings, changes: (await readBaseline(where)).changes };
}

/** `perfmine refresh` in a project folder, with what it inherits. */
export async function refreshIn(folder: string, given = {}) {
  const flags = { workspace: join(folder, ".perfmine"), ...given };
  const baseline = await readBaseline(flags);
  const { out, invocation } = baseline;
  const summary = await refresh({
    ...{ baseline, out, workspace: flags.workspace, stopAfter: invocation.stop_after, commits: [], retry: [] },
    settings: await inheritSettings(baseline, flags, () => {}),
    signal: AbortSignal.any([]),
    onEvent() {},
  });
  return { ...(await readRelease(await findRelease(out))), summary };
}

/** The release as it would be had each unfinished candidate become a task. */
export async function measured(release) {
  const changes = release.changes.map((change) => {
    if (change.status !== "kept" || change.task) return change;
    const { repo, commit, date, parts = [commit] } = change;
    const { path } = release.notes.repositories.find(({ name }) => name === repo);
    const base_commit = String(execFileSync("git", ["rev-parse", `${parts[0]}^`], { cwd: path })).trim();
    const task = { ...exampleTask(change.subject), repo, repo_path: path, base_commit, expert_commit: commit };
    return { ...change, stage: "curate", task: { ...task, created_at: date } };
  });
  const tasks = changes.flatMap(({ task, veto }) => (task && !veto ? [task] : []));
  const directory = join(scratchDirectory(), release.notes.name);
  const contents = { notes: release.notes, about: release.manifest, trees: release.trees };
  await writeRelease(directory, { ...contents, tasks, changes: changesText(changes, tasks) });
  return readRelease(directory);
}

/** What became of each change, by its repository and subject. */
export function fates({ changes }): Record<string, string> {
  return Object.fromEntries(
    changes.map(({ repo, subject, veto, reason, task, status }) => [
      repo === "project" ? subject : `${repo}: ${subject}`,
      veto?.reason ?? reason ?? (task ? "task" : status),
    ]),
  );
}
