import Database from "better-sqlite3";

export interface Lock {
  release(): void;
}

/** Null if another holds it. An open transaction serves, because the system ends it however the process ends. */
export function tryLock(path: string): Lock | null {
  const database = new Database(path, { timeout: 0 });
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
