// How Cargo's packages are locked and built, and what a model is told about that.

import { posix } from "node:path";
import { stringify } from "smol-toml";
import { BuildError } from "../../../errors.js";
import type { StepRequest, TextFiles, Toolchain } from "../../common/compiled/toolchain.js";
import { findDescribingFiles } from "../../common/repair.js";
import type { Recipe } from "../../recipe.js";
import { findRole } from "../roles.js";
import { drafts } from "./drafts.js";
import { formatTarget, holdsTests, parseTarget, type Target } from "./targets.js";
import { testCode } from "./test-code.js";
import { LAUNCHER } from "./units.js";
import { asList, asTable, findRoot, lockFile, type Manifests, manifestPath, parseManifest } from "./workspace.js";

const VERSION = "1.95";
const STUB = "perfmine_stub.rs";
const EMPTY_PROGRAM = "fn main() {}\n";

const guide = `This is a Rust project. With the network, apt-get installs \`system_packages\`, and Cargo downloads and \
compiles the dependencies: those of Cargo.lock, or else those of the commit's date. Then, offline and in a copy of the \
checkout, the commands in \`build\` run, and Cargo builds the targets in release mode. criterion is replaced by a \
stand-in, and .cargo/ and rust-toolchain.toml are ignored. Each test runs in a process of its own.

The fields:
- toolchain: a stable version of Rust, such as "${VERSION}".
- system_packages: Debian packages, such as cmake or the headers that a -sys crate needs. gcc is there already.
- dependencies: versions to lock in place of the derived ones, as "name@1.2.3". Leave out all others.
- build: sh commands that generate files, each run from the repository's root. They do not replace the usual build.
- test_args: only --features=LIST, --all-features and --no-default-features, which go to every build.
- env: variables for the build and all later runs, such as RUSTFLAGS for a --cfg.
- modules: the targets, as KIND:PACKAGE_FOLDER:FILE, such as "test:.:tests/api.rs". KIND is lib, bin, test, bench, \
unit for the tests inside a library, or runner for a test that sets harness = false. Best leave it null.
- build_dependencies is not used.`;

export const toolchain: Toolchain = {
  name: "rust",
  version: VERSION,
  baseImage: (version) => `rust:${version}-bookworm`,
  indexVariables: [],
  drafts,
  testCode,
  skeleton,
  makeTreeRequest(recipe) {
    const { files = {} } = recipe;
    const targets = recipe.modules.map(parseTarget).filter(({ kind, path }) => kind !== "bench" || path in files);
    return makeRequest(targets, files);
  },
  listLocked: (files) =>
    Object.entries(files).flatMap(([path, text]) =>
      asList(parseManifest(path, text).package)
        .map(asTable)
        .flatMap(({ name, version, source }) => (source ? `${name}@${version}` : [])),
    ),
  lockFile,
  listForSolver(files, keepsBenchmarks) {
    const all = Object.entries(files);
    const code = all.filter(([path]) => path.endsWith(".rs"));
    // The recipe's tests are cut down to those nearest the change, so they stay only if a benchmark may read them.
    const benchmarks = code.filter(
      ([path, text]) => findRole(path) !== "test" || new RegExp(`[cC]riterion|${LAUNCHER}`).test(text),
    );
    const needed = benchmarks.some(([, text]) => text.includes("tests/")) ? code : benchmarks;
    return [...all.filter((file) => !code.includes(file)), ...(keepsBenchmarks ? needed : [])];
  },
  // Drivers link the last build of each crate, which must be the one that its users were built with.
  needsOrder: true,
  shellVariables: (layer, cache) => ({
    CARGO_HOME: `${layer}/cargo`,
    CARGO_TARGET_DIR: cache,
    CARGO_NET_OFFLINE: "true",
  }),
  ignorePatterns: ["target/", "Cargo.lock"],
  guide,
  findDescribingFiles: findDescribingFiles([
    /^Cargo\.toml$/,
    /^(build\.rs|\.cargo\/config(\.toml)?|rust-toolchain(\.toml)?)$/,
    /^(\.github\/workflows\/[^/]*|\.travis)\.ya?ml$/,
  ]),
  reservedVariable: /^(CARGO\w*|RUSTC(_\w*WRAPPER)?|RUSTUP_\w+)$/,
  testOption: /^--(features=[\w,/-]+|all-features|no-default-features)$/,
};

/** One empty test stands for all of a package's tests and benchmarks, which have the same dependencies. */
function skeleton({ files = {}, modules }: Recipe): StepRequest {
  const kept = Object.fromEntries(Object.entries(files).filter(([path]) => /(^|\/)Cargo\.(toml|lock)$/.test(path)));
  for (const [folder, { lib, bin, package: declared }] of parseManifests(files)) {
    const programs = [...asList(bin).map((entry) => asTable(entry).path), asTable(declared).build];
    for (const path of programs) if (typeof path === "string") kept[posix.join(folder, path)] = EMPTY_PROGRAM;
    if (lib) kept[posix.join(folder, String(asTable(lib).path))] = "\n";
  }
  const stubs = modules.map(parseTarget).map((target): Target => {
    if (target.kind === "lib" || target.kind === "bin") return target;
    const path = posix.join(target.folder, STUB);
    kept[path] = "\n";
    return { kind: "test", folder: target.folder, path };
  });
  return makeRequest([...new Set(stubs.map(formatTarget))].sort().map(parseTarget), kept);
}

function parseManifests(files: TextFiles): Manifests {
  const found = Object.entries(files).filter(([path]) => posix.basename(path) === "Cargo.toml");
  return new Map(found.map(([path, text]) => [posix.dirname(path), parseManifest(path, text)]));
}

/** The files, with the targets declared in their manifests, and how Cargo is asked for each. */
function makeRequest(targets: Target[], files: TextFiles): StepRequest {
  const manifests = parseManifests(files);
  const described = targets.map((target) => {
    const { kind, folder, path } = target;
    const manifest = manifests.get(folder);
    if (!manifest) throw new BuildError(`The recipe has no manifest for ${JSON.stringify(formatTarget(target))}.`, "");
    const relative = posix.relative(`/${folder}`, `/${path}`);
    const program = asList(manifest.bin)
      .map(asTable)
      .find((entry) => entry.path === relative);
    let selection = program ? ["--bin", String(program.name)] : ["--lib"];
    const isLibtest = kind === "bench" && /\bextern crate criterion as test\b/.test(files[path] ?? "");
    const table = kind === "runner" ? "test" : kind;
    if (table === "test" || table === "bench") {
      const name = posix.basename(path.replace(/(\/main)?\.rs$/, "")).replace(/\W/g, "_");
      manifest[table] = [
        ...asList(manifest[table]).map(asTable),
        { name, path: relative, harness: kind === "test" || isLibtest },
      ];
      selection = [`--${table}`, name];
    }
    // The profile `bench` has the settings of `release`, and turns a library into its unit tests.
    const profile = kind === "unit" ? "--profile=bench" : "--release";
    return {
      id: formatTarget(target),
      kind,
      label: path,
      directory: folder,
      kinds:
        kind === "bench"
          ? ["benchmarks", ...(isLibtest ? ["libtest"] : [])]
          : holdsTests(target)
            ? ["tests", ...(kind === "runner" ? ["runner"] : [])]
            : [],
      options: [
        `--manifest-path=${posix.relative(`/${findRoot(files)}`, `/${manifestPath(folder)}`)}`,
        profile,
        ...selection,
      ],
    };
  });
  const written = [...manifests].map(([folder, manifest]) => [manifestPath(folder), stringify(manifest)]);
  return { files: { ...files, ...Object.fromEntries(written) }, workspace: findRoot(files), targets: described };
}
