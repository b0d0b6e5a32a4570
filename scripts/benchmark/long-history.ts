import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { Readable } from "node:stream";
import { execa } from "execa";

/** A bare repository in which the clone's whole history, with its branches, happens `copies` times in a row. */
export async function repeatHistory(clone: string, copies: number, path: string): Promise<string> {
  const format = "--format=%H%x01%P%x01%T%x01%ct%x01%B";
  const log = await execa("git", ["-C", clone, "log", "-z", "--topo-order", "--reverse", format], { maxBuffer: 2e9 });
  const commits = log.stdout.split("\0").flatMap((record) => (record ? [record.split("\x01")] : []));
  const places = new Map(commits.map(([id], place) => [id, place + 1]));

  function* stream(): Generator<string> {
    for (let copy = 0; copy < copies; copy++) {
      const start = copy * commits.length;
      for (const [id, parents = "", tree, time, message] of commits) {
        const marks = parents.split(" ").flatMap((parent) => (parent ? start + (places.get(parent) ?? 0) : []));
        const [first = start, ...merged] = marks;
        const text = `${message}\nCopy ${copy}\n`;
        yield [
          "reset refs/heads/main\ncommit refs/heads/main",
          `mark :${start + (places.get(id) ?? 0)}`,
          `committer Generator <generator@example.com> ${time} +0000`,
          `data ${Buffer.byteLength(text)}\n${text}`,
          ...(first > 0 ? [`from :${first}`] : []),
          ...merged.map((mark) => `merge :${mark}`),
          `M 040000 ${tree} ""\n\n`,
        ].join("\n");
      }
    }
  }

  await execa("git", ["init", "--bare", "--initial-branch=main", path]);
  const objects = await execa("git", ["-C", clone, "rev-parse", "--path-format=absolute", "--git-path", "objects"]);
  await writeFile(join(path, "objects/info/alternates"), `${objects.stdout}\n`);
  await execa("git", ["-C", path, "fast-import", "--quiet"], { input: Readable.from(stream()) });
  return path;
}
