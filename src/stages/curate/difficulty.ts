import type { Task } from "../../formats/task.js";
import { findCallPath, listEntryTargets } from "../call-paths.js";
import { listEditedLines } from "../similarity.js";

/** Absent for a task that was hardened before call paths were recorded, or not at all. */
export function measureDifficulty(task: Pick<Task, "patch" | "workloads" | "evidence">): Pick<Task, "difficulty"> {
  const { edited, call_paths } = task.evidence.hardening ?? {};
  if (!edited) return {};
  const paths = listEntryTargets(task.workloads, { edited, call_paths }).flatMap(
    ({ name }) => findCallPath(name, call_paths) ?? [],
  );
  const isTraced = paths.length > 0;
  return {
    difficulty: {
      call_depth: isTraced ? Math.min(...paths.map(({ depth }) => depth)) : null,
      spread: isTraced ? Math.max(...paths.map(({ spread }) => spread)) : null,
      functions: edited.length,
      files: task.patch.match(/^diff --git /gm)?.length ?? 0,
      lines: listEditedLines(task.patch).length,
    },
  };
}
