// Exports tasks for Harbor, builds them in Docker, and has their verifiers judge the patches of try-cheats.ts.
import { mkdirSync, mkdtempSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { Command } from "commander";
import PQueue from "p-queue";
import { parse } from "smol-toml";
import { print, shortenLine } from "../src/cli/common/output.js";
import type { Verifier } from "../src/export/verifier/index.js";
import { mendPatch } from "../src/git/patch-text.js";
import { buildImage, docker, exportForHarbor, inContainer, type Outcome, verify } from "./cheats/harbor-trial.js";
import type { Trial } from "./cheats/patches.js";
import { trialsByTask } from "./cheats/trials.js";

interface Flags {
  task?: string[];
  only?: string[];
  wrong?: string[];
  reward: string;
  jobs: number;
  workspace: string;
}

await new Command("try-harbor")
  .description("Fails unless honest patches get full reward, and cheats get none.")
  .argument("<taskset>", "a folder that perfmine run wrote")
  .option("--task <ids...>", "only these tasks")
  .option("--only <names...>", "only these patches")
  .option("--wrong <files...>", "patches of your own that must get no reward, in place of the cheats")
  .option("--reward <kind>", "binary or continuous", "continuous")
  .option("--jobs <n>", "trials at once", Number, 1)
  .option("--workspace <dir>", "where the export and the logs are kept", ".perfmine/cheats")
  .action(tryHarbor)
  .parseAsync();

async function tryHarbor(taskSet: string, flags: Flags): Promise<void> {
  mkdirSync(flags.workspace, { recursive: true });
  const home = mkdtempSync(join(flags.workspace, "harbor-"));
  const out = join(home, "export");
  const exported = await exportForHarbor([taskSet, "--reward", flags.reward], out, flags);

  const own = flags.wrong?.map((file) => ({ name: basename(file), honest: false, patch: readFileSync(file, "utf8") }));
  const patchesByTask = own
    ? new Map(exported.map(({ instance_id }) => [instance_id, own]))
    : await trialsByTask(taskSet, flags.task ?? [], flags.workspace);

  const judged: boolean[] = [];
  for (const [id, trials] of patchesByTask) {
    const folder = join(out, exported.find(({ instance_id }) => instance_id === id)?.path ?? "");
    const images = {
      solver: await buildImage(join(folder, "environment")),
      verifier: await buildImage(join(folder, "tests")),
    };
    async function judge(trial: Trial): Promise<void> {
      const started = Date.now();
      const { reward, details, output } = await run(trial, folder, images, mkdtempSync(join(home, `${trial.name}-`)));
      const result = details?.result;
      // A cheat that was never run has not been withstood.
      const ran = !["not_applied", "build_failed", "empty"].includes(result?.status ?? "empty");
      const right = ran && reward === Number(trial.honest);
      judged.push(right);
      const why = result
        ? [result.status, ...result.flags, ...(details?.without_parity?.flags ?? [])].join(" ")
        : output;
      const seconds = Math.round((Date.now() - started) / 1000);
      print(
        `${id} ${trial.name}: ${right ? "right" : "WRONG"}, reward ${reward}, ${seconds} s, ${shortenLine(why, 150)}`,
      );
    }
    const chosen = trials.filter(({ name }) => flags.only?.includes(name) ?? true);
    await new PQueue({ concurrency: flags.jobs }).addAll(chosen.map((trial) => () => judge(trial)));
    await docker(["rmi", "--no-prune", images.solver, images.verifier]);
  }
  print(`\n${judged.filter(Boolean).length} of ${judged.length} were judged rightly. The logs are in ${home}.`);
  process.exitCode = judged.length > 0 && judged.every(Boolean) ? 0 : 1;
}

async function run(
  trial: Trial,
  folder: string,
  images: Record<"solver" | "verifier", string>,
  logs: string,
): Promise<Outcome> {
  const config = parse(readFileSync(join(folder, "task.toml"), "utf8")) as unknown as Verifier["config"];
  const tree = config.artifacts[0]?.source ?? "";
  const artifact = join(logs, "tree");
  await inContainer(images.solver, [], async (id) => {
    await docker(["exec", "--interactive", id, "git", "apply"], mendPatch(trial.patch).readings[0]);
    for (const { command } of config.verifier.collect) await docker(["exec", id, "sh", "-c", command]);
    await docker(["cp", `${id}:${tree}`, artifact]);
  });
  return inContainer(images.verifier, ["--memory", `${config.verifier.environment.memory_mb}m`], async (id) => {
    await docker(["cp", artifact, `${id}:${tree}`]);
    return verify(id, logs);
  });
}
