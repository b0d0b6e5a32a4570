// The Dockerfile of a task, with its build context.

import { readFileSync } from "node:fs";
import { quote, join as shellJoin } from "shlex";
import { assetPath } from "../../assets.js";
import {
  hashChangedFiles,
  type ImagePlaces,
  type ImagePlan,
  type SolutionFingerprint,
} from "../../ecosystems/image.js";
import { FIT_BUILD, fitToMemory, getEcosystem } from "../../ecosystems/registry.js";
import { makeSolverRecipe } from "../../ecosystems/solver.js";
import { BuildError } from "../../errors.js";
import type { Task } from "../../formats/task.js";
import type { Source } from "../../git/source.js";
import { movesSubmodule } from "../../git/submodules.js";
import { quoted } from "../../io/problems.js";
import { PATHS } from "../../sandbox/docker/container.js";
import { findExpertLines } from "../../tasks/answer-copies.js";
import { type BuildContext, CannotHold, type Files, type ImageOptions, REBUILD } from "../contract.js";
import { under } from "../files.js";
import { requireSubmodules } from "../trees.js";
import { type BaseChoice, pinBaseImage } from "./base-image.js";
import { treeArchive } from "./tree-archive.js";

const BUILDER = "/opt/perfmine/builder";
const AS_MINED: BaseChoice = { chosen: null, isPublished: async () => null };
const TREE_ARCHIVE = "tree.tar.gz";
const OWNER = "65534:65534";
const LOGIN_RELAY = "without_logins.py";
/** Docker hands these to every step, declared or not, and they may hold a login. No step needs them once the layer is made. */
const WITHOUT_PROXIES = [
  "/usr/bin/env",
  ...["HTTP", "HTTPS", "FTP", "ALL"].flatMap((kind) => [`-u${kind}_PROXY`, `-u${kind.toLowerCase()}_proxy`]),
];
const SYSTEM_PYTHON = ["python3", "-I", "-S"];
const SHELL = ["/bin/sh", "-c"];

/** The files from which `docker build` makes an image of the task's base, built as perfmine's own sandboxes are. */
export async function buildContext(
  task: Task,
  source: Source,
  options: ImageOptions = {},
  choice = AS_MINED,
): Promise<BuildContext> {
  await requireSubmodules(task, source);
  if (movesSubmodule(task.patch))
    throw new CannotHold("Its patch moves a submodule, which in an image is plain files.");
  const places = { paths: PATHS, builder: BUILDER, tree: options.tree ?? `${PATHS.build}/repo` };
  const plan = await planTaskImage(task, source, places, options);
  const base = await pinBaseImage(task, plan.baseImage, choice);
  const unset = Object.entries(plan.env).filter(([name, value]) => !fitsDockerfile(name, value));
  const lines = await findExpertLines(task, source);
  const search = lines && describeSearch(task, lines, places);
  return {
    files: {
      Dockerfile: dockerfile(base.reference, plan, places, { ...options, searches: lines !== null }),
      [TREE_ARCHIVE]: { stream: () => treeArchive(source, task.base_commit) },
      ...under("build/system", {
        ...plan.system.files,
        [FIT_BUILD]: readFileSync(assetPath(`docker/${FIT_BUILD}`), "utf8"),
      }),
      ...under("build/layer", {
        ...plan.layer.files,
        [LOGIN_RELAY]: readFileSync(assetPath(`docker/image/${LOGIN_RELAY}`), "utf8"),
      }),
      ...under("build/tree", treeFiles(plan, options)),
      ...(search && under("build/search", { "search.py": search.code, "request.json": `${search.request}\n` })),
    },
    paths: { layer: PATHS.layer, build: PATHS.build, tree: places.tree },
    indexVariables: plan.indexVariables,
    searchInstalled: search && shellJoin([...SYSTEM_PYTHON, "-c", search.code, "--installed", search.request]),
    caveats: [
      ...base.caveats,
      ...unset.map(([name]) => `A Dockerfile cannot set the variable ${quoted(name)}, so the image's shell lacks it.`),
    ],
  };
}

async function planTaskImage(
  task: Task,
  source: Source,
  places: ImagePlaces,
  options: ImageOptions,
): Promise<ImagePlan> {
  const packages = new Set([...task.recipe.system_packages, "git", ...(options.systemPackages ?? [])]);
  const ecosystem = getEcosystem(task.recipe.ecosystem);
  const example = task.workloads.find((workload) => workload.example);
  const recipe = { ...makeSolverRecipe(ecosystem, task.recipe, example), system_packages: [...packages] };
  try {
    return await ecosystem.planImage(recipe, source, task.base_commit, places);
  } catch (error) {
    throw error instanceof BuildError ? new CannotHold(error.message) : error;
  }
}

function treeFiles(plan: ImagePlan, { git }: ImageOptions): Files {
  const command = shellJoin(fitToMemory(BUILDER, plan.build.command));
  return {
    ...plan.build.files,
    "rebuild.sh": `#!/bin/sh\n# Builds the tree again, as it is now. It needs no network.\nexec ${command}\n`,
    "profile.sh": `# A login shell has just reset the PATH.\nexport PATH=${quote(plan.bin.join(":"))}:"$PATH"\n`,
    ...(git && { "first-build.sh": readFileSync(assetPath("docker/image/first-build.sh"), "utf8") }),
  };
}

function describeSearch({ recipe }: Task, lines: SolutionFingerprint["lines"], { paths, tree }: ImagePlaces) {
  const places = { build: paths.build, layer: paths.layer, tools: null, tree, elsewhere: ["/"] };
  const request = { ...places, files: hashChangedFiles(lines), commands: recipe.build };
  return { code: readFileSync(assetPath("docker/common/image_search.py"), "utf8"), request: JSON.stringify(request) };
}

/** Only the built image shows whether its system has a later copy of the project, as pip has of those that it vendors. */
const SEARCH_STAGES = [
  [
    "# This fails if the image holds the expert's change and cannot do without that copy.",
    "FROM built AS search",
    "COPY build/search/ /search/",
    run([...WITHOUT_PROXIES, ...SYSTEM_PYTHON, "/search/search.py", "/search/request.json", "/search/spare"]),
  ],
  ["FROM built", "COPY --from=search /search/spare /spare", "RUN xargs -0 rm -rf -- /spare </spare"],
];

/**
 * It keeps to what the classic builder knows. Arguments that may hold secrets are declared only in a stage that is
 * thrown away, because an image's history shows those of its own stages.
 */
function dockerfile(
  base: string,
  plan: ImagePlan,
  places: ImagePlaces,
  options: ImageOptions & { searches: boolean },
): string {
  const { paths, builder, tree } = places;
  const stages = [
    [`ARG BASE_IMAGE=${base}`],
    [
      "FROM $BASE_IMAGE AS system",
      "USER root",
      "ENV LANG=C.UTF-8",
      `COPY build/system/ ${builder}/`,
      run(plan.system.command),
    ],
    [
      "# Only the installed packages leave this stage, and neither its arguments nor any ca.pem.",
      "FROM system AS dependencies",
      ...[...plan.indexVariables, "CA_CERTIFICATES"].map((name) => `ARG ${name}`),
      `COPY build/layer/ ca.pe[m] ${builder}/`,
      run([
        ...SYSTEM_PYTHON,
        `${builder}/${LOGIN_RELAY}`,
        paths.layer,
        plan.indexVariables.join(" "),
        ...fitToMemory(builder, plan.layer.command),
      ]),
    ],
    ["FROM system AS tree", `ADD ${TREE_ARCHIVE} /tree/`],
    [
      "FROM system AS built",
      ...(options.sharedSteps ?? []),
      `SHELL ${listWords([...WITHOUT_PROXIES, ...SHELL])}`,
      `COPY --from=dependencies ${paths.layer} ${paths.layer}`,
      `RUN mkdir -p ${paths.build} ${tree} && chown ${OWNER} ${paths.build} ${tree}`,
      ...treeSteps(plan, places, options),
      "ENTRYPOINT []",
      'CMD ["/bin/sh"]',
    ],
    ...(options.searches ? SEARCH_STAGES : []),
    options.steps ?? [],
    [`SHELL ${listWords(SHELL)}`],
  ];
  return `${stages
    .filter((lines) => lines.length > 0)
    .map((lines) => lines.join("\n"))
    .join("\n\n")}\n`;
}

function treeSteps(plan: ImagePlan, { builder, tree }: ImagePlaces, { git }: ImageOptions): string[] {
  const variables = Object.entries(plan.env).filter(([name, value]) => fitsDockerfile(name, value));
  return [
    `COPY --from=tree --chown=${OWNER} /tree ${tree}`,
    `COPY build/tree/ ${builder}/`,
    // Copying an export may lose its files' modes.
    [
      `RUN install -m 755 ${builder}/rebuild.sh ${REBUILD}`,
      `install -D -m 644 ${builder}/profile.sh /etc/profile.d/perfmine.sh`,
      `chmod -R a+rX ${builder}`,
      ...(git ? [`git config --system --add safe.directory ${tree}`] : []),
    ].join(" \\\n && "),
    `WORKDIR ${tree}`,
    `USER ${OWNER}`,
    run([
      ...WITHOUT_PROXIES,
      ...(git ? ["sh", `${builder}/first-build.sh`, REBUILD, ...plan.ignorePatterns] : [REBUILD]),
    ]),
    "USER root",
    ...variables.map(([name, value]) => `ENV ${name}=${dockerfileValue(value)}`),
    `ENV PATH=${plan.bin.join(":")}:$PATH`,
  ];
}

export function run(command: string[]): string {
  return `RUN ${listWords(command)}`;
}

function listWords(words: string[]): string {
  return `[${words.map((word) => JSON.stringify(word)).join(", ")}]`;
}

/** Whether a Dockerfile's ENV can set it. There is no escape for a line break. */
export function fitsDockerfile(name: string, value: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && !/[^\P{Cc}\t]|[\u2028\u2029]/u.test(value);
}

/** The value of an ENV or ARG, in which nothing is expanded. */
function dockerfileValue(text: string): string {
  return `"${text.replace(/["\\$]/g, "\\$&")}"`;
}
