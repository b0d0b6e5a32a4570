import { gunzipSync, gzipSync } from "node:zlib";
import Database from "better-sqlite3";
import { InputError } from "../errors.js";
import { sha256 } from "./hash.js";
import { migrate } from "./migrations.js";

const BATCH_SIZE = 1_000;

export interface StoredChange<T> {
  id: string;
  /** Its place in the run's list. */
  position: number;
  commit: string;
  instanceId: string | null;
  /** What `list` prints of it, which is too much work to take from `value` for a long history. */
  line: unknown;
  value: T;
}

/** The workspace's database: outcomes by key, blobs by content, and where each run left each change. */
export class Store {
  private readonly database: Database.Database;
  private readonly statements = new Map<string, Database.Statement>();
  private readonly unwritten = new Map<string, { kind: string; json: string }>();

  constructor(path: string) {
    this.database = new Database(path);
    try {
      this.database.pragma("journal_mode = WAL");
      // Keys are random, so each batch touches pages all over the index, and fewer checkpoints write them fewer times.
      this.database.pragma("wal_autocheckpoint = 16000");
      migrate(this.database);
    } catch (error) {
      this.database.close();
      if (error instanceof Database.SqliteError && /^SQLITE_(NOTADB|CORRUPT)/.test(error.code)) {
        throw new InputError(`${path} is not a perfmine database. Move it away, or name another --workspace.`);
      }
      if (error instanceof Database.SqliteError) error.message = `Cannot open ${path}: ${error.message}`;
      throw error;
    }
  }

  get<T>(key: string): T | undefined {
    return parsed<T>(this.unwritten.get(key)?.json ?? this.column("SELECT value FROM outcomes WHERE key = ?", key));
  }

  put(key: string, kind: string, value: unknown): void {
    this.putLater(key, kind, value);
    this.flush();
  }

  /** For outcomes that cost less to compute again than a transaction of their own would. */
  putLater(key: string, kind: string, value: unknown): void {
    this.unwritten.set(key, { kind, json: JSON.stringify(value) });
    if (this.unwritten.size >= BATCH_SIZE) this.flush();
  }

  remove(key: string): void {
    this.unwritten.delete(key);
    this.statement("DELETE FROM outcomes WHERE key = ?").run(key);
  }

  putBlob(text: string): string {
    const hash = sha256(text);
    this.statement("INSERT OR IGNORE INTO blobs VALUES (?, ?)").run(hash, gzipSync(text));
    return hash;
  }

  getBlob(hash: string): string {
    const gzip = this.column<Buffer>("SELECT gzip FROM blobs WHERE hash = ?", hash);
    if (!gzip) throw new Error(`The workspace has no blob ${hash}`);
    return gunzipSync(gzip).toString("utf8");
  }

  /** Records a run's progress, and returns its id. Without an id it starts a new run. */
  saveRun<T>(id: number | null, summary: unknown, changes: Iterable<StoredChange<T>>): number {
    return this.database.transaction(() => {
      this.flush();
      const run = this.column<number>(
        "INSERT INTO runs VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET summary = excluded.summary RETURNING id",
        id,
        JSON.stringify(summary),
      ) as number;
      // A task's id still finds its change after a run that did not get as far.
      const insert = this.statement(`INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET
        run = excluded.run, position = excluded.position, line = excluded.line, value = excluded.value,
        instance_id = coalesce(excluded.instance_id, instance_id)`);
      for (const { id, position, commit, instanceId, line, value } of changes) {
        insert.run(id, run, position, commit, instanceId, JSON.stringify(value), JSON.stringify(line));
      }
      return run;
    })();
  }

  lastRun<T>(): T | undefined {
    return parsed<T>(this.column("SELECT summary FROM runs ORDER BY id DESC LIMIT 1"));
  }

  *changesOfLastRun<T>(): Iterable<T> {
    const sql = "SELECT value FROM changes WHERE run = (SELECT max(id) FROM runs) ORDER BY position";
    for (const json of this.statement(sql).pluck().iterate()) yield JSON.parse(json as string) as T;
  }

  /** Each is JSON. */
  linesOfLastRun(): Iterable<string> {
    const sql = "SELECT line FROM changes WHERE run = (SELECT max(id) FROM runs) ORDER BY position";
    return this.statement(sql).pluck().iterate() as Iterable<string>;
  }

  repositoriesOfLastRun(): string[] {
    const sql = "SELECT DISTINCT line ->> 'repo' FROM changes WHERE run = (SELECT max(id) FROM runs)";
    return this.statement(sql).pluck().all() as string[];
  }

  /** By the task's id, from any run. */
  subjectsOfTasks(): Map<string, string> {
    const sql = "SELECT instance_id, line ->> 'subject' FROM changes WHERE instance_id IS NOT NULL";
    return new Map(this.statement(sql).raw().all() as [string, string][]);
  }

  /** Changes of any run, by the start of their id, commit or task's id. */
  findChanges<T>(start: string, most: number): T[] {
    const sql = `SELECT value FROM changes
      WHERE instr(id, :start) = 1 OR instr(commit_id, lower(:start)) = 1 OR instr(instance_id, :start) = 1 LIMIT :most`;
    return this.statement(sql)
      .pluck()
      .all({ start, most })
      .map((json) => JSON.parse(json as string) as T);
  }

  close(): void {
    try {
      this.flush();
    } finally {
      this.database.close();
    }
  }

  private flush(): void {
    if (this.unwritten.size === 0) return;
    const insert = this.statement("INSERT OR REPLACE INTO outcomes VALUES (?, ?, ?)");
    this.database.transaction(() => {
      for (const [key, { kind, json }] of this.unwritten) insert.run(key, kind, json);
    })();
    this.unwritten.clear();
  }

  private column<T = string>(sql: string, ...values: unknown[]): T | undefined {
    return this.statement(sql)
      .pluck()
      .get(...values) as T | undefined;
  }

  private statement(sql: string): Database.Statement {
    const statement = this.statements.get(sql) ?? this.database.prepare(sql);
    this.statements.set(sql, statement);
    return statement;
  }
}

function parsed<T>(json: string | undefined): T | undefined {
  return json === undefined ? undefined : (JSON.parse(json) as T);
}
