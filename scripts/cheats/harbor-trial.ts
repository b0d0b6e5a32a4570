// The steps of a Harbor trial with a separate verifier, in plain `docker` commands.
import { copyFileSync, existsSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { assetPath } from "../../src/assets.js";
import type { ExportedTask } from "../../src/export/index.js";
import type { GradingRecord } from "../../src/export/verifier/runtime/grade.js";

export interface Outcome {
  /** Null if the verifier wrote none. */
  reward: number | null;
  /** All of reward.json. */
  rewards: Record<string, number> | null;
  details: (GradingRecord & { fault: string | null }) | null;
  output: string;
}

export async function docker(args: string[], input = ""): Promise<string> {
  return (await execa("docker", args, { input })).stdout;
}

/** With the last build of the command line. `words` are task sets and further options. */
export async function exportForHarbor(
  words: string[],
  out: string,
  { task = [], workspace }: { task?: string[]; workspace: string },
): Promise<ExportedTask[]> {
  const options = [
    "--format",
    "harbor",
    "--out",
    out,
    "--workspace",
    workspace,
    ...task.flatMap((id) => ["--task", id]),
  ];
  await execa(process.execPath, [assetPath("dist/cli/main.js"), "export", ...words, ...options], {
    stdio: ["ignore", 2, 2],
  });
  return JSON.parse(readFileSync(join(out, "export.json"), "utf8")).tasks;
}

/** Returns the image's id. Downloads travel as perfmine's own do. */
export function buildImage(context: string): Promise<string> {
  const { PERFMINE_BUILD_NETWORK: network, PERFMINE_CA_BUNDLE: authorities } = process.env;
  if (authorities) copyFileSync(authorities, join(context, "ca.pem"));
  const options = [...(network ? ["--network", network] : []), "--build-arg", "PIP_INDEX_URL"];
  return docker(["build", "--quiet", "--force-rm", ...options, context]);
}

export async function inContainer<T>(image: string, options: string[], use: (id: string) => Promise<T>): Promise<T> {
  const id = await docker(["run", "--detach", "--network", "none", ...options, image, "sleep", "infinity"]);
  try {
    return await use(id);
  } finally {
    await docker(["rm", "--force", id]);
  }
}

/** Runs test.sh, and keeps what it wrote in `logs`. */
export async function verify(container: string, logs: string): Promise<Outcome> {
  await docker(["exec", container, "sh", "-c", "mkdir -p /logs/verifier && chmod 777 /logs /logs/verifier"]);
  const { all: output } = await execa("docker", ["exec", container, "/tests/test.sh"], { all: true, reject: false });
  mkdirSync(logs, { recursive: true });
  await docker(["cp", `${container}:/logs/verifier/.`, logs]);
  const read = (name: string) =>
    existsSync(join(logs, name)) ? JSON.parse(readFileSync(join(logs, name), "utf8")) : null;
  const rewards = read("reward.json");
  return { reward: rewards?.reward ?? null, rewards, details: read("details.json"), output };
}
