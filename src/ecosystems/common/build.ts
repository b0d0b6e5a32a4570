// What every ecosystem's build is made of: steps, whose fault their failure is, system packages, and images.

import { randomUUID } from "node:crypto";
import { z } from "zod";
import { BuildError, BuildKilled, InfrastructureError, LoginError } from "../../errors.js";
import type { Engine, Image, Sandbox } from "../../sandbox/contract.js";
import { hashJson } from "../../store/hash.js";
import type { ImageStep } from "../image.js";
import type { Recipe } from "../recipe.js";
import type { SourceTree } from "../suite.js";
import { callHarness, type HarnessResult, readHarnessFile, SYSTEM_PYTHON } from "./harness.js";
import { treePath } from "./layout.js";

export interface BuildStep {
  /** The subject of an error's sentence, such as "The build". */
  what: string;
  command: string[];
  /** It downloads, so a time-out or a network's error is no verdict on the project. */
  online?: boolean;
}

export const STEP_SECONDS = 900;
const FULL_DISK = /No space left on device|Dis[ck] quota exceeded/i;
const TRIAL_BYTES = 16 * 2 ** 20;
/** EX_TEMPFAIL, by which a step of ours blames the network. */
const TRY_AGAIN = 75;
const networkFailure = new RegExp(
  [
    String.raw`\bE(?:NOTFOUND|AI_AGAIN|CONNREFUSED|CONNRESET|TIMEDOUT|NETUNREACH|HOSTUNREACH)\b`,
    "could(?: not|n't) (?:resolve (?:host|proxy)|connect to)|temporary failure (?:in name|resolving)",
    "failed to fetch http|dial tcp|connection (?:refused|reset|timed out)|TLS handshake timeout|spurious network error",
    "self.signed certificate|unable to get local issuer|certificate signed by unknown",
    "bad gateway|service unavailable|gateway time-?out|too many requests",
  ].join("|"),
  "i",
);
/** As uv, urllib, npm, go and cargo put it. */
const refusedLogin =
  /valid authentication credentials|\b401:? Unauthorized|\bcode E40[13]\b|(?:reading http\S+ |client error \()403 Forbidden|got 40[13]\b/;

/** As docker/common/fit_build.py, gcc, clang, cargo, go, make, a shell and Node put it. */
const killedProcess = new RegExp(
  [
    "killed for lack of memory|Killed signal terminated program|Killed \\(program|execute command: Killed",
    String.raw`terminated with signal 9\b|signal: 9, SIGKILL|signal: killed|\] (?:Killed|Error 137)$|^Killed(?:: 9)?$`,
    "virtual memory exhausted|out of memory allocating|JavaScript heap out of memory",
  ].join("|"),
  "m",
);
const KILLED_STATUS = 137;
export const FIT_BUILD = "common/fit_build.py";

/** The command, on no more cores than the memory allows. `harness` is a folder that has FIT_BUILD. */
export function fitToMemory(harness: string, command: string[]): string[] {
  return [...SYSTEM_PYTHON, `${harness}/${FIT_BUILD}`, ...command];
}

/** Returns any reply. Throws BuildError where the project is at fault, and InfrastructureError where the machine is. */
export async function runStep(sandbox: Sandbox, step: BuildStep, request: unknown = null): Promise<unknown> {
  const program = { sandbox, command: fitToMemory(sandbox.paths.harness, step.command), env: {}, repliesLast: true };
  const result = await callHarness(program, request, z.unknown(), STEP_SECONDS);
  await throwIfFailed(sandbox, step, result);
  return result.reply;
}

async function throwIfFailed(sandbox: Sandbox, step: BuildStep, result: Omit<HarnessResult<never>, "reply">) {
  if (result.exitCode === 0) return;
  const { what, online } = step;
  const log = withoutCredentials(result.log);
  await throwIfDiskIsFull(log, online ? null : sandbox);
  throwIfKilled(what, log, result.exitCode);
  if (online) throwIfLoginWasRefused(log);
  const message = result.timedOut ? `${what} took over ${STEP_SECONDS} s.` : `${what} failed (${findErrorLine(log)}).`;
  const isNetwork = online && (result.timedOut || result.exitCode === TRY_AGAIN || networkFailure.test(log));
  throw isNetwork ? new InfrastructureError(message) : new BuildError(message, log);
}

/**
 * A patch's build can print anything, so what an offline step says is tried in its `sandbox`, by writing to `directory`.
 * An installer runs no patch, and has removed its downloads by then, so it is believed.
 */
export async function throwIfDiskIsFull(log: string, sandbox: Sandbox | null, directory?: string): Promise<void> {
  if (!FULL_DISK.test(log)) return;
  if (sandbox) {
    const file = `${directory ?? sandbox.paths.build}/${randomUUID()}`;
    const script = `head -c ${TRIAL_BYTES} /dev/urandom >"$0"; rm -f "$0"`;
    const { stderr } = await sandbox.exec(["/bin/sh", "-c", script, file], { cwd: "/", timeoutSeconds: STEP_SECONDS });
    if (!FULL_DISK.test(stderr)) return;
  }
  throw new InfrastructureError("The disk is full. Free some space, or run `perfmine clean`.");
}

/** For a step that failed. A patch gains nothing by printing these words, since a fault that only it meets is its own. */
export function throwIfKilled(what: string, log: string, exitCode: number | null): void {
  if (exitCode !== KILLED_STATUS && !killedProcess.test(log)) return;
  throw new BuildKilled(`${what} was killed, most likely for lack of memory. In Docker, raise sandbox.memory_mb.`);
}

export function throwIfLoginWasRefused(log: string): void {
  const line = log.split("\n").find((each) => refusedLogin.test(each));
  if (line === undefined) return;
  throw new LoginError(
    `A package index refused the login (${line.trim().slice(0, 300)}). Check the credentials in its variable, such as ` +
      "PIP_INDEX_URL or NPM_CONFIG_REGISTRY, and name any further variable in sandbox.download_variables.",
  );
}

/** A build's last line mostly says only that it stopped. */
function findErrorLine(log: string): string {
  const lines = log.split("\n").flatMap((line) => line.trim() || []);
  const first = lines.find((line) => /(?:^|: )(?:fatal )?error\b[^:]{0,12}: |^E: |undefined reference/i.test(line));
  return (first ?? lines.at(-1) ?? "no output").slice(0, 300);
}

export function withoutCredentials(text: string): string {
  return text.replace(/:\/\/[^\s/]+@/g, "://");
}

export function asBuildError(error: unknown): BuildError {
  if (error instanceof BuildError) return error;
  throw error;
}

/** For the steps of a layer. The local sandbox leaves the user's system alone. */
export async function installSystemPackages(engine: Engine, sandbox: Sandbox, names: string[]): Promise<void> {
  checkPackageNames(names);
  if (!engine.capabilities.ownsSystem || names.length === 0) return;
  const command = ["sh", `${sandbox.paths.harness}/common/system-packages.sh`, ...names];
  const { stdout, stderr, ...ending } = await sandbox.exec(command, { timeoutSeconds: STEP_SECONDS });
  const step = { what: "Installing the system packages", command, online: true };
  await throwIfFailed(sandbox, step, { ...ending, log: stdout + stderr });
}

/** The same for an exported image. */
export function planSystemStep(names: string[]): ImageStep {
  checkPackageNames(names);
  return {
    command: ["sh", "-c", readHarnessFile("common/system-packages.sh"), "system-packages", ...names],
    files: {},
  };
}

/** A recipe may come from someone else's task set, and these end up in apt's arguments. */
export function checkPackageNames(names: string[]): void {
  for (const name of names) if (!/^[a-z0-9][\w.+:=~-]*$/.test(name)) refuseEntry(name);
}

export function refuseEntry(entry: string): never {
  throw new BuildError(`The recipe has an invalid entry: ${JSON.stringify(entry)}.`, "");
}

/** A layer with nothing but a base image. */
export function buildBareImage(engine: Engine, baseImage: string): Promise<Image> {
  return engine.image({ level: "layer", key: hashJson(["bare", baseImage]), baseImage }, async () => {});
}

/** An image of a layer with a tree, which `compile` builds in place. */
export function buildImage(
  engine: Engine,
  { layer, recipe, source, tree }: SourceTree & { layer: Image; recipe: Recipe },
  compile: (sandbox: Sandbox) => Promise<unknown>,
): Promise<Image> {
  return engine.image({ level: "build", key: hashJson([layer.key, recipe, tree]), layer }, async (sandbox) => {
    await sandbox.extract(treePath(sandbox.paths), source.archive(tree));
    await compile(sandbox);
  });
}

/** A step of an exported image, whose last argument is the path of its request under `builder`. */
export function planStep(builder: string, name: string, command: string[], request: unknown): ImageStep {
  const files = { [`${name}.json`]: `${JSON.stringify(request, null, 2)}\n` };
  return { command: [...command, `${builder}/${name}.json`], files };
}
