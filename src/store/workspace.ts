import { existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { InputError, messageOf } from "../errors.js";
import { Store } from "./store.js";

const DATABASE_FILE = "perfmine.db";

/** The folder that holds all that perfmine keeps between commands. One command at a time may change it. */
export class Workspace {
  private constructor(
    readonly directory: string,
    readonly store: Store,
    private readonly lock: Database.Database,
  ) {}

  static exists(directory: string): boolean {
    return existsSync(join(directory, DATABASE_FILE));
  }

  static open(directory: string): Workspace {
    const absolute = create(directory);
    const lock = takeLock(absolute);
    try {
      return new Workspace(absolute, new Store(join(absolute, DATABASE_FILE)), lock);
    } catch (error) {
      lock.close();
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

  get repositoriesDirectory(): string {
    return join(this.directory, "repositories");
  }

  close(): void {
    try {
      this.store.close();
    } finally {
      this.lock.close();
    }
  }
}

function create(directory: string): string {
  try {
    mkdirSync(directory, { recursive: true });
    // A workspace often lies inside the user's repository, whose status should not change.
    if (readdirSync(directory).length === 0) writeFileSync(join(directory, ".gitignore"), "*\n");
    return realpathSync(directory);
  } catch (error) {
    throw new InputError(`Cannot use ${directory} as the workspace: ${messageOf(error)}`);
  }
}

/** An open transaction serves as the lock, because the system releases it however the process ends. */
function takeLock(directory: string): Database.Database {
  const lock = new Database(join(directory, "lock"), { timeout: 0 });
  try {
    lock.exec("BEGIN EXCLUSIVE");
    return lock;
  } catch (error) {
    lock.close();
    if (error instanceof Database.SqliteError && error.code === "SQLITE_BUSY") {
      throw new InputError(`Another perfmine command is using ${directory}. Wait for it, or name another --workspace.`);
    }
    throw error;
  }
}
