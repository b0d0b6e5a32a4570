// Derives a commit's recipes from its packaging files.

import { BuildError } from "../../../errors.js";
import type { Engine } from "../../../sandbox/contract.js";
import { offerRecipes } from "../../common/recipes.js";
import { TreeReader } from "../../common/tree-reader.js";
import type { RecipeAttempts, RecipeRejection, RecipeRequest } from "../../contract.js";
import type { Recipe } from "../../recipe.js";
import { buildLayer, readMetadata } from "./build.js";
import { isCrate, lockCrates } from "./crates.js";
import { findProject } from "./modules.js";
import { type PythonProject, readProject, withMetadata } from "./project/index.js";
import { readLockedVersions } from "./project/locks.js";
import { findMissedLibraries } from "./project/native.js";
import {
  formatRequirement,
  normalizeName,
  parseRequirement,
  parseRequirements,
  type Requirement,
} from "./project/requirements.js";
import {
  findBenchmarkImports,
  findImportsNear,
  findKnownPackage,
  findMissingModules,
  provides,
  type RequirementSelection,
  selectRequirements,
  testRunner,
} from "./selection.js";
import { findSiblings, SIBLINGS, type Sibling, withSiblingsRequirements } from "./siblings.js";
import { BackendError, ExtensionError, type PythonLock, resolve } from "./steps.js";
import { DJANGO_NOT_SET_UP, DJANGO_SETTINGS, findImportRoot, readTestVariables } from "./test-setup.js";
import { rankToolchains } from "./toolchain.js";
import { makeVersionVariables } from "./version.js";

/** One way of making a recipe. */
interface PythonRecipeOptions {
  /** `locked` takes what the lockfile lacks by date. */
  versions: "locked" | "dated" | "current";
  wide: boolean;
  /** With `path`, the project's folders go on the path and its build backend is not run. */
  install: "backend" | "path";
  /** Whence the repository's other projects come. */
  siblings: "checkout" | "index";
  /** Modules that earlier attempts lacked. */
  missing: string[];
  /** System packages whose headers or compilers they lacked. */
  libraries: string[];
  /** Dependencies that did not build from source. */
  wheelsOnly: string[];
  /** The variables that the project's own test runner sets. */
  variables: Record<string, string>;
}

/** Starts lean, with the lockfile's versions or as of the commit's date. */
export async function* recipes(engine: Engine, request: RecipeRequest): RecipeAttempts {
  const derivation = await PythonRecipeDeriver.read(engine, request);
  yield* offerRecipes<PythonRecipeOptions>(request, {
    first: derivation.firstPlan(),
    describe: describePlan,
    derive: (plan) => derivation.derive(plan),
    listUnmet: () => derivation.unmet,
    afterError: (plan, error) =>
      derivation.withoutBackend(plan, error) ?? withWheel(plan, error) ?? derivation.withOtherVersions(plan),
    afterRejection: (plan, rejection, log) => chooseNextPlan(plan, rejection, log, derivation),
  });
}

function chooseNextPlan(
  plan: PythonRecipeOptions,
  rejection: RecipeRejection | undefined,
  log: string,
  derivation: PythonRecipeDeriver,
): PythonRecipeOptions | null {
  const absent = findMissingModules(log);
  const missing = absent.filter((module) => !plan.missing.includes(module) && derivation.canProvide(module));
  if (missing.length > 0) return { ...plan, missing: [...plan.missing, ...missing] };
  const setUp = derivation.withTestVariables(plan, log);
  if (setUp) return setUp;
  if (rejection?.kind === "build") {
    const libraries = findMissedLibraries(log).filter((name) => !plan.libraries.includes(name));
    if (libraries.length > 0) return { ...plan, libraries: [...plan.libraries, ...libraries] };
    const next = derivation.withoutBackend(plan, rejection.error) ?? withWheel(plan, rejection.error);
    if (next) return next;
    return absent.length > 0 && !plan.wide ? { ...plan, wide: true } : derivation.withOtherVersions(plan);
  }
  if (!plan.wide) return { ...plan, wide: true };
  // Other versions are a last resort, and a few test files are not worth the drift.
  return rejection?.kind === "some_tests" ? null : derivation.withOtherVersions(plan);
}

/**
 * A dependency that fails to build gets a version with a wheel, or is left out if it is optional and has none. A
 * lockfile is given up first, since one that is older than the interpreter has many such packages.
 */
function withWheel(plan: PythonRecipeOptions, error: BuildError): PythonRecipeOptions | null {
  const failed = /^The dependencies do not .*?Failed to (?:download and )?build `(\w[\w.-]*)==/.exec(
    error.message,
  )?.[1];
  if (failed === undefined || plan.versions === "locked" || plan.wheelsOnly.includes(failed)) return null;
  return { ...plan, wheelsOnly: [...plan.wheelsOnly, failed] };
}

function describePlan(plan: PythonRecipeOptions): string[] {
  const wheels = plan.wheelsOnly.map((name) => `${name} only as a wheel`);
  const added = [...plan.missing, ...plan.libraries, ...wheels, ...Object.keys(plan.variables)];
  return [
    { locked: "from the lockfile", dated: "as of the commit", current: "current versions" }[plan.versions],
    ...(plan.wide ? ["all optional dependencies"] : []),
    ...(added.length > 0 ? [`with ${added.join(" and ")}`] : []),
    ...(plan.install === "path" ? ["without the build backend"] : []),
    ...(plan.siblings === "index" ? ["the repository's other packages from the index"] : []),
  ];
}

interface Facts {
  project: PythonProject;
  /** The project as the change leaves it. */
  later: PythonProject | null;
  imported: Set<string>;
  modules: string[];
  env: Record<string, string>;
  siblings: Sibling[];
  /** The lockfile's pins, before and after the change. */
  locked: { base: Requirement[]; later: Requirement[] };
  testVariables: { plain: Record<string, string>; django: Record<string, string> };
}

/** What is known of one commit, from which each plan makes a recipe. */
class PythonRecipeDeriver {
  private askedBackend = false;
  /** The versions that the change asks for, and the last recipe lacks. */
  unmet: string[] = [];

  private constructor(
    private readonly engine: Engine,
    private readonly request: RecipeRequest,
    private readonly facts: Facts,
  ) {}

  static async read(engine: Engine, request: RecipeRequest): Promise<PythonRecipeDeriver> {
    const { source, commit, after, override } = request;
    const { reader, paths, project, modules } = await findProject(request, override?.env?.PERFMINE_PROJECT);
    const { directory } = reader;
    const [whole, laterWhole] = [
      await TreeReader.open(source, commit),
      after ? await TreeReader.open(source, after) : null,
    ];
    const laterReader = laterWhole?.within(directory) ?? null;
    const { djangoSettings } = project;
    return new PythonRecipeDeriver(engine, request, {
      project,
      later: laterReader && (await readProject(laterReader)),
      imported: new Set([
        ...(await findImportsNear(reader, paths)),
        ...(laterReader ? await findImportsNear(laterReader, paths) : []),
        ...(laterReader ? await findBenchmarkImports(reader, laterReader) : []),
      ]),
      modules: override?.modules ?? modules,
      env: {
        ...(directory ? { PERFMINE_PROJECT: directory } : {}),
        // pytest would find them itself, but workloads need them too.
        ...(djangoSettings && findImportRoot(reader, djangoSettings) && { [DJANGO_SETTINGS]: djangoSettings }),
        ...(await makeVersionVariables(reader, source, commit)),
      },
      siblings: await findSiblings(whole, directory),
      locked: {
        base: await readLockedVersions(whole, directory),
        later: laterWhole ? await readLockedVersions(laterWhole, directory) : [],
      },
      testVariables: { plain: await readTestVariables(reader, false), django: await readTestVariables(reader, true) },
    });
  }

  firstPlan(): PythonRecipeOptions {
    const isLocked = this.facts.locked.base.length > 0 && !this.request.override?.dependencies;
    const added = { missing: [], libraries: [], wheelsOnly: [], variables: {} };
    return { versions: isLocked ? "locked" : "dated", wide: false, install: "backend", siblings: "checkout", ...added };
  }

  withOtherVersions(plan: PythonRecipeOptions): PythonRecipeOptions | null {
    if (plan.versions === "locked") return { ...plan, versions: "dated" };
    const lean: PythonRecipeOptions = { ...plan, wide: false, install: "backend", wheelsOnly: [] };
    if (plan.versions === "dated") return { ...lean, versions: "current" };
    // A sibling may need files that only its own build writes.
    const mayBePublished = plan.siblings === "checkout" && this.facts.siblings.length > 0;
    return mayBePublished ? { ...lean, versions: "dated", siblings: "index" } : null;
  }

  /** If the log misses Django's settings, or names a variable that the project's own runner sets. */
  withTestVariables(plan: PythonRecipeOptions, log: string): PythonRecipeOptions | null {
    const { plain, django } = this.facts.testVariables;
    const isNamed = Object.keys(plain).some((name) => log.includes(name));
    const variables = DJANGO_NOT_SET_UP.test(log) ? django : isNamed ? plain : {};
    return Object.keys(variables).every((name) => name in plan.variables) ? null : { ...plan, variables };
  }

  /**
   * The plan without the backend, if worth trying. A project with an extension is then measured on its fallback,
   * on every side. That will do only where it has one, and the change is to Python.
   */
  withoutBackend(plan: PythonRecipeOptions, error: BuildError): PythonRecipeOptions | null {
    const { override, paths } = this.request;
    if (plan.install === "path" || override?.env?.PERFMINE_INSTALL !== undefined) return null;
    const hasFallback = error instanceof ExtensionError && paths.every((path) => path.endsWith(".py"));
    const helps = this.facts.project.native ? hasFallback : error instanceof BackendError;
    return helps ? { ...plan, install: "path" } : null;
  }

  canProvide(module: string): boolean {
    const declared = this.merged().groups.flatMap((group) => group.requirements);
    return findKnownPackage(module) !== undefined || declared.some(({ name }) => provides(name, module));
  }

  /** Throws BuildError if the dependencies do not resolve. */
  async derive(plan: PythonRecipeOptions): Promise<Recipe> {
    return this.withCrates(await this.withoutCrates(plan));
  }

  private async withCrates(recipe: Recipe): Promise<Recipe> {
    const { source, commit, after } = this.request;
    const { project, later, env } = this.facts;
    const trees = [...(project.native?.rust ? [commit] : []), ...(after && later?.native?.rust ? [after] : [])];
    const entries = [...recipe.build_dependencies];
    for (const tree of trees) {
      const layer = () => buildLayer(this.engine, recipe);
      entries.push(
        ...(await lockCrates(this.engine, await TreeReader.open(source, tree), env.PERFMINE_PROJECT ?? "", layer)),
      );
    }
    return { ...recipe, build_dependencies: [...new Set(entries)] };
  }

  private async withoutCrates(plan: PythonRecipeOptions): Promise<Recipe> {
    const listed = this.request.override?.dependencies;
    // It sets Django up, and makes the tests' database.
    const runners = DJANGO_SETTINGS in plan.variables ? parseRequirements(["pytest-django"]) : [];
    if (listed) {
      const required = [...parseListed(listed), ...testRunner];
      const optional = this.facts.project.plugins.map((plugin) => ({ ...plugin, wheelOnly: false }));
      return this.assemble(plan, await this.lock(plan, { required: [...required, ...runners], optional }));
    }
    if (this.facts.project.dynamic && !this.askedBackend && plan.install === "backend") await this.askBackend(plan);
    const needs = { imported: this.facts.imported, missing: new Set(plan.missing), wide: plan.wide };
    const project = withSiblingsRequirements(this.merged(), this.listSiblings(plan));
    const { required, optional } = selectRequirements(project, needs);
    const lock = await this.lock(plan, { required: [...required, ...runners], optional });
    this.unmet = this.listUnmet(plan, lock);
    return this.assemble(plan, lock);
  }

  private listSiblings(plan: PythonRecipeOptions): Sibling[] {
    return plan.siblings === "checkout" ? this.facts.siblings : [];
  }

  private listChanged(): Requirement[] {
    const { project, later } = this.facts;
    return (later?.runtime ?? []).filter((next) => !project.runtime.some((old) => isSame(old, next)));
  }

  /** Pins that the change moves, in its requirements or in its lockfile. */
  private listUnmet(plan: PythonRecipeOptions, { unmet, dependencies }: PythonLock): string[] {
    const { base, later } = this.facts.locked;
    const installed = plan.versions === "locked" ? parseRequirements(dependencies) : [];
    const replaced = installed.filter(
      (pin) => base.some((old) => isSame(old, pin)) && !later.some((next) => isSame(next, pin)),
    );
    const moved = later.filter((next) => replaced.some(({ name }) => name === next.name));
    const declared = this.listChanged().filter(({ name }) =>
      this.facts.project.runtime.some((old) => old.name === name),
    );
    const refused = declared.map(formatRequirement).filter((text) => unmet.includes(text));
    return [...new Set([...refused, ...moved.map(formatRequirement)])];
  }

  /** Base and expert share a recipe, so it has what the change adds too. */
  private merged(): PythonProject {
    const { project, later } = this.facts;
    if (!later) return project;
    // The change may raise a bound, or move a pin. Its version of a requirement comes first, and is optional.
    const changed = this.listChanged();
    return {
      ...project,
      build: [...project.build, ...later.build.filter((next) => !project.build.some(({ name }) => name === next.name))],
      groups: [{ name: "test", requirements: changed }, ...project.groups, ...later.groups.map(asOptional)],
    };
  }

  private async askBackend(plan: PythonRecipeOptions): Promise<void> {
    const { source, commit, after, paths } = this.request;
    const recipe = this.assemble(plan, await this.lock(plan, { required: [], optional: [] }));
    try {
      this.facts.project = withMetadata(this.facts.project, await readMetadata(this.engine, recipe, source, commit));
      this.askedBackend = true;
      if (after && this.facts.later && paths.some((path) => /(^|\/)setup\.py$|\.(txt|in|toml|cfg)$/.test(path))) {
        this.facts.later = withMetadata(this.facts.later, await readMetadata(this.engine, recipe, source, after));
      }
    } catch (error) {
      // The literals in its files are all there is to go on. If the fault remains, the build reports it.
      if (!(error instanceof BuildError)) throw error;
    }
  }

  private lock(plan: PythonRecipeOptions, selection: RequirementSelection): Promise<PythonLock> {
    const { override, date } = this.request;
    const project = this.merged();
    if (override?.toolchain !== undefined && !/^3\.([89]|\d\d)$/.test(override.toolchain)) {
      throw new BuildError(
        `The toolchain must be like "3.12", and at least 3.8: ${JSON.stringify(override.toolchain)}.`,
        "",
      );
    }
    const derivedTools = plan.install === "path" ? [] : project.build;
    const listedTools = override?.build_dependencies?.filter((entry) => !isCrate(entry));
    const { base, later } = this.facts.locked;
    const pins = [...base, ...later.filter((next) => !base.some(({ name }) => name === next.name))];
    const siblings = this.listSiblings(plan);
    return resolve(this.engine, {
      ...selection,
      toolchains: override?.toolchain ? [override.toolchain] : rankToolchains(project, date),
      date: plan.versions === "current" ? null : date,
      preferred: plan.versions === "locked" ? pins : [],
      wheelsOnly: plan.wheelsOnly,
      build: listedTools ? parseListed(listedTools) : derivedTools,
      excluded: [
        ...(project.name ? [project.name] : this.facts.modules.map(normalizeName).filter(parseRequirement)),
        ...project.unpublished,
        ...siblings.flatMap((sibling) => [sibling.name, ...sibling.project.unpublished]),
      ],
    });
  }

  private assemble(plan: PythonRecipeOptions, { unmet: _, ...lock }: PythonLock): Recipe {
    const { override } = this.request;
    const { project, later, modules, env } = this.facts;
    const fromPath = { PERFMINE_INSTALL: "path", ...(project.version ? { PERFMINE_VERSION: project.version } : {}) };
    const needed = [project, later].flatMap((side) => side?.native?.systemPackages ?? []);
    const folders = this.listSiblings(plan).map(({ directory }) => directory || ".");
    const siblings = folders.length > 0 && { [SIBLINGS]: folders.join(":") };
    return {
      ecosystem: "python",
      ...lock,
      system_packages: override?.system_packages ?? [...new Set([...needed, ...plan.libraries])].sort(),
      build: override?.build ?? [],
      test_args: override?.test_args ?? [],
      env: { ...(plan.install === "path" ? fromPath : {}), ...plan.variables, ...siblings, ...env, ...override?.env },
      modules,
    };
  }
}

function isSame(a: Requirement, b: Requirement): boolean {
  return a.name === b.name && a.specifier === b.specifier && a.marker === b.marker;
}

/** The change's own tests are not run, so its test dependencies count only where something imports them. */
function asOptional<T extends { name: string }>(group: T): T {
  return { ...group, name: `later ${group.name}` };
}

function parseListed(texts: string[]): Requirement[] {
  return texts.map((text) => {
    const requirement = text.includes("@") ? null : parseRequirement(text);
    if (requirement) return requirement;
    throw new BuildError("The recipe lists something other than a package of the index, such as `numpy>=1.26`.", "");
  });
}
