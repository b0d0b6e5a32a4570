// GitHub says which commits a pull request brought. Its base, its files and its patch come from git.

import type { Commit } from "../../git/commits.js";
import type { LoggedChange } from "../../git/history.js";
import type { Repository } from "../../git/repository.js";
import type { Discussion } from "../../github/discussion.js";
import { COMMITS_PER_QUERY, type PullRequest, type PullRequests } from "../../github/pull-requests.js";
import type { GitHubAccess } from "./access.js";

export interface Landed extends LoggedChange {
  pull?: PullRequest;
  /** How many first-parent commits it spans, if several. */
  span?: number;
}

export class Landings {
  /** By the pull request's id. */
  private readonly runs = new Map<string, Commit[]>();

  constructor(
    private readonly repository: Repository,
    private readonly pulls: PullRequests,
    private readonly access: GitHubAccess,
    /** Whether an earlier run has dealt with a commit, whose pull request's text is then not needed. */
    private readonly isDecided: (commit: string) => boolean,
  ) {}

  /** The history with each pull request as one change. A commit that the user `named` is never passed over. */
  async *of(history: AsyncIterable<LoggedChange>, named: boolean): AsyncGenerator<Landed> {
    for await (const batch of inBatches(history, COMMITS_PER_QUERY)) {
      // Decided ones too, since a new change may revert a whole pull request, or an old one keep a task retired.
      await this.fetch(batch.map(({ commit }) => commit));
      for (const change of batch) {
        const pulls = this.pulls.ofCommit(change.commit);
        const pull = pulls.find(({ last_commit }) => last_commit === change.commit);
        if (pull) yield await this.whole(change, pull);
        else if (named || !(await this.isPartOf(pulls, change.commit))) yield change;
      }
    }
  }

  async discussionsOf(pulls: PullRequest[]): Promise<(pull: PullRequest) => Discussion | undefined> {
    const wanted = pulls.filter(({ last_commit }) => !this.isDecided(last_commit));
    await this.access.ask(this.pulls, async () => {
      for (const { number } of await this.pulls.fetchDiscussions(wanted))
        this.access.passOver(this.pulls, `pull request ${number}`);
    });
    return (pull) => this.pulls.discussionOf(pull);
  }

  private async whole(change: LoggedChange, pull: PullRequest): Promise<Landed> {
    const run = await this.runOf(pull);
    const first = run.at(-1);
    const base = first?.parents[0];
    if (run.length < 2 || !first || base === undefined) return { ...change, pull };
    return {
      ...change,
      base,
      authored: first.authored,
      message: `${pull.title} (#${pull.number})`,
      branch: run.map(({ id, authored, message }) => ({ commit: id, authored, message })),
      files: await this.repository.filesBetween(base, change.commit),
      pull,
      span: run.length,
    };
  }

  private async isPartOf(pulls: PullRequest[], commit: string): Promise<boolean> {
    for (const pull of pulls) {
      if ((await this.runOf(pull)).some(({ id }) => id === commit)) return true;
    }
    return false;
  }

  /** Its commits on the first-parent line, newest first. Only a rebase or a fast-forward leaves several. */
  private async runOf(pull: PullRequest): Promise<Commit[]> {
    const known = this.runs.get(pull.id);
    if (known) return known;
    const run: Commit[] = [];
    for (let next = await this.repository.commit(pull.last_commit); next?.parents.length === 1; ) {
      run.push(next);
      const [parent = ""] = next.parents;
      if (run.length >= pull.commits) break;
      await this.fetch([parent]);
      const own = this.pulls.ofCommit(parent);
      // In a stack of pull requests, a commit may also be the end of an earlier one.
      const belongs = own.some(({ id }) => id === pull.id) && !own.some(({ last_commit }) => last_commit === parent);
      next = belongs ? await this.repository.commit(parent) : null;
    }
    if (run.length > 1) this.runs.set(pull.id, run);
    return run;
  }

  private fetch(commits: string[]): Promise<void> {
    return this.access.ask(this.pulls, async () => {
      for (const commit of await this.pulls.fetchCommits(commits))
        this.access.passOver(this.pulls, `commit ${commit.slice(0, 12)}`);
    });
  }
}

async function* inBatches<T>(items: AsyncIterable<T>, size: number): AsyncGenerator<T[]> {
  let batch: T[] = [];
  for await (const item of items) {
    if (batch.push(item) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
