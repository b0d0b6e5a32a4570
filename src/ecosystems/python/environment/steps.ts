// Runs the modules of docker/python/perfmine_harness/environment, and tells whose fault a failure is.

import { z } from "zod";
import { BuildError, InfrastructureError } from "../../../errors.js";
import { type Engine, type Sandbox, withSandbox } from "../../../sandbox/contract.js";
import {
  buildBareImage,
  fitToMemory,
  STEP_SECONDS,
  throwIfDiskIsFull,
  throwIfKilled,
  throwIfLoginWasRefused,
  withoutCredentials,
} from "../../common/build.js";
import { callHarness, findLastLine } from "../../common/harness.js";
import { launcherPath } from "../layout.js";
import { formatRequirement, type Requirement } from "./project/requirements.js";
import type { RequirementSelection } from "./selection.js";
import { chooseResolutionDate, nameBaseImage } from "./toolchain.js";

/** The project's own build tool failed, where putting its folders on the path might still do. */
export class BackendError extends BuildError {}

/** An extension does not compile or load, and the project would have gone on without it. */
export class ExtensionError extends BuildError {}

interface EnvironmentStep<T> {
  /** A module of docker/python/perfmine_harness/environment. */
  module: "resolve" | "rust" | "layer" | "metadata" | "install";
  python: string;
  request: unknown;
  schema: z.ZodType<T>;
  env: Record<string, string>;
  timeoutSeconds?: number;
}

const failureSchema = z.object({ error: z.string(), fault: z.enum(["machine", "backend", "extension", "project"]) });

/** The user's switches for uv. Proxies and indexes come from the engine. */
export function uvVariables(): Record<string, string> {
  const names = ["UV_PYTHON_DOWNLOADS", "UV_HTTP_RETRIES"];
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** Throws BuildError where the project is at fault, and InfrastructureError where the machine is. */
export async function runModule<T>(sandbox: Sandbox, step: EnvironmentStep<T>): Promise<T> {
  const { timeoutSeconds = STEP_SECONDS } = step;
  const command = fitToMemory(sandbox.paths.harness, [
    step.python,
    launcherPath(sandbox.paths),
    `environment.${step.module}`,
  ]);
  const program = { sandbox, command, env: { ...step.env, PYTHONDONTWRITEBYTECODE: "1" }, repliesLast: true };
  const { reply, ...result } = await callHarness(program, step.request, z.unknown(), timeoutSeconds);
  const log = withoutCredentials(result.log);
  const success = z.object({ result: step.schema }).safeParse(reply);
  const failure = failureSchema.safeParse(reply);
  if (success.success && !failure.success) return success.data.result as T;

  const online = ["resolve", "rust", "layer"].includes(step.module);
  await throwIfDiskIsFull(log, online ? null : sandbox);
  throwIfKilled(`The ${step.module} step`, log, result.exitCode);
  const unexplained = result.timedOut
    ? `took over ${timeoutSeconds} s`
    : `stopped with status ${result.exitCode} (${findLastLine(log)})`;
  const { error, fault } = failure.data ?? {
    error: `The ${step.module} step ${unexplained}`,
    fault: online ? "machine" : "project",
  };
  const message = `${withoutCredentials(error)}.`;
  // Offline, the project's own code runs, and could write any reply.
  if (fault === "machine" && online) {
    throwIfLoginWasRefused(`${message}\n${log}`);
    throw new InfrastructureError(message);
  }
  throw new (fault === "backend" ? BackendError : fault === "extension" ? ExtensionError : BuildError)(message, log);
}

const lockSchema = z.object({
  toolchain: z.string(),
  resolved_as_of: z.string().nullable(),
  dependencies: z.array(z.string()),
  build_dependencies: z.array(z.string()),
  /** The optional requirements that were left out, or lost their pins. */
  unmet: z.array(z.string()),
});
export type PythonLock = z.infer<typeof lockSchema>;

interface LockRequest extends RequirementSelection {
  /** The best first. */
  toolchains: string[];
  /** Null for current versions. */
  date: string | null;
  build: Requirement[];
  /** Packages that the checkout provides, even where a dependency asks for them. */
  excluded: string[];
  /** A lockfile's pins, which are kept wherever they fit. */
  preferred?: Requirement[];
  /** Packages that failed to build from source. */
  wheelsOnly?: string[];
}

export async function resolve(engine: Engine, request: LockRequest): Promise<PythonLock> {
  const { toolchains, date } = request;
  const image = await buildBareImage(engine, nameBaseImage(toolchains[0] ?? "3"));
  const wanted = {
    pythons: toolchains.map((version) => ({ version, as_of: date && chooseResolutionDate(version, date) })),
    excluded: request.excluded,
    preferred: (request.preferred ?? []).map(formatRequirement),
    wheels_only: request.wheelsOnly ?? [],
    build: request.build.map(formatRequirement),
    required: request.required.map(formatRequirement),
    optional: request.optional.map((requirement) => ({
      name: requirement.name,
      text: formatRequirement(requirement),
      unpinned: formatRequirement({ ...requirement, specifier: "" }),
      wheel_only: requirement.wheelOnly,
    })),
  };
  const step = { module: "resolve", python: "python3", env: uvVariables(), schema: lockSchema } as const;
  const lock = (sandbox: Sandbox) =>
    runModule(sandbox, { ...step, request: { ...wanted, cache: sandbox.paths.cache } });
  return withSandbox(engine, image, lock, { network: true });
}
