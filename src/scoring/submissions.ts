import { InputError } from "../errors.js";
import { readPredictions } from "../formats/predictions.js";
import type { Task } from "../formats/task.js";

/** Each model's patches, by task. */
export type Submissions = Map<string, Map<string, string>>;

const BUILT_IN: Record<string, (task: Task) => string> = { gold: (task) => task.patch, empty: () => "" };

/** Reads `gold`, `empty` and predictions files, so that every mistake is known before any sandbox starts. */
export async function readSubmissions(
  names: string[],
  tasks: Task[],
): Promise<{ submissions: Submissions; warnings: string[] }> {
  const submissions: Submissions = new Map();
  const warnings: string[] = [];
  const ids = tasks.map(({ instance_id }) => instance_id);

  function add(origin: string, model: string, id: string, patch: string): void {
    const patches = submissions.get(model) ?? new Map<string, string>();
    if (patches.has(id)) {
      throw new InputError(
        `${origin}: the model "${model}" already has a prediction for ${id}. Give each attempt its own name.`,
      );
    }
    submissions.set(model, patches.set(id, patch));
  }

  for (const name of new Set(names)) {
    const builtIn = Object.hasOwn(BUILT_IN, name) ? BUILT_IN[name] : undefined;
    if (builtIn) {
      for (const task of tasks) add(`--predictions ${name}`, name, task.instance_id, builtIn(task));
      continue;
    }
    const file = await readPredictions(name, ids);
    warnings.push(...file.warnings);
    for (const { model, instance_id, patch, line } of file.predictions)
      add(`${name}, line ${line}`, model, instance_id, patch);
  }
  return { submissions, warnings };
}
