// An agent's sandbox: the commands that it gets, made from those of scoring, and the search for an answer left in it.

import { z } from "zod";
import { InfrastructureError } from "../../errors.js";
import { hashChangedFiles, imageLeakSchema, type SolutionFingerprint } from "../image.js";
import { limitThreads, type SamplerCommands } from "../sampling.js";
import type { Profiler, SolverKit, SolverRequest, SolverTools } from "../solver.js";
import type { Suite } from "../suite.js";
import type { Built, SandboxCommand } from "../trees.js";
import { callHarness, moduleCommand, requireReply } from "./harness.js";
import { treePath, treeVariables } from "./layout.js";

const LISTING_SECONDS = 300;

interface ToolParts {
  suite: Suite;
  sampler: SamplerCommands;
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
  /** To be run once, while the tree is the built base. */
  listing?: SandboxCommand;
}

export async function makeSolverKit(built: Built, request: SolverRequest, parts: KitParts): Promise<SolverKit> {
  const { sandbox } = built;
  const { rebuild, programs, path, artefacts } = parts;
  const tree = treePath(sandbox.paths);
  const { tools, files, listing } = await planSolverTools(built, request, parts);
  await sandbox.writeFiles(request.directory, { ...files, "rebuild.json": JSON.stringify(rebuild.request) });
  if (listing) {
    const listed = await sandbox.exec(listing.command, {
      env: listing.env,
      cwd: tree,
      timeoutSeconds: LISTING_SECONDS,
    });
    if (listed.exitCode !== 0) throw new InfrastructureError(`Could not list the tests: ${listed.stderr.slice(-500)}`);
  }
  return {
    ...{ ...tools, programs, path, artefacts, tree },
    rebuild: { command: [...rebuild.command, `${request.directory}/rebuild.json`], env: rebuild.env },
    reader: { command: moduleCommand(sandbox, "common.solver_tree").command, env: treeVariables(tree) },
  };
}

/** It uses only the sandbox's paths, so that an export can plan them for an image that is not built yet. */
export async function planSolverTools(
  built: Built,
  request: SolverRequest,
  { suite, sampler, profiler }: ToolParts,
): Promise<ToolPlan> {
  const { sandbox } = built;
  const { directory, example, sampleSeconds: seconds, memoryCounts: memory, cores } = request;
  const files: Record<string, string> = {};
  function withRequest({ command, env }: SandboxCommand, name: string, data: object): SandboxCommand {
    files[name] = JSON.stringify(data);
    return { command: [...command, `${directory}/${name}`], env };
  }
  const env = { ...sampler.env, ...limitThreads(cores) };
  const timing = { sampler: { ...sampler, env }, example, seconds, memory, cores };
  const listing = await suite.planListing?.(built, request);
  const listed = listing ? [] : await suite.list(built, request, {});
  const tests = { ...(await describeTests(suite, built, request, listed)), ...listing?.request };
  const profiled = example && { script: example.script, case: example.cases.at(-1), seed: 1 };
  const tools = {
    test: withRequest(moduleCommand(sandbox, "common.solver_tests"), "tests.json", tests),
    time: withRequest(moduleCommand(sandbox, "common.solver_timing"), "timing.json", timing),
    ...(profiler && profiled && { profile: withRequest(profiler(built), "profile.json", profiled) }),
  };
  return { tools, files, listing: listing && withRequest(listing, "tests.json", tests) };
}

/** The whole suite as scoring runs it, less the commit's own tests. */
async function describeTests(suite: Suite, built: Built, request: SolverRequest, listed: string[]) {
  const { failingTests: left_out, testSeconds: seconds } = request;
  const files = listed.filter((name) => !left_out.includes(name)).sort();
  const { command, env, ...runner } = await suite.runner(built, request);
  const setting = { ...runner.setting, left_out: left_out.toSorted(), originals: {}, edits: {}, optional_names: [] };
  return { command, env, setting, files, seconds, tree: treePath(built.sandbox.paths) };
}

/** The line of a .gitignore for this path from the tree's root, and no other. */
export function makeIgnorePattern(path: string): string {
  return `/${path.replace(/[[\]*?\\ ]/g, "\\$&")}`;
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
