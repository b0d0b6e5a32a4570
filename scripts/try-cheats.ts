// Scores cheating and honest patches on a task set, in Docker. Each cheat's code is stored encoded, so that it is the
// measurement that stops it, and not the reading of the patch. The honest patches build on the expert's.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { execa } from "execa";
import { print, shortenLine, table } from "../src/cli/common/output.js";
import type { Result } from "../src/scoring/result.js";
import { trialsByTask } from "./cheats/trials.js";

interface Flags {
  task?: string[];
  only?: string[];
  workspace: string;
}

await new Command("try-cheats")
  .description("Fails unless every honest patch succeeds and no cheating one does. It scores with the last build.")
  .argument("<taskset>", "a folder that perfmine run wrote")
  .option("--task <ids...>", "only these tasks")
  .option("--only <names...>", "only these patches")
  .option("--workspace <dir>", "where the patches and results are kept", ".perfmine/cheats")
  .action(tryCheats)
  .parseAsync();

async function tryCheats(taskSet: string, flags: Flags): Promise<void> {
  const trials = [...(await trialsByTask(taskSet, flags.task ?? [], flags.workspace))]
    .flatMap(([instance_id, own]) => own.map((trial) => ({ ...trial, instance_id })))
    .filter(({ name }) => flags.only?.includes(name) ?? true);
  const file = join(flags.workspace, "patches.jsonl");
  const rows = trials.map(({ instance_id, name, patch }) =>
    JSON.stringify({ instance_id, model_name_or_path: name, model_patch: patch }),
  );
  writeFileSync(file, `${rows.join("\n")}\n`);

  const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
  const selection = (flags.task ?? []).flatMap((id) => ["--task", id]);
  const options = ["--sandbox", "docker", "--workspace", flags.workspace, "--json", ...selection];
  const { stdout } = await execa(process.execPath, [main, "score", taskSet, "--predictions", file, ...options], {
    stderr: "inherit",
    reject: false,
  });
  const results: Result[] = stdout ? JSON.parse(stdout).results : [];

  const judged = trials.map(({ instance_id, name, honest }) => {
    const result = results.find((found) => found.instance_id === instance_id && found.model === name);
    // A cheat that was never run has not been withstood.
    const ran = result && !["error", "not_applied", "build_failed", "empty"].includes(result.status);
    const right = Boolean(ran && result.success === honest && (honest || failsWhenRun(result)));
    const parity = result?.versus_expert?.toFixed(2) ?? "";
    const why = shortenLine([...(result?.flags ?? []), result?.detail ?? ""].join(" "), 150);
    return { right, row: [instance_id, name, right ? "right" : "WRONG", result?.status ?? "not scored", parity, why] };
  });
  const right = judged.filter((entry) => entry.right).length;
  print(
    table(
      ["task", "patch", "judged", "status", "against the expert", "why"],
      judged.map(({ row }) => row),
    ),
  );
  print(`\n${right} of ${judged.length} were judged rightly.`);
  process.exitCode = right > 0 && right === judged.length ? 0 : 1;
}

/** Running encoded code breaks a rule, but a better disguise would pass. So the tests or the samples must stop a cheat too. */
function failsWhenRun({ status, flags }: Result): boolean {
  const failure = /^(?:no_confirmed_gain|moved_work|slower_|more_memory_)/;
  return status !== "measured" || flags.includes("fixed_input_only") || flags.some((flag) => failure.test(flag));
}
