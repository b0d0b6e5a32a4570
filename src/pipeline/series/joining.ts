// Makes one change of several. It is a commit in our own mirror, with the first part's base for a parent and only the
// parts' edits, so every stage takes it as it would any other.

import { InputError } from "../../errors.js";
import type { Repository } from "../../git/repository.js";
import { listPaths } from "../../git/source.js";
import { earliest } from "../../io/dates.js";
import type { Change, SeriesPart } from "../../stages/items.js";
import { mineStage } from "../../stages/mine/index.js";
import { type ChangeState, changeId, isKept, lastStep, PART_MARK } from "../change-state.js";
import { scoreChanges } from "../classification.js";
import type { RunContext } from "../context.js";
import { dropRepeatedSolutions, findPublicDate } from "../duplicates.js";
import type { RunStage } from "../run-stage.js";

const HEADING = "A series that perfmine joined from these commits:";

export type PartState = ChangeState & { change: Change };

export interface JoinedSeries {
  /** Oldest first. */
  parts: [PartState, ...PartState[]];
  /** For each part, the commit that has the edits up to and with its own. */
  joined: string[];
}

interface SeriesSource {
  repository: Repository;
  runStage: RunStage;
}

export function beginSeries(first: PartState): JoinedSeries {
  return { parts: [first], joined: [first.commit] };
}

export function findTip({ joined }: JoinedSeries): string {
  return joined.at(-1) as string;
}

/**
 * The commit with a further part, or the source file in which that conflicts. A test or a changelog that conflicts is
 * taken as the part has it. Tests count only where base and expert both pass, so those of other commits do no harm.
 */
export async function joinPart(
  repository: Repository,
  series: JoinedSeries,
  { change }: PartState,
): Promise<{ commit: string } | { conflict: string }> {
  const picked = await repository.pick(findTip(series), change, change.files.flatMap(listPaths));
  if ("conflict" in picked) return picked;
  const message = [HEADING, "", ...series.parts.map(({ commit }) => commit), change.commit].join("\n");
  const { base } = series.parts[0].change;
  return { commit: await repository.writeCommit({ tree: picked.tree, parent: base, date: change.date, message }) };
}

/**
 * The commits that `--commit` names, oldest first: one, or the parts of a series. That is named by their revisions with
 * `+` between them, or by the id that it got in this workspace.
 */
export async function resolveParts(repository: Repository, revision: string): Promise<string[]> {
  if (!revision.includes("+") || (await repository.hasCommit(revision))) {
    const commit = await repository.resolveCommit(revision);
    const [heading, , ...parts] = (await repository.commit(commit))?.message.split("\n") ?? [];
    return heading === HEADING && parts.length > 1 ? parts : [commit];
  }
  const depths = new Map<string, number>();
  for (const name of revision.split("+")) {
    for (const commit of await resolveParts(repository, name))
      depths.set(commit, await repository.countAncestors(commit));
  }
  if (depths.size < 2) throw new InputError(`The series ${revision} needs two or more different commits.`);
  return [...depths].sort((a, b) => a[1] - b[1]).map(([commit]) => commit);
}

/** `states` are those of the named commits, in order. The user has chosen them, so only a conflict stands in the way. */
export async function joinNamedParts(repository: Repository, states: ChangeState[]): Promise<JoinedSeries> {
  function refuse({ commit }: ChangeState, problem: string): never {
    throw new InputError(`${commit.slice(0, 12)} cannot be a part of the series: ${problem}`);
  }
  dropRepeatedSolutions(states);
  const [first, ...others] = states.map((state) => {
    const { reason, detail } = lastStep(state);
    return isKept(state) ? (state as PartState) : refuse(state, [reason, detail].filter(Boolean).join(". "));
  });
  const series = beginSeries(first as PartState);
  for (const part of others) {
    const result = await joinPart(repository, series, part);
    if ("conflict" in result) {
      refuse(
        part,
        `its edit of ${result.conflict} builds on a commit that you did not name. Add that, or leave this out.`,
      );
    }
    series.parts.push(part);
    series.joined.push(result.commit);
  }
  return series;
}

/** Takes a series through `mine` and `classify`. It has the score of its best part. */
export async function classifySeries(
  series: JoinedSeries,
  { repository, runStage }: SeriesSource,
  { settings }: Pick<RunContext, "settings">,
): Promise<ChangeState> {
  const { parts, joined } = series;
  const [commit, { repo, change: first }] = [findTip(series), parts[0]];
  const { date } = parts.at(-1) as PartState;
  const subject = `Series of ${parts.length}: ${parts.map((part) => part.subject).join("; ")}`;
  const ids = parts.map((part) => part.commit);
  const state: ChangeState = { id: changeId(repo, commit), repo, commit, subject, date, steps: [], parts: ids };

  // A part that an earlier release decided has not been classified again.
  const texts = await Promise.all(parts.map(async (part) => part.classified ?? repository.commit(part.commit)));
  const message = [subject, ...texts.map((text) => text?.message ?? "")].join("\n\n");
  const branch = parts.flatMap(({ classified }) => classified?.discussion ?? classified?.branch ?? []);
  const files = await repository.filesBetween(first.base, commit);
  const mined = await runStage(mineStage, { commit, base: first.base, date, message, files }, settings.mine, state);
  if (mined.status !== "kept") return state;
  state.change = mined.output;
  const input = { message, branch, paths: files.map(({ path }) => path), change: mined.output, forced: true };
  await scoreChanges([{ state, input }], settings.classify, runStage, false);
  if (!state.classified) return state;

  const steps = parts.map(
    (part, at): SeriesPart => ({ commit: part.commit, date: part.date, joined: joined[at] ?? "" }),
  );
  state.change = { ...state.change, parts: steps };
  state.score = Math.max(...parts.map(({ score = 0 }) => score));
  // The parts' marks are set apart, so that a list which excludes one finds the series, and no duplicate does.
  const marks = parts.flatMap(({ solution }) => solution?.marks.map((mark) => PART_MARK + mark) ?? []);
  state.solution = {
    marks: [`patch:${state.classified.patch_id}`, `commit:${commit}`, ...marks],
    public_at: earliest(date, ...parts.map((part) => part.solution?.public_at ?? findPublicDate(part))),
  };
  return state;
}
