import { existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { InputError, messageOf } from "../errors.js";
import { hashJson } from "./hash.js";
import { isLocked, type Lock, tryLock } from "./lock.js";
import { Store } from "./store.js";

const DATABASE_FILE = "perfmine.db";
const LOCK_FILE = "lock";
/** Apart from the other, which any command may hold, and which a mere look must never keep one from taking. */
const RUN_LOCK_FILE = "run-lock";
const RUN_START_KEY = hashJson(["start of the live run"]);
const LONGEST_LOOK_MILLISECONDS = 2_000;
/** With a number, it names a worker's own workspace inside the one that the worker was given. */
export const WORKER_FOLDER = "worker-";

/** The folder that holds all that perfmine keeps between commands. One command at a time may change it. */
export class Workspace {
  private runLock: Lock | null = null;

  private constructor(
    readonly directory: string,
    readonly store: Store,
    private readonly lock: Lock,
  ) {}

  static exists(directory: string): boolean {
    return existsSync(join(directory, DATABASE_FILE));
  }

  static open(directory: string): Workspace {
    return Workspace.openIfFree(directory) ?? refuseBusy(directory);
  }

  /** Keeps other commands out without opening the database, which a full disk would not allow. */
  static lockIfFree(directory: string): Lock | null {
    return tryLock(join(directory, LOCK_FILE));
  }

  static openIfFree(directory: string): Workspace | null {
    const absolute = create(directory);
    const lock = Workspace.lockIfFree(absolute);
    if (!lock) return null;
    try {
      return new Workspace(absolute, new Store(join(absolute, DATABASE_FILE)), lock);
    } catch (error) {
      lock.release();
      throw error;
    }
  }

  /** For looking only, which is safe beside a running command. */
  static read<T>(directory: string, look: (store: Store) => T): T {
    if (!Workspace.exists(directory)) {
      throw new InputError(
        `There is no workspace at ${directory}. Start with "perfmine run", or name it with --workspace.`,
      );
    }
    const store = new Store(join(directory, DATABASE_FILE));
    try {
      return look(store);
    } finally {
      store.close();
    }
  }

  static readLastRun<Summary, T>(directory: string, look: (summary: Summary, store: Store) => T): T {
    return Workspace.read(directory, (store) => {
      const summary = store.lastRun<Summary>();
      if (summary) return look(summary, store);
      throw new InputError(
        Workspace.findLiveRun(directory, store) === undefined
          ? `Nothing has been mined in ${directory} yet. Start with "perfmine run".`
          : `The first run in ${directory} is under way, and is still choosing its candidates. Ask again later.`,
      );
    });
  }

  /** When the run or refresh that is alive there started. */
  static findLiveRun(directory: string, store: Store): string | undefined {
    return isLocked(join(directory, RUN_LOCK_FILE)) ? store.get<string>(RUN_START_KEY) : undefined;
  }

  /** It lasts until the workspace is closed or the process ends. */
  markLiveRun(startedAt: string): void {
    this.store.put(RUN_START_KEY, "invocation", startedAt);
    this.runLock ??= tryLock(join(this.directory, RUN_LOCK_FILE), LONGEST_LOOK_MILLISECONDS);
  }

  get repositoriesDirectory(): string {
    return join(this.directory, "repositories");
  }

  close(): void {
    try {
      this.store.close();
    } finally {
      this.runLock?.release();
      this.lock.release();
    }
  }
}

export function refuseBusy(directory: string): never {
  throw new InputError(
    `Another perfmine command is using ${realpathSync(directory)}. Wait for it, or name another --workspace.`,
  );
}

function create(directory: string): string {
  if (
    existsSync(join(directory, "images")) &&
    !existsSync(join(directory, LOCK_FILE)) &&
    !Workspace.exists(directory)
  ) {
    throw new InputError(
      `Cannot use ${directory} as the workspace: perfmine deletes things in images/, and that one is not its own. ` +
        "Name a new folder with --workspace.",
    );
  }
  try {
    mkdirSync(directory, { recursive: true });
    // A workspace often lies inside the user's repository, whose status should not change.
    if (readdirSync(directory).length === 0) writeFileSync(join(directory, ".gitignore"), "*\n");
    return realpathSync(directory);
  } catch (error) {
    throw new InputError(`Cannot use ${directory} as the workspace: ${messageOf(error)}`);
  }
}
