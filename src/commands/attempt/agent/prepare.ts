// Gives a sandbox the statement, the commands and the git folder that an agent starts with.

import { getEcosystem } from "../../../ecosystems/registry.js";
import { makeSolverRecipe } from "../../../ecosystems/solver.js";
import { InfrastructureError } from "../../../errors.js";
import type { Task } from "../../../formats/task.js";
import type { Source } from "../../../git/source.js";
import type { Sandbox } from "../../../sandbox/contract.js";
import { describeTools, makeSolverRequest, writeLaunchers, writeToolLaunchers } from "../../../tasks/solver-tools.js";
import { type Collection, SolverTreeReader } from "./collect.js";
import type { StartingPoint } from "./starting-point.js";

const PREPARE_SECONDS = 300;
/** Linux starts no program with a variable of 128 KiB. */
const MAX_VARIABLE_BYTES = 120_000;

/** A sandbox that is ready for the agent. */
interface PreparedSandbox extends Pick<Collection, "reader" | "built" | "artefacts"> {
  tree: string;
  /** To go before the image's own PATH. */
  path: string[];
  variables: Record<string, string>;
  usageFile: string;
  hasGit: boolean;
}

export interface Assignment {
  task: Task;
  source: Source;
  start: StartingPoint;
  /** The task's statement, with any hint. */
  statement: string;
}

/** Gives the sandbox all that an agent may know of the task, and nothing else of it. */
export async function prepareSandbox(sandbox: Sandbox, assignment: Assignment): Promise<PreparedSandbox> {
  const { task, source, start } = assignment;
  const ecosystem = getEcosystem(task.recipe.ecosystem);
  const shown = task.workloads.find((workload) => workload.example);
  const recipe = makeSolverRecipe(ecosystem, task.recipe, shown);
  const home = `${sandbox.paths.scratch}/task`;
  const { request, files } = makeSolverRequest(task, source, home);
  const { example } = request;
  if (example) await sandbox.writeFiles(`${home}/example`, files);
  const kit = await ecosystem.equipSolver({ sandbox, recipe }, request);

  const statement = `${assignment.statement.trimEnd()}\n\n${INSTRUCTIONS} ${describeTools(task)}`;
  await sandbox.writeFiles(home, { "statement.md": statement });
  await sandbox.writeFiles(`${home}/bin`, { ...writeLaunchers(kit.programs), ...writeToolLaunchers(kit) });
  const reader = new SolverTreeReader(sandbox, kit.reader);
  const built = await reader.list();
  const made = [...built.files.keys()].filter((path) => !start.files.has(path));
  const known = await start.findIgnored(made, kit.artefacts);
  const excludes = [...kit.artefacts, ...made.filter((path) => !known.has(path)).map(toIgnorePattern)];
  await sandbox.writeFiles(`${kit.tree}/.git`, await start.makeGitFolder(excludes));
  const finish = 'chmod +x "$0"/bin/* || exit; command -v git && git update-index -q --refresh; exit 0';
  const ready = await sandbox.exec(["sh", "-c", finish, home], { cwd: kit.tree, timeoutSeconds: PREPARE_SECONDS });
  if (ready.exitCode !== 0) throw new InfrastructureError(`The agent's commands could not be set up: ${ready.stderr}`);

  const { tools } = sandbox.paths;
  const [statementFile, usageFile] = [`${home}/statement.md`, `${home}/usage.jsonl`];
  const fits = Buffer.byteLength(statement) <= MAX_VARIABLE_BYTES && !statement.includes("\0");
  return {
    tree: kit.tree,
    reader,
    built,
    artefacts: kit.artefacts,
    path: [`${home}/bin`, ...kit.path, ...(tools ? [`${tools}/bin`, `${tools}/.local/bin`] : [])],
    variables: {
      PERFMINE_STATEMENT: fits ? statement : `Do the task that is set out in ${statementFile}.`,
      PERFMINE_STATEMENT_FILE: statementFile,
      PERFMINE_USAGE_FILE: usageFile,
      ...(example && { PERFMINE_WORKLOAD_FILE: example.script }),
      ...(tools && { PERFMINE_AGENT: tools }),
    },
    usageFile,
    hasGit: ready.stdout !== "",
  };
}

const INSTRUCTIONS = `The repository is in the current directory, and is built. Edit its files in place: what you leave there is your patch, committed or not. Keep your own scripts and data in /tmp. No package can be installed.`;

function toIgnorePattern(path: string): string {
  return `/${path.replace(/[\\*?[ ]/g, "\\$&").replace(/[\r\n]/g, "?")}`;
}
