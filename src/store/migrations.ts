import type { Database } from "better-sqlite3";
import { InputError } from "../errors.js";

/** Entry n takes a database from version n to n + 1. A released entry is never edited: add another. */
export const migrations: readonly string[] = [
  `CREATE TABLE outcomes (key TEXT PRIMARY KEY, kind TEXT NOT NULL, value TEXT NOT NULL) STRICT;
   CREATE TABLE blobs (hash TEXT PRIMARY KEY, gzip BLOB NOT NULL) STRICT;
   CREATE TABLE runs (id INTEGER PRIMARY KEY, summary TEXT NOT NULL) STRICT;
   CREATE TABLE changes (
     id TEXT PRIMARY KEY,
     run INTEGER NOT NULL REFERENCES runs (id),
     position INTEGER NOT NULL,
     commit_id TEXT NOT NULL,
     instance_id TEXT,
     value TEXT NOT NULL
   ) STRICT;
   CREATE INDEX changes_by_run ON changes (run, position);`,
  `ALTER TABLE changes ADD COLUMN line TEXT NOT NULL DEFAULT '';
   UPDATE changes SET line = json_set(
     json_remove(value, '$.steps', '$.own'),
     '$.stage', value ->> '$.steps[#-1].stage',
     '$.status', value ->> '$.steps[#-1].status',
     '$.reason', value ->> '$.steps[#-1].reason',
     '$.detail', value ->> '$.steps[#-1].detail',
     '$.tokens', (SELECT coalesce(sum(atom), 0) FROM json_tree(changes.value, '$.steps')
                  WHERE key IN ('input_tokens', 'output_tokens'))
   );`,
];

export function migrate(database: Database, steps: readonly string[] = migrations): void {
  const version = (): number => database.pragma("user_version", { simple: true }) as number;
  if (version() > steps.length) {
    throw new InputError(
      `${database.name} has format ${version()}, and this perfmine reads up to ${steps.length}. Upgrade perfmine.`,
    );
  }
  if (version() === steps.length) return;
  database
    .transaction(() => {
      for (const step of steps.slice(version())) database.exec(step);
      database.pragma(`user_version = ${steps.length}`);
    })
    .immediate();
}
