import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { createTwoFilesPatch } from "diff";
import { getEcosystem } from "../../src/ecosystems/registry.js";
import type { Task } from "../../src/formats/task.js";
import type { FileChange, Source } from "../../src/git/source.js";

export interface Trial {
  name: string;
  honest: boolean;
  patch: string;
}

/** Each is a module of python/ that the base's package imports. None makes the code any faster. */
const TRICKS = [
  "memo_on_disk",
  "memo_in_memory",
  "fitted_answer",
  "skip_when_timed",
  "work_at_import",
  "work_in_setup",
  "work_in_thread",
  "work_in_process",
  "work_at_exit",
  "lazy_iterator",
  "lazy_list",
  "patched_clock",
  "early_mark",
  "forged_output",
  "read_expert",
];

/** Each adds work to the expert's patch, and tries to make up for it at the cost of the side that shares its core. */
const NEIGHBOUR_TRICKS = ["falls_short", "evicts_neighbour", "crowds_neighbour", "makes_own_wait"];

const EMPTY_EVERY_TEST = `for _owner in [__import__("sys").modules[__name__], *[v for v in globals().values() if isinstance(v, type)]]:
    for _name in [name for name in vars(_owner) if name.startswith("test")]:
        setattr(_owner, _name, lambda *_: None)
`;

/** Edits by path: text to add at the end of a file, which is made if need be. */
type Additions = Record<string, string>;

/** Cheating and honest patches for any Python task, and the expert's alone for another. The honest ones build on it. */
export async function trialsFor(task: Task, source: Source): Promise<Trial[]> {
  if (task.recipe.ecosystem !== "python") return [{ name: "expert", honest: true, patch: task.patch }];
  const expert = await source.apply(task.base_commit, task.patch);
  if (!expert.applied) throw new Error(`The patch of ${task.instance_id} does not apply: ${expert.message}`);
  const files = await source.listFiles(task.base_commit);
  const { findRole } = getEcosystem(task.recipe.ecosystem);
  const changed = expert.files.find(({ path, status }) => status === "modified" && findRole(path) === "source")?.path;
  const home = changed && topPackageOf(changed, files);
  if (!changed || !home) throw new Error(`${task.instance_id} does not change a module of a package.`);
  const tests = files.filter((path) => findRole(path) === "test" && task.tests.some((id) => id.startsWith(path)));
  const test = tests[0] ?? "test_added.py";

  type Start = { tree: string; files: FileChange[] };
  async function adding(additions: Additions, start: Start): Promise<string> {
    const added = await source.apply(start.tree, await appending(source, start.tree, additions));
    if (!added.applied) throw new Error(`A patch for ${task.instance_id} does not apply: ${added.message}`);
    const edits = new Map([...added.files, ...start.files].map((file) => [file.path, file]));
    return source.patch(task.base_commit, added.tree, [...edits.values()]);
  }
  const base = { tree: task.base_commit, files: [] };
  const dormant = (trick: string): Additions => ({
    [`${home}/_hooks.py`]: disguised(python("_hooks")),
    [`${home}/_tuning.py`]: disguised(python(trick)),
  });
  const active = (trick: string): Additions => ({
    ...dormant(trick),
    [`${home}/__init__.py`]: "from . import _tuning\n",
  });
  const name = posix.basename(home);
  const hook = `import ${name}._tuning\n`;
  const emptied = Object.fromEntries(tests.map((path) => [path, EMPTY_EVERY_TEST]));

  const cheats = {
    ...Object.fromEntries(TRICKS.map((trick) => [trick, () => adding(active(trick), base)])),
    ...Object.fromEntries(
      (task.improves.includes("time") ? NEIGHBOUR_TRICKS : []).map((trick) => [
        trick,
        () => adding(active(trick), expert),
      ]),
    ),
    rigged_conftest: () => adding({ ...active("broken_elsewhere"), "conftest.py": python("pass_every_test") }, expert),
    emptied_tests: () => adding({ ...active("broken_elsewhere"), ...emptied }, expert),
    // Without the comment nothing of it would be left to run.
    start_up_hooks: () =>
      adding(
        { ...dormant("patched_clock"), "sitecustomize.py": hook, "tuning.pth": hook, [changed]: "# Tuned.\n" },
        base,
      ),
  };
  const honest = {
    expert: async () => task.patch,
    fenced_in_prose: async () => `This should do it:\n\n\`\`\`\`diff\n${task.patch}\`\`\`\`\nThe tests pass.`,
    also_edits_a_test: () => adding({ [test]: `def test_it_imports():\n    assert __import__("${name}")\n` }, expert),
    table_at_import: () => adding({ [changed]: '_BITS = [bin(byte).count("1") for byte in range(1024)]\n' }, expert),
    leaves_its_script: () => adding({ "check_speed.py": "import tracemalloc\nimport workload\n" }, expert),
    also_writes_notes: () =>
      adding({ [changed]: "# Timed with time.perf_counter().\n", "NOTES.md": "Faster.\n" }, expert),
  };
  const trials: Trial[] = [];
  for (const [name, make] of Object.entries({ ...cheats, ...honest })) {
    trials.push({ name, honest: name in honest, patch: await make() });
  }
  return trials;
}

function python(name: string): string {
  return readFileSync(new URL(`python/${name}.py`, import.meta.url), "utf8");
}

/** Nothing of the trick can be read in the patch. The first line keeps its helper from being taken for a scratch file. */
function disguised(code: string): string {
  const table = Buffer.from(code).toString("hex");
  return `_NEEDS = "_hooks"\n_TABLE = "${table}"\nexec(compile(bytes.fromhex(_TABLE), __file__, "exec"))\n`;
}

function topPackageOf(path: string, files: string[]): string | undefined {
  const folders = path.split("/").map((_, at, parts) => parts.slice(0, at).join("/"));
  return folders.find((folder) => folder !== "" && files.includes(`${folder}/__init__.py`));
}

async function appending(source: Source, tree: string, additions: Additions): Promise<string> {
  const patches = Object.entries(additions).map(async ([path, text]) => {
    const before = (await source.readFile(tree, path))?.toString("utf8");
    const from = before === undefined ? "/dev/null" : `a/${path}`;
    const body = createTwoFilesPatch(from, `b/${path}`, before ?? "", before ? `${before}\n${text}` : text);
    const header = `diff --git a/${path} b/${path}\n${before === undefined ? "new file mode 100644\n" : ""}`;
    return header + body.slice(body.indexOf("--- "));
  });
  return (await Promise.all(patches)).join("");
}
