// Exports tasks for Harbor. Each carries the program in verifier/.

import { mkdir, readFile } from "node:fs/promises";
import { join, posix } from "node:path";
import { stringify } from "smol-toml";
import { assetPath } from "../assets.js";
import { CANARY } from "../formats/manifest.js";
import { publicDate, type Task } from "../formats/task.js";
import type { Source } from "../git/source.js";
import { DEFAULT_PARITY, describeParity, nameMetrics } from "../stages/statement.js";
import { describeTools } from "../tasks/solver-tools.js";
import {
  type BuildContext,
  type ChosenTask,
  type Exporter,
  type ExportRequest,
  exportEachTask,
  type Files,
  type ImageOptions,
  REBUILD,
  type RewardKind,
} from "./contract.js";
import { under, writeFiles } from "./files.js";
import { checkPush, pushImage } from "./image/push.js";
import { planToolSteps } from "./image/solver-tools.js";
import { requireExpert } from "./trees.js";
import { createVerifier, type Verifier } from "./verifier/index.js";

const IMAGE: ImageOptions = { git: true };

/** Harbor takes the metric of a published dataset by itself, but that of a local one only from a job's settings. */
const JOB = `# From this folder: harbor run -c job.yaml -a AGENT -m MODEL -o FOLDER_FOR_RESULTS
datasets:
  - path: .
metrics:
  - type: uv-script
    kwargs:
      script_path: metric.py
`;

/** For verifiers, which takes only tasks with prebuilt images. */
const TASKSET = "perfmine_tasks.py";

const SCHEMA_VERSION = "1.4";
const AGENT_SECONDS = 3600;
const IMAGE_SECONDS = 3600;

export const harbor: Exporter = {
  flags: ["reward", "push"],
  async write(request) {
    if (request.flags.push !== undefined) {
      await checkPush(request.flags.push, request);
      await writeFiles(request.directory, { [TASKSET]: await readFile(assetPath(`data/harbor/${TASKSET}`)) });
    }
    const dataset = { "metric.py": await readFile(assetPath("docker/verifier/metric.py")), "job.yaml": JOB };
    for (const folder of new Set(request.tasks.map(({ split }) => split ?? ""))) {
      await writeFiles(join(request.directory, folder), dataset);
    }
    return {
      tasks: await exportEachTask(request, (chosen) => writeTask(request, chosen)),
      cannot_hold: [
        "Harbor keeps a reward for each trial, and no model reviews a patch. For the leaderboard's metrics, use score.",
      ],
    };
  },
};

async function writeTask(request: ExportRequest, chosen: ChosenTask) {
  const { task, split, slug, licence } = chosen;
  const source = await request.openRepository(task);
  const { paths, caveats, indexVariables, files } = await planSolverImage(request, task, source);
  const solution = await writeSolution(task, source, paths.tree);
  const verifier = await createVerifier(request, task, IMAGE);
  const { push, reward } = request.flags;
  const pushTo = (repository: string, context: Files): Promise<string> =>
    pushImage({ files: context, indexVariables }, { repository, tag: slug }, request);
  // The verifier's image holds the answer, so it gets a repository that can be closed to solvers.
  const images = push && {
    solver: await pushTo(push, files),
    verifier: await pushTo(`${push}-verifier`, verifier.files),
  };
  const path = posix.join(split ?? "", slug);
  await writeFiles(join(request.directory, path), {
    "task.toml": taskToml(chosen, reward, verifier.config, images || null),
    "instruction.md": writeInstruction(task, paths.tree, request.settings.scoring.parity),
    ...(!images && { ...under("environment", files), ...under("tests", verifier.files) }),
    ...under("solution", solution),
    // Harbor publishes and copies tasks one by one.
    ...under("licences", licence.files),
  });
  // Harbor 0.24, which verifiers installs, sees no task without this folder. A file in it would be copied into the tree.
  if (images) await mkdir(join(request.directory, path, "environment"));
  return { path, cannot_hold: [...caveats, ...verifier.caveats] };
}

async function planSolverImage(request: ExportRequest, task: Task, source: Source): Promise<BuildContext> {
  const tools = await planToolSteps(task, source);
  const context = await request.buildContext(task, { ...IMAGE, ...tools.steps });
  return { ...context, files: { ...context.files, ...tools.files } };
}

async function writeSolution(task: Task, source: Source, tree: string): Promise<Files> {
  const { base, expert, files } = await requireExpert(task, source);
  return {
    // The task's own text may be one that only perfmine's mending makes applicable.
    "patch.diff": await source.patch(base, expert, files),
    "solve.sh": {
      executable: `#!/bin/sh
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd ${tree}
git apply --whitespace=nowarn "$here/patch.diff"
${REBUILD}
`,
    },
  };
}

/** Harbor removes a leading comment with a canary before the agent reads the rest. */
function writeInstruction(task: Task, tree: string, parity: number): string {
  const bar = parity === DEFAULT_PARITY ? "" : `\nHere the bar is ${describeParity(parity)}, whatever is said above.\n`;
  return `<!-- ${CANARY} -->

${task.problem_statement.trimEnd()}
${bar}
The repository is at \`${tree}\`, built and with its dependencies installed. Edit it in place: what counts is the files that you leave there, committed or not, apart from new ones that it ignores. Keep your own scripts outside it. ${describeTools(task)}`;
}

/** Harbor gives it to no agent. It still names no commit or technique, since it is shown with a published task. */
function taskToml(
  { task, slug, split, licence }: ChosenTask,
  reward: RewardKind,
  { artifacts, verifier }: Verifier["config"],
  images: Record<"solver" | "verifier", string> | null,
) {
  const document = {
    schema_version: SCHEMA_VERSION,
    task: {
      name: `perfmine/${slug}`,
      description: `Reduce the ${nameMetrics(task.improves).join(" and ")} of a workload in ${task.repo}.`,
      keywords: ["performance", "optimization", task.recipe.ecosystem],
    },
    metadata: {
      instance_id: task.instance_id,
      repo: task.repo,
      licences: licence.ids,
      platform: task.platform,
      improves: task.improves,
      reward,
      created_at: task.created_at,
      public_at: publicDate(task),
      ...(split && { split }),
      ...(task.series && { series_parts: task.series.length }),
      ...(task.labels && { difficulty: task.labels.difficulty, difficulty_source: task.labels.source }),
      // TOML has no null.
      measured_difficulty:
        task.difficulty && Object.fromEntries(Object.entries(task.difficulty).filter(([, value]) => value !== null)),
    },
    // The agent is installed with a network, and then loses it, or it could fetch the expert's change.
    agent: { timeout_sec: AGENT_SECONDS, network_mode: "no-network" },
    environment: {
      build_timeout_sec: IMAGE_SECONDS,
      docker_image: images?.solver,
      workdir: artifacts[0]?.source,
      cpus: verifier.environment.cpus,
      memory_mb: Math.ceil(task.limits.memory_mb),
    },
    artifacts,
    verifier: { ...verifier, environment: { ...verifier.environment, docker_image: images?.verifier } },
  };
  // TOML has no way to write half of a surrogate pair.
  const whole = JSON.stringify(document, (_, value) => (typeof value === "string" ? `${Buffer.from(value)}` : value));
  return `# ${CANARY}\n\n${stringify(JSON.parse(whole)).trimEnd()}\n`;
}
