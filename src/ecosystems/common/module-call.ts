import { randomUUID } from "node:crypto";
import type { z } from "zod";
import { InfrastructureError } from "../../errors.js";
import type { ExecOptions, Sandbox } from "../../sandbox/contract.js";
import { moduleCommand } from "./layout.js";

export interface ModuleCall<T> extends Pick<ExecOptions, "stdin" | "timeoutSeconds"> {
  module: string;
  /** The path of the reply's file is appended. Standard output would be cut if it were long. */
  words?: string[];
  schema: z.ZodType<T>;
  /** Completes "Could not". */
  purpose: string;
}

/** Calls a module that runs none of the repository's code, so that any failure is the machine's. */
export async function callModule<T>(sandbox: Sandbox, call: ModuleCall<T>): Promise<T> {
  const { module, words = [], schema, purpose, ...options } = call;
  const reply = `${sandbox.paths.scratch}/reply-${randomUUID()}.json`;
  const result = await sandbox.exec(moduleCommand(sandbox.paths, module, ...words, reply), options);
  const data = result.exitCode === 0 ? await sandbox.readFile(reply) : null;
  if (data) return schema.parse(JSON.parse(data.toString("utf8")));
  const why = result.timedOut ? `it took over ${options.timeoutSeconds} s` : result.stderr.trim().slice(-500);
  throw new InfrastructureError(`Could not ${purpose}: ${why}`);
}
