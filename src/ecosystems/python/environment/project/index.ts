// Gathers what all of a project's files say about building and testing it.

import type { TreeReader } from "../../../common/tree-reader.js";
import { readAsvRequirements } from "./asv.js";
import { type Native, readNative } from "./native.js";
import { listPoetryPaths, loadPyproject, type Pyproject, readPyproject } from "./pyproject.js";
import { findConfiguredSettings, findNeededPlugins, readPytestOptions } from "./pytest-plugins.js";
import {
  type Declarations,
  type Group,
  normalizeName,
  parseRequirement,
  parseRequirements,
  type Requirement,
  readRequirementsFiles,
} from "./requirements.js";
import { readSetupCfg, readSetupPy, readTox } from "./setup-files.js";

export interface PythonProject {
  /** Normalized. */
  name: string | null;
  version: string | null;
  requiresPython: string;
  classifiers: string[];
  /** Null for a project with no packaging files. */
  backend: string | null;
  backendPath: string[];
  build: Requirement[];
  runtime: Requirement[];
  groups: Group[];
  plugins: Requirement[];
  /** As pytest's configuration names them. */
  djangoSettings: string | null;
  /** What its benchmarks' configuration lists. */
  benchmarks: Requirement[];
  /** The names of requirements that the index does not have. */
  unpublished: string[];
  /** Only the build backend knows all of its requirements. */
  dynamic: boolean;
  /** Null unless it has a compiled extension. */
  native: Native | null;
}

const legacyBackend = "setuptools.build_meta:__legacy__";

export async function readProject(reader: TreeReader): Promise<PythonProject> {
  const pyproject = await loadPyproject(reader);
  const script = await reader.text("setup.py");
  const parts = [
    ...(await readPyproject(pyproject, reader)),
    await readSetupCfg(reader),
    readSetupPy(script),
    await readTox(reader),
  ];
  function first(key: keyof Declarations & ("name" | "version" | "requiresPython")) {
    return parts.map((part) => part[key]).find(Boolean);
  }
  const name = parseRequirement(first("name") ?? "")?.name ?? null;
  const backend = name || script ? chooseBackend(pyproject) : null;
  const files = await readRequirementsFiles(reader);
  const declared = parts.flatMap((part) => part.runtime ?? []);
  // `chooseBackend` never chooses the backend that needed all of Poetry.
  const tools = parts.flatMap((part) => part.build ?? []).filter((tool) => tool.name !== "poetry");
  const native = backend === null ? null : await readNative(reader, backend, tools);
  const pytestOptions = await readPytestOptions(reader, pyproject);
  return {
    name,
    version: first("version") ?? null,
    requiresPython: first("requiresPython") ?? "",
    classifiers: parts.flatMap((part) => part.classifiers ?? []),
    backend,
    backendPath: pyproject["build-system"]?.["backend-path"] ?? [],
    build: backend ? [...tools, ...listImpliedTools(backend), ...(native?.tools ?? [])] : [],
    runtime: backend ? declared : files.filter((file) => file.name === "").flatMap((file) => file.requirements),
    groups: [...parts.flatMap((part) => part.groups ?? []), ...files],
    benchmarks: await readAsvRequirements(reader),
    unpublished: listPoetryPaths(pyproject),
    plugins: findNeededPlugins(pytestOptions),
    djangoSettings: findConfiguredSettings(pytestOptions),
    dynamic: backend !== null && isDynamic(pyproject, script),
    native,
  };
}

function chooseBackend(pyproject: Pyproject): string {
  const implied = pyproject.tool?.poetry ? "poetry.core.masonry.api" : legacyBackend;
  // Poetry's first backend needed all of Poetry. The one that was split from it reads the same files.
  return (pyproject["build-system"]?.["build-backend"] ?? implied).replace(/^poetry\.masonry/, "poetry.core.masonry");
}

/** What backends ask for only once they run, when there is no network any more. */
function listImpliedTools(backend: string): Requirement[] {
  if (backend.startsWith("setuptools")) return parseRequirements(["setuptools>=40.8", "wheel"]);
  if (backend.startsWith("poetry.core")) return parseRequirements(["poetry-core"]);
  return parseRequirements(/^(hatchling|pdm)/.test(backend) ? ["editables"] : []);
}

function isDynamic({ project, tool }: Pyproject, script: string): boolean {
  if (tool?.poetry) return false;
  if (!project) return script === "" || /(install_requires|extras_require|pbr|\*\*\w+)\b/.test(script);
  const inFiles = tool?.setuptools?.dynamic;
  return (
    (project.dynamic.includes("dependencies") && !inFiles?.dependencies) ||
    (project.dynamic.includes("optional-dependencies") &&
      Object.keys(inFiles?.["optional-dependencies"] ?? {}).length === 0)
  );
}

/** The project with the requirements that its backend reported (`Requires-Dist`). */
export function withMetadata(
  project: PythonProject,
  metadata: { name: string | null; requires: string[] },
): PythonProject {
  const runtime: Requirement[] = [];
  const groups = [...project.groups];
  for (const requirement of parseRequirements(metadata.requires)) {
    const extra = /(?: and )?\bextra ?== ?["']([^"']+)["'](?: and )?/.exec(requirement.marker);
    const marker = requirement.marker.replace(extra?.[0] ?? "", "");
    if (extra?.[1]) groups.push({ name: extra[1], requirements: [{ ...requirement, marker }] });
    else runtime.push(requirement);
  }
  const named = metadata.name && metadata.name !== "UNKNOWN" ? normalizeName(metadata.name) : project.name;
  return { ...project, name: named, runtime, groups };
}
