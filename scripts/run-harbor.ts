// Has Harbor's own command run exported tasks, whose images it pulls from a registry on loopback.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { Command } from "commander";
import { execa } from "execa";
import { z } from "zod";
import { print, shortenLine } from "../src/cli/common/output.js";
import { exportForHarbor } from "./cheats/harbor-trial.js";
import { serveRegistry } from "./image-registry.js";

interface Flags {
  task?: string[];
  openNetwork?: boolean;
  jobs: string;
  workspace: string;
}

const WANTED_REWARDS = { oracle: 1, nop: 0 };
/** Harbor would report its use, and one of its libraries would fetch a price list. */
const QUIET = { HARBOR_TELEMETRY: "off", LITELLM_LOCAL_MODEL_COST_MAP: "True" };

const spanSchema = z.object({ started_at: z.string().nullable(), finished_at: z.string().nullable() });
const trialSchema = spanSchema.extend({
  task_id: z.object({ path: z.string() }),
  verifier: spanSchema.nullable(),
  verifier_result: z.object({ rewards: z.record(z.string(), z.number()).nullable() }).nullable(),
  exception_info: z.object({ exception_type: z.string(), exception_message: z.string() }).nullable(),
});
type HarborTrial = z.infer<typeof trialSchema>;

await new Command("run-harbor")
  .description(
    "Fails unless Harbor's oracle gets 1 and its nop agent 0 on every task. Needs harbor, uv, docker compose and docker-registry.",
  )
  .argument("<tasksets...>", "folders that perfmine run wrote")
  .option("--task <ids...>", "only these tasks")
  .option("--open-network", "take the network_mode lines out of the export, as Harbor needs Docker Hub to enforce them")
  .option("--jobs <n>", "trials at once", "1")
  .option("--workspace <dir>", "where the export and the logs are kept", ".perfmine/harbor")
  .action(runHarbor)
  .parseAsync();

async function runHarbor(taskSets: string[], flags: Flags): Promise<void> {
  // Before the images are built, which takes long.
  print(`Harbor ${(await execa("harbor", ["--version"], { env: QUIET })).stdout}`);
  await execa("docker", ["compose", "version"]);
  mkdirSync(flags.workspace, { recursive: true });
  const home = resolve(mkdtempSync(join(flags.workspace, "run-")));
  const [out, storage] = [join(home, "export"), mkdtempSync(join(home, "registry-"))];
  const registry = await serveRegistry(storage);
  try {
    const tasks = await exportForHarbor([...taskSets, "--push", `${registry.host}/tasks`], out, flags);
    await forgetImages(registry.host);
    if (flags.openNetwork) {
      for (const { path } of tasks) if (path !== null) openNetwork(join(out, path, "task.toml"));
      print("The network_mode lines were taken out of this export, so Harbor cuts off neither agent nor verifier.");
    }
    const judged: boolean[] = [];
    for (const [agent, wanted] of Object.entries(WANTED_REWARDS)) {
      const trials = await runJob(agent, out, join(home, "jobs"), flags);
      for (const { instance_id, path } of tasks) {
        const trial = trials.find(({ task_id }) => basename(task_id.path) === path);
        const right = trial?.verifier_result?.rewards?.reward === wanted;
        judged.push(right);
        const outcome = trial ? describeTrial(trial) : path === null ? "not exported" : "no trial";
        print(`${instance_id} ${agent}: ${right ? "right" : "WRONG"}, ${outcome}`);
      }
    }
    print(`\n${judged.filter(Boolean).length} of ${judged.length} were judged rightly. The logs are in ${home}.`);
    if (!judged.every(Boolean)) process.exitCode = 1;
  } finally {
    await registry.stop();
    rmSync(storage, { recursive: true });
    await forgetImages(registry.host);
  }
}

/** So that Harbor has to pull them. The earlier steps of their builds stay, as a cache. */
async function forgetImages(host: string): Promise<void> {
  const listing = ["images", "--filter", `reference=${host}/*`, "--format", "{{.Repository}}:{{.Tag}}"];
  const { stdout: names } = await execa("docker", listing, { lines: true });
  if (names.length > 0) await execa("docker", ["rmi", "--no-prune", ...names]);
}

function openNetwork(file: string): void {
  writeFileSync(file, readFileSync(file, "utf8").replace(/^network_mode = .*\n/gm, ""));
}

/** The command is that of docs/exporting.md. */
async function runJob(agent: string, out: string, results: string, { jobs }: Flags): Promise<HarborTrial[]> {
  const words = ["run", "-c", "job.yaml", "-a", agent, "-o", results, "--job-name", agent, "-n", jobs, "--quiet"];
  const { failed } = await execa("harbor", words, {
    cwd: out,
    env: QUIET,
    stdio: ["ignore", 2, 2],
    reject: false,
  });
  if (failed) throw new Error(`harbor ${words.join(" ")} failed in ${out}.`);
  const job = join(results, agent);
  return readdirSync(job, { withFileTypes: true })
    .filter((entry) => entry.isDirectory())
    .map(({ name }) => trialSchema.parse(JSON.parse(readFileSync(join(job, name, "result.json"), "utf8"))));
}

function describeTrial({ verifier_result, exception_info: error, verifier, ...whole }: HarborTrial): string {
  const { reward, decided } = verifier_result?.rewards ?? {};
  return [
    reward === undefined ? "no reward" : `reward ${reward}${decided ? "" : " (undecided)"}`,
    `trial ${formatSpan(whole)}`,
    ...(verifier ? [`verifier ${formatSpan(verifier)}`] : []),
    ...(error ? [shortenLine(`${error.exception_type}: ${error.exception_message}`, 300)] : []),
  ].join(", ");
}

function formatSpan({ started_at, finished_at }: z.infer<typeof spanSchema>): string {
  if (!started_at || !finished_at) return "unfinished";
  return `${Math.round((Date.parse(finished_at) - Date.parse(started_at)) / 1000)} s`;
}
