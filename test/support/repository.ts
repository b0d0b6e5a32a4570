import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll } from "vitest";

const made: string[] = [];
afterAll(() => {
  for (const directory of made.splice(0)) rmSync(directory, { recursive: true, force: true });
});

/** A new folder that is removed when the test file ends. */
export function scratchDirectory(): string {
  const directory = realpathSync(mkdtempSync(join(tmpdir(), "perfmine-test-")));
  made.push(directory);
  return directory;
}

/** Null deletes a file. */
export type Files = Record<string, string | Uint8Array | null>;

export function writeFiles(directory: string, files: Files): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    if (content === null) rmSync(path);
    else writeFileSync(path, content);
  }
}

/** A real git repository that is thrown away when the test file ends. */
export class TestRepository {
  readonly path: string;
  private commits = 0;

  constructor(name = "project") {
    this.path = join(scratchDirectory(), name);
    mkdirSync(this.path);
    this.git(["init", "--quiet", "--initial-branch=main"]);
  }

  git(args: string[], date = "2024-06-01T12:00:00Z"): string {
    const env = {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_AUTHOR_NAME: "Test",
      GIT_AUTHOR_EMAIL: "test@example.com",
      GIT_AUTHOR_DATE: date,
      GIT_COMMITTER_NAME: "Test",
      GIT_COMMITTER_EMAIL: "test@example.com",
      GIT_COMMITTER_DATE: date,
    };
    return execFileSync("git", args, { cwd: this.path, env, encoding: "utf8", stdio: "pipe" }).trim();
  }

  /** Returns the commit's id. Without a date, commits are a minute apart on 2024-06-01. */
  commit(message: string, files: Files, date?: string): string {
    writeFiles(this.path, files);
    this.git(["add", "--all"]);
    const when = date ?? new Date(Date.UTC(2024, 5, 1, 12, this.commits++)).toISOString();
    this.git(["commit", "--quiet", "--allow-empty", "--message", message], when);
    return this.git(["rev-parse", "HEAD"]);
  }
}
