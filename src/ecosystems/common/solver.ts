// An agent's sandbox: the commands that it gets, made from those of scoring, and the search for an answer left in it.

import { z } from "zod";
import { InfrastructureError } from "../../errors.js";
import type { Sandbox } from "../../sandbox/contract.js";
import { hashChangedFiles, imageLeakSchema, type SolutionFingerprint } from "../image.js";
import { limitThreads, type SamplerCommands } from "../sampling.js";
import type { Profiler, SolverKit, SolverRequest, SolverTools } from "../solver.js";
import type { Suite } from "../suite.js";
import type { Built, SandboxCommand } from "../trees.js";
import { fitToMemory } from "./build.js";
import { callHarness, moduleCommand, requireReply } from "./harness.js";
import { treePath, treeVariables } from "./layout.js";

const PREPARATION_SECONDS = 300;

interface ToolParts {
  suite: Suite;
  sampler(built: Built): SamplerCommands;
  profiler?: Profiler;
}

interface KitParts extends ToolParts, Pick<SolverKit, "programs" | "path" | "artefacts"> {
  /** The path of a file with `request` is appended to its command. */
  rebuild: SandboxCommand & { request: object };
}

interface ToolPlan {
  tools: SolverTools;
  /** For the request's `directory`. */
  files: Record<string, string>;
  /** By name. Each is to be run once, while the tree is the built base. */
  preparations: Record<string, SandboxCommand>;
}

export async function makeSolverKit(built: Built, request: SolverRequest, parts: KitParts): Promise<SolverKit> {
  const { sandbox } = built;
  const { rebuild, programs, path, artefacts } = parts;
  const tree = treePath(sandbox.paths);
  const { tools, files, preparations } = await planSolverTools(built, request, parts, sandbox.paths.scratch);
  await sandbox.writeFiles(request.directory, { ...files, "rebuild.json": JSON.stringify(rebuild.request) });
  for (const [name, { command, env }] of Object.entries(preparations)) {
    const { exitCode, stderr } = await sandbox.exec(command, { env, cwd: tree, timeoutSeconds: PREPARATION_SECONDS });
    if (exitCode !== 0) throw new InfrastructureError(`The step ${name} failed: ${stderr.slice(-500)}`);
  }
  return {
    ...{ ...tools, programs, path, artefacts, tree },
    rebuild: {
      command: fitToMemory(sandbox.paths.harness, [...rebuild.command, `${request.directory}/rebuild.json`]),
      env: rebuild.env,
    },
    reader: { command: moduleCommand(sandbox, "common.solver_tree").command, env: treeVariables(tree) },
  };
}

/**
 * It uses only the sandbox's paths, so that an export can plan them for an image that is not built yet. The timer's copy of
 * the base goes into the folder `spare`.
 */
export async function planSolverTools(
  built: Built,
  request: SolverRequest,
  { suite, sampler, profiler }: ToolParts,
  spare: string,
): Promise<ToolPlan> {
  const { sandbox } = built;
  const { directory, example, sampleSeconds: seconds, memoryCounts: memory, cores } = request;
  const files: Record<string, string> = {};
  function withRequest({ command, env }: SandboxCommand, name: string, data: object): SandboxCommand {
    files[name] = JSON.stringify(data);
    return { command: [...command, `${directory}/${name}`], env };
  }
  function planSampler(build: string): SamplerCommands {
    const commands = sampler({ ...built, sandbox: { paths: { ...sandbox.paths, build } } as Sandbox });
    return { ...commands, env: { ...commands.env, ...limitThreads(cores) } };
  }
  const { build } = sandbox.paths;
  // As long as the build's own path, so that it can take its place inside binaries.
  const copy = `${spare}/${"base".padEnd(Buffer.byteLength(build) - Buffer.byteLength(spare) - 1, "_")}`;
  const timing = { samplers: { own: planSampler(build), base: planSampler(copy) }, example, seconds, memory, cores };
  const listing = await suite.planListing?.(built, request);
  const listed = listing ? [] : await suite.list(built, request, {});
  const tests = { ...(await describeTests(suite, built, request, listed)), ...listing?.request };
  const profiled = example && { script: example.script, case: example.cases.at(-1), seed: 1 };
  const tools = {
    test: withRequest(moduleCommand(sandbox, "common.solver_tests"), "tests.json", tests),
    time: withRequest(moduleCommand(sandbox, "common.solver_timing"), "timing.json", timing),
    ...(profiler && profiled && { profile: withRequest(profiler(built), "profile.json", profiled) }),
  };
  const preparations = {
    ...(example && { "copy-base": moduleCommand(sandbox, "common.solver_base", build, copy) }),
    ...(listing && { "list-tests": withRequest(listing, "tests.json", tests) }),
  };
  return { tools, files, preparations };
}

/** The whole suite as scoring runs it, less the commit's own tests. */
async function describeTests(suite: Suite, built: Built, request: SolverRequest, listed: string[]) {
  const { failingTests: left_out, testSeconds: seconds } = request;
  const files = listed.filter((name) => !left_out.includes(name)).sort();
  const { command, env, ...runner } = await suite.runner(built, request);
  const setting = { ...runner.setting, left_out: left_out.toSorted(), originals: {}, edits: {}, optional_names: [] };
  return { command, env, setting, files, seconds, tree: treePath(built.sandbox.paths) };
}

const SEARCH_SECONDS = 300;

export async function searchImage({ sandbox, recipe }: Built, answer: SolutionFingerprint, elsewhere: string[] = []) {
  const { build, layer, tools = null } = sandbox.paths;
  const files = hashChangedFiles(answer.lines);
  const places = { build, layer, tools, tree: treePath(sandbox.paths), elsewhere };
  const request = { ...places, commits: [answer.commit, ...(answer.parts ?? [])], files, commands: recipe.build };
  const search = moduleCommand(sandbox, "common.image_search");
  const result = await callHarness(search, request, z.array(imageLeakSchema), SEARCH_SECONDS);
  return requireReply(result, `search the image of ${answer.commit}'s base`);
}
