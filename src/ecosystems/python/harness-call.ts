import { randomUUID } from "node:crypto";
import type { z } from "zod";
import type { Built } from "../contract.js";
import { harnessCommand, treePath } from "./layout.js";

export interface HarnessReply<T> {
  /** Null if the module wrote no valid reply, as after a crash or a time-out. */
  reply: T | null;
  exitCode: number | null;
  timedOut: boolean;
  log: string;
}

/**
 * Runs a harness module from the tree's root as `MODULE REQUEST.json REPLY.json`. The reply comes in a file because
 * the repository's code shares the module's standard output.
 */
export async function callHarness<T>(
  built: Built,
  module: string,
  request: unknown,
  schema: z.ZodType<T>,
  timeoutSeconds: number,
): Promise<HarnessReply<T>> {
  const { sandbox } = built;
  const directory = `${sandbox.paths.scratch}/call-${randomUUID()}`;
  await sandbox.writeFiles(directory, { "request.json": JSON.stringify(request) });
  const { command, env } = harnessCommand(built, module);
  const result = await sandbox.exec([...command, `${directory}/request.json`, `${directory}/reply.json`], {
    cwd: treePath(sandbox.paths),
    env,
    timeoutSeconds,
  });
  const reply = parseReply(await sandbox.readFile(`${directory}/reply.json`), schema);
  return { reply, exitCode: result.exitCode, timedOut: result.timedOut, log: result.stdout + result.stderr };
}

function parseReply<T>(data: Buffer | null, schema: z.ZodType<T>): T | null {
  try {
    return data && schema.parse(JSON.parse(data.toString("utf8")));
  } catch {
    return null;
  }
}
