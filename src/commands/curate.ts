import { existsSync } from "node:fs";
import { join } from "node:path";
import { CurationFile } from "../config/curation-file.js";
import { parseRule } from "../config/curation-yaml.js";
import { InputError } from "../errors.js";
import { CURATION_FILE, choicesById, isEmpty } from "../formats/curation.js";
import type { Funnel } from "../formats/manifest.js";
import { RELEASE_FILE } from "../formats/release.js";
import type { Task } from "../formats/task.js";
import { checkWritable, findTaskSetFolder, type StoredTaskSet, scanTaskSet } from "../formats/task-set.js";
import { readUncurated, writeCurated } from "../formats/uncurated.js";
import { quoted } from "../io/problems.js";
import { describeIdleChoices } from "../pipeline/final-tasks.js";
import { readScores } from "../report/read-scores.js";
import { measureSolveRates } from "../scoring/metrics/solve-rates.js";
import { type CuratedTasks, choose, curationReasons } from "../stages/curate/choose.js";
import { hashFile } from "../store/hash.js";
import { copyTaskSet } from "../tasks/replaced-set.js";
import { withTaskSetLock } from "../tasks/set-lock.js";

const LEAST_COMMIT_DIGITS = 6;

/** The flags of `curate`, each with its tasks or rules. */
export interface CurationEdits {
  rule?: string[];
  accept?: string[];
  reject?: string[];
  rejectWorkload?: string[];
  annotate?: string[];
  note?: string;
  forget?: string[];
  /** Folders of `score --out`, and the models in them that count. */
  scores?: string[];
  solver?: string[];
}

/** Opens a task set, which no other command can change until `use` ends. */
export async function withCurator<T>(taskSet: string, use: (curator: Curator) => Promise<T>): Promise<T> {
  return withTaskSetLock(await findTaskSetFolder(taskSet), async () => use(await Curator.open(taskSet)));
}

/** A task set on disk, with its curation file. */
export class Curator {
  private constructor(
    readonly directory: string,
    readonly file: CurationFile,
    /** As they were measured. */
    readonly tasks: Task[],
    private readonly set: StoredTaskSet,
  ) {}

  static async open(taskSet: string): Promise<Curator> {
    const directory = await findTaskSetFolder(taskSet);
    if (existsSync(join(directory, RELEASE_FILE))) {
      throw new InputError(
        `${directory} is a release, which never changes. Curate the folder above releases/, and refresh.`,
      );
    }
    const set = await scanTaskSet(directory);
    const { manifest } = set;
    if (manifest.bundle !== undefined) {
      throw new InputError(`${directory} is a bundle. Curate the task set that it was made from, and export again.`);
    }
    await checkWritable(directory);
    const path = join(directory, CURATION_FILE);
    const file = (await CurationFile.read(path)) ?? CurationFile.create(path, manifest.curation);
    const measured = await readUncurated(directory, set.tasks);
    return new Curator(directory, file, measured, set);
  }

  /** By its id in any letter case, the end of that, or the start of its commit. */
  find(name: string): Task {
    const wanted = name.trim().toLowerCase();
    const exact = this.tasks.find(({ instance_id }) => instance_id.toLowerCase() === wanted);
    const commit = wanted.split("@").at(-1) ?? "";
    const matches = this.tasks.filter(
      ({ instance_id, expert_commit }) =>
        commit.length >= LEAST_COMMIT_DIGITS &&
        (instance_id.toLowerCase().endsWith(wanted) || expert_commit.startsWith(commit)),
    );
    const found = exact ?? (matches.length === 1 ? matches[0] : undefined);
    if (found) return found;
    if (matches.length === 0) throw new InputError(`${this.directory} has no task ${quoted(name)}.`);
    throw new InputError(`${quoted(name)} could be ${matches.map(({ instance_id }) => instance_id).join(" or ")}.`);
  }

  /** Every edit is checked before the file changes. */
  async edit(edits: CurationEdits): Promise<void> {
    const { rule = [], accept = [], reject = [], rejectWorkload = [], annotate = [], forget = [], note } = edits;
    const { file } = this;
    const findId = (name: string): string => this.find(name).instance_id;
    const [accepted, rejected] = [accept.map(findId), reject.map(findId)];
    const both = accepted.find((id) => rejected.includes(id));
    if (both) throw new InputError(`${both} is both accepted and rejected. Choose one.`);
    if (annotate.length > 0 && note === undefined) throw new InputError("--annotate needs a --note.");

    const { scores = [], solver = [] } = edits;
    if (solver.length > 0 && scores.length === 0) throw new InputError("--solver needs --scores.");

    if (scores.length > 0) {
      // New scores lack the tasks that an earlier rate left out, and with no rate those would come back.
      file.setSolveRates({ ...file.curation.solve_rates, ...(await this.readSolveRates(scores, solver)) });
    }
    if (rule.length > 0) file.setRules(rule.map(parseRule));
    // The file may name a task that this set no longer has.
    for (const name of forget)
      file.setChoice(Object.keys(file.findChoice(name)).length > 0 ? name : findId(name), null);
    for (const id of accepted) file.setChoice(id, { decision: "accept" });
    for (const id of rejected) file.setChoice(id, { decision: "reject" });
    const reduced = rejectWorkload.map((text) => {
      const [, id, name] = /^([^:]+):(.+)$/s.exec(text) ?? [];
      if (!id || !name) throw new InputError(`--reject-workload ${quoted(text)}: write TASK:WORKLOAD.`);
      this.rejectWorkload(this.find(id), name);
      return findId(id);
    });
    const named = [...accepted, ...rejected, ...reduced, ...annotate.map(findId)];
    if (note !== undefined && named.length === 0)
      throw new InputError("--note needs a task. Name one with --annotate.");
    if (note !== undefined) for (const id of named) file.setChoice(id, { note });
    if (rule.length + forget.length + named.length + scores.length > 0) await file.save();
  }

  private async readSolveRates(folders: string[], solvers: string[]): Promise<Record<string, number>> {
    const results = [];
    for (const folder of folders) results.push((await readScores(folder)).results);
    const ids = new Set(this.tasks.map(({ instance_id }) => instance_id));
    const rates = [...measureSolveRates(results.flat(), solvers)].filter(([id]) => ids.has(id));
    if (rates.length > 0) return Object.fromEntries(rates);
    throw new InputError(`No attempt at a task of ${this.directory} was judged in ${folders.join(" or ")}.`);
  }

  rejectWorkload({ instance_id, workloads }: Task, name: string): void {
    const names = workloads.map((workload) => workload.name);
    if (!names.includes(name)) {
      throw new InputError(`${instance_id} has no workload ${quoted(name)}. It has ${names.map(quoted).join(", ")}.`);
    }
    const { rejected_workloads = [] } = this.file.findChoice(instance_id);
    this.file.setChoice(instance_id, { rejected_workloads: [...new Set([...rejected_workloads, name])] });
  }

  chosen(): CuratedTasks {
    return choose(this.tasks, this.file.curation);
  }

  listOutcomes({ omitted }: CuratedTasks) {
    const findChoice = choicesById(this.file.curation);
    return this.tasks.map(({ instance_id }) => {
      const { decision = null, note = null, rejected_workloads = [] } = findChoice(instance_id);
      const { reason = null, detail = null } = omitted.get(instance_id) ?? {};
      return { instance_id, status: reason ? "dropped" : "kept", reason, detail, decision, note, rejected_workloads };
    });
  }

  warnings(): string[] {
    const { rules, solve_rates = {} } = this.file.curation;
    const isRated = rules.min_solve_rate !== undefined || rules.max_solve_rate !== undefined;
    const unrated = this.tasks.filter(({ instance_id }) => isRated && !Object.hasOwn(solve_rates, instance_id)).length;
    const rateWarning = `No solve rate is known for ${unrated} of the tasks, so its rules keep them. Pass --scores.`;
    const idle = describeIdleChoices(this.file.curation, this.tasks);
    return [...this.set.warnings, ...idle, ...(unrated > 0 ? [rateWarning] : [])];
  }

  /** Rewrites the task set as the curation now has it. */
  async apply(): Promise<CuratedTasks> {
    const chosen = this.chosen();
    const { curation } = this.file;
    const { manifest, intact } = this.set;
    const funnel = manifest.funnel?.map((row) => (row.stage === "curate" ? this.recounted(row, chosen) : row));
    const edited = intact ? manifest.edited : true;
    const about = { ...manifest, funnel, curation: isEmpty(curation) ? undefined : curation, edited };
    await this.keepEdits();
    await writeCurated(this.directory, chosen.tasks, this.tasks, about);
    return chosen;
  }

  /** Rows are written as they were read. But one that lost a workload is made anew, and an edit may have come since. */
  private async keepEdits(): Promise<void> {
    const { file, checksum, intact, manifest, tasks, warnings } = this.set;
    const rewritten = new Set(this.tasks);
    const remakesRows = tasks.some((task) => !rewritten.has(task));
    if ((intact || !remakesRows) && (await hashFile(file)) === checksum) return;
    const copy = await copyTaskSet({ directory: this.directory, manifest });
    warnings.push(`Some edits of ${file} could not be carried over. That set is kept in ${copy}.`);
  }

  private recounted(row: Funnel[number], { omitted }: CuratedTasks): Funnel[number] {
    const { unchecked = 0, ...others } = row.dropped;
    const dropped = Object.fromEntries(Object.entries(others).filter(([reason]) => !(reason in curationReasons)));
    const ours = sum(others) - sum(dropped);
    // The stage gives this reason too. Those that curation gave are what is left of its omissions.
    const byStage = unchecked - Math.min(unchecked, Math.max(0, this.tasks.length - this.set.tasks.length - ours));
    if (byStage > 0) dropped.unchecked = byStage;
    for (const { reason } of omitted.values()) dropped[reason] = (dropped[reason] ?? 0) + 1;
    return { ...row, dropped, kept: Math.max(0, row.kept + sum(row.dropped) - sum(dropped)) };
  }
}

function sum(counts: Record<string, number>): number {
  return Object.values(counts).reduce((total, count) => total + count, 0);
}
