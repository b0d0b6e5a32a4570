import { InputError } from "../errors.js";
import { Bundle } from "../formats/bundle-folder.js";
import { quoted } from "../formats/problems.js";
import type { ReleaseNotes } from "../formats/release.js";
import type { StoredTrees } from "../formats/release-trees.js";
import type { Task } from "../formats/task.js";
import { folderOf, readTaskSet, type TaskSet } from "../formats/task-set.js";
import { SAMPLE_LOCATION } from "../git/bundled.js";
import type { Repository } from "../git/repository.js";
import type { Engine } from "../sandbox/contract.js";
import { openTrees } from "./refresh/trees.js";
import type { Session } from "./session.js";
import { releaseBeside } from "./task-release.js";
import { checkNames, locationOf, repositoryOf } from "./task-repositories.js";

export interface OpenTaskSet extends TaskSet {
  sources: TaskSources;
  release: ReleaseNotes | null;
}

/** Reads a task set or a bundle for a command that works on its tasks. `repos` holds each `--repo`. */
export async function openTaskSet(path: string, repos: Map<string, string>): Promise<OpenTaskSet> {
  const set = await readTaskSet(path);
  if (set.tasks.length === 0) throw new InputError(`The task set ${path} has no tasks.`);
  checkNames(set.tasks, repos);
  const folder = await folderOf(path);
  const { notes, trees } = await releaseBeside(folder);
  return { ...set, release: notes, sources: new TaskSources(repos, await Bundle.open(folder, set.manifest), trees) };
}

/** Where tasks get their trees and their environments: from a bundle, or else from their repositories and recipes. */
export class TaskSources {
  private readonly loading = new WeakMap<Engine, Promise<boolean>>();

  constructor(
    private readonly repos: Map<string, string>,
    readonly bundle: Bundle | null = null,
    private readonly released: StoredTrees[] = [],
  ) {}

  /** A bundle brings its own code, whichever repository it names. */
  onlySample(tasks: Task[]): boolean {
    return this.bundle === null && tasks.every((task) => locationOf(task, this.repos) === SAMPLE_LOCATION);
  }

  /** Finds, before any task has run, a repository or an image that cannot be had. */
  async check(tasks: Task[], session: Session, warn: (text: string) => void, queue?: string): Promise<void> {
    for (const task of tasks) await this.repository(task, session);
    const images = this.bundle?.contents.images;
    if (!images || (!queue && (await this.loadImages(session.engine)))) return;
    const unfit = session.engine.layers ? `they are for ${images.saved.platform}` : "they need Docker";
    const reason = queue ? "they are not sent to workers" : unfit;
    warn(`The bundle's images are not used, since ${reason}. Dependencies will be installed from a package index.`);
  }

  async repository(task: Task, session: Pick<Session, "open">): Promise<Repository> {
    const { bundle, repos } = this;
    if (!bundle || repos.has(task.repo)) return this.ownOrReleased(task, session);
    const entry = bundle.repositoryOf(task);
    if (!entry) {
      throw new InputError(
        `The bundle ${bundle.directory} lacks ${task.base_commit}, the base of ${quoted(task.instance_id)}. ` +
          `Export it again, or say where ${quoted(task.repo)} is with --repo NAME=PATH.`,
      );
    }
    return session.open({
      name: entry.repo,
      file: bundle.pathOf(entry.trees),
      checksum: bundle.partAt(entry.trees).sha256,
      commits: entry.bases.map(({ commit }) => commit),
    });
  }

  /** The session's engine, once it has the layers that came with the task. */
  async engine(_task: Task, { engine }: Pick<Session, "engine">): Promise<Engine> {
    await this.loadImages(engine);
    return engine;
  }

  /** Names the images that this engine takes from the bundle. What was found on them says nothing about others. */
  async imagesIn(engine: Engine): Promise<string | null> {
    return (await this.loadImages(engine)) ? (this.bundle?.contents.images?.saved.sha256 ?? null) : null;
  }

  /** A release has the trees of a repository that has gone, or whose history was rewritten. */
  private async ownOrReleased(task: Task, session: Pick<Session, "open">): Promise<Repository> {
    const named = this.repos.get(task.repo);
    // A mistake in --repo is the user's to hear of.
    if (named !== undefined) await session.open(named);
    try {
      return await repositoryOf(task, this.repos, session);
    } catch (error) {
      // What passes for the sample runs unconfined, so it must be the sample.
      if (!(error instanceof InputError) || this.onlySample([task])) throw error;
      const released = await openTrees(task, this.released, session);
      if (!released) throw error;
      return released;
    }
  }

  private loadImages(engine: Engine): Promise<boolean> {
    const loaded = this.loading.get(engine) ?? this.load(engine);
    this.loading.set(engine, loaded);
    return loaded;
  }

  private async load(engine: Engine): Promise<boolean> {
    const { bundle } = this;
    const images = bundle?.contents.images;
    if (!bundle || !images || !engine.layers) return false;
    if ((await engine.inspect()).platform !== images.saved.platform) return false;
    await engine.layers.load(images.saved, bundle.pathOf(images.file));
    return true;
  }
}
