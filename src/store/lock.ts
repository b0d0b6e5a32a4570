import { chmodSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import Database from "better-sqlite3";

export interface Lock {
  release(): void;
}

/** Null if another holds it. An open transaction serves, because the system ends it however the process ends. */
export function tryLock(path: string, waitMilliseconds = 0): Lock | null {
  const database = new Database(path, { timeout: waitMilliseconds });
  try {
    // A journal would be one more file, which a full disk or another user could refuse.
    database.pragma("journal_mode = MEMORY");
    database.exec("BEGIN EXCLUSIVE");
    return { release: () => void database.close() };
  } catch (error) {
    database.close();
    if (error instanceof Database.SqliteError && error.code === "SQLITE_BUSY") return null;
    throw error;
  }
}

/** It only reads, so two that ask at once do not take each other for the holder. */
export function isLocked(path: string): boolean {
  if (!existsSync(path)) return false;
  const database = new Database(path, { readonly: true, timeout: 0 });
  try {
    database.pragma("schema_version");
    return false;
  } catch (error) {
    if (error instanceof Database.SqliteError && error.code === "SQLITE_BUSY") return true;
    throw error;
  } finally {
    database.close();
  }
}

/** For what has no folder of ours to hold its lock. It is open to all, since a host's commands may be several users'. */
export function tryHostLock(kind: "cores" | "task-sets", name: string): Lock | null {
  const folder = join(tmpdir(), `perfmine-${kind}`);
  if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o1777);
  const file = join(folder, name);
  try {
    writeFileSync(file, "", { flag: "wx" });
    chmodSync(file, 0o666);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  return tryLock(file);
}
