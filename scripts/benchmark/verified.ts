// Verifies a task set in a new workspace, and gives the share that holds.

import { join, resolve } from "node:path";
import { execa } from "execa";
import { z } from "zod";
import { assetPath } from "../../src/assets.js";
import { InfrastructureError } from "../../src/errors.js";
import { readTaskSet } from "../../src/formats/task-set.js";
import { estimateShare } from "../../src/stats/rate.js";
import { hashJson } from "../../src/store/hash.js";
import type { Bench } from "./bench.js";

const verificationSchema = z.object({
  results: z.array(
    z.looseObject({
      instance_id: z.string(),
      status: z.string(),
      reason: z.string().nullable(),
      detail: z.string().nullable(),
    }),
  ),
});

/** Mines unless a task set is given. Verifying has a workspace of its own, so it shares no build and no sample. */
export async function verified(bench: Bench): Promise<object> {
  const { flags, repository } = bench;
  const taskSet = flags.taskSet ?? join(flags.out, "tasks");
  if (flags.taskSet === undefined) {
    const selection = [
      ...["--limit", String(flags.limit)],
      ...(flags.since ? ["--since", flags.since] : []),
      ...(flags.commit ?? []).flatMap((commit) => ["--commit", commit]),
    ];
    await perfmine(bench, "mining", ["run", ...selection, "--out", taskSet], repository);
  }

  const { tasks } = await readTaskSet(taskSet);
  const names = [...new Set(tasks.map(({ repo }) => repo))];
  const location = names.length === 1 ? ["--repo", `${names[0]}=${repository}`] : [];
  const { results } = await bench.journal("verified").remember(hashJson(tasks), async () => {
    const printed = await perfmine(bench, "verifying", ["verify", ...location], taskSet);
    return verificationSchema.parse(JSON.parse(printed));
  });
  const others = results.filter(({ status }) => status !== "holds");
  return {
    held: estimateShare(results, ({ status }) => status === "holds"),
    others: others.map(({ instance_id, status, reason, detail }) => ({ instance_id, status, reason, detail })),
  };
}

async function perfmine({ flags, session, signal }: Bench, workspace: string, words: string[], subject: string) {
  const common = [
    ...["--json", "--sandbox", session.engine.kind, "--workspace", resolve(flags.out, workspace)],
    ...(flags.set ?? []).flatMap((setting) => ["--set", setting]),
  ];
  // This process's own options load TypeScript.
  const command = [...process.execArgv, assetPath("src/cli/main.ts"), ...words, ...common, "--", subject];
  const options = { stderr: "inherit", cancelSignal: signal, reject: false } as const;
  const { failed, stdout } = await execa(process.execPath, command, options);
  if (failed) throw new InfrastructureError(`perfmine ${words[0]} did not finish. Repeat the command to resume.`);
  return stdout;
}
