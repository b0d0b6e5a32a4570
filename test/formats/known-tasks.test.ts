import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { readKnownTasks } from "../../src/formats/known-tasks.js";
import { scratchDirectory } from "../support/repository.js";

const [A, B] = ["a1".repeat(20), "b2".repeat(20)];

function read(text: string) {
  const path = join(scratchDirectory(), "list");
  writeFileSync(path, text);
  return readKnownTasks(path);
}

it.each([
  [`# mine\n${A.toUpperCase()}\r\n\nb2b2b2b Speed up the hash\n`, [A, "b2b2b2b"], []],
  [`https://github.com/o/n/commit/${A}\nO/N#12\nhttps://github.com/o/n/pull/13\n`, [A], ["o/n#12", "o/n#13"]],
  [`source,repo,pr,commit,landing_commit\n"g, so",o/n,7,${A},${B}\nx,o/n,,,\n`, [A, B], ["o/n#7"]],
  [`Known commits;;\n\nRepo;Base commit;Commit SHA\no/n;${B};${A}\n`, [A], []],
  [`commit\n${A}\ncommit\n${B}\n`, [A, B], []],
  [`{"base_commit": "${B}^", "opt_commit": "${A}", "gt_commit_message": "Speed"}\n`, [A], []],
  [`["${A}", "${B}"]`, [A, B], []],
])("reads %j", async (text, commits, pullRequests) => {
  expect(await read(text)).toEqual({ commits, pullRequests });
});

it.each([
  [`${A}\nabc\n`, /line 2: "abc" is neither/],
  [`repo,commit\no/n,${A}\no/n,1.23E+11\n`, /line 3: "1.23E\+11" is neither/],
  ["\n", /names no commit/],
])("refuses %j, which would silently exclude too little", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});
