import { z } from "zod";
import { InfrastructureError } from "../../errors.js";
import type { Built, ChangedCode, ChangeTrees } from "../contract.js";
import { callHarness } from "./harness-call.js";
import { roleOf } from "./roles.js";

const TIMEOUT_SECONDS = 300;

const changedCodeSchema = z.array(
  z.object({ path: z.string(), name: z.string(), first_line: z.number(), last_line: z.number(), direct: z.boolean() }),
);

/** Edited functions come first. Native code and functions that only the expert has are not listed. */
export function findChangedCode(base: Built, trees: ChangeTrees): Promise<ChangedCode[]> {
  return compare(base, trees, "changed_code", changedCodeSchema);
}

/** Only Python can be parsed here, so any edit to other source counts. So does moving a module. */
export async function editsExecutableCode(base: Built, trees: ChangeTrees): Promise<boolean> {
  const sources = trees.files.filter(({ path }) => roleOf(path) === "source" && !path.endsWith(".pyi"));
  if (sources.some(({ path, status }) => !path.endsWith(".py") || status === "renamed")) return true;
  return compare(base, { ...trees, files: sources }, "executable", z.boolean());
}

async function compare<T>(base: Built, trees: ChangeTrees, question: string, schema: z.ZodType<T>): Promise<T> {
  const expert: Record<string, string> = {};
  for (const { path, old_path = path } of trees.files) {
    if (!old_path.endsWith(".py") || roleOf(old_path) === "support") continue;
    // A module that was rewritten in another language has lost all its functions.
    const content = path.endsWith(".py") ? await trees.source.readFile(trees.expert, path) : null;
    expert[old_path] = content?.toString("base64") ?? "";
  }
  const { reply, log } = await callHarness(base, "changes", { question, expert }, schema, TIMEOUT_SECONDS);
  if (reply === null) throw new InfrastructureError(`Could not compare the source files of ${trees.commit}:\n${log}`);
  return reply;
}
