// How Go's modules are locked and built, and what a model is told about that.

import { posix } from "node:path";
import { refuseEntry } from "../../common/build.js";
import type { Toolchain } from "../../common/compiled/toolchain.js";
import { findDescribingFiles } from "../../common/repair.js";
import { drafts } from "./drafts.js";
import { STUB } from "./manifests.js";
import { findModule, hasBenchmarks, listModules, parseModules } from "./packages.js";
import { testCode } from "./test-code.js";

const VERSION = "1.26";
const lockFile = /(^|\/)go\.(mod|sum)$/;

const guide = `This is a Go project. With the network, apt-get installs \`system_packages\`, and the modules that go.mod \
requires are downloaded and compiled. Then, offline and in a copy of the checkout, the commands in \`build\` run, and \
\`go build\` and \`go test -c\` follow. Each test runs in a process of its own, with the checkout read-only.

The fields:
- toolchain: the version of Go, such as "${VERSION}".
- system_packages: Debian packages, such as the headers that cgo needs. gcc is there already.
- dependencies: versions to require in place of go.mod's, as "example.com/module@v1.2.3". Leave out all others.
- build: sh commands that generate files, each run from the repository's root. They do not replace the usual build.
- test_args: only -tags=LIST, which goes to every build.
- env: variables for the build and all later runs, such as CGO_ENABLED.
- modules: the folders of the packages to build, with "." for the root. Append ":test" to those whose tests and \
benchmarks are built too.
- build_dependencies is not used.`;

export const toolchain: Toolchain = {
  name: "go",
  version: VERSION,
  baseImage: (version) => `golang:${version}-bookworm`,
  indexVariables: ["GOPROXY", "GOSUMDB", "GONOSUMDB"],
  drafts,
  testCode,
  skeleton({ files = {} }) {
    const kept = Object.entries(files).filter(([path]) => lockFile.test(path) || path.endsWith(STUB));
    const modules = kept.flatMap(([path]) => (path.endsWith(STUB) ? posix.join(path, "../..") : []));
    return { files: Object.fromEntries(kept), modules };
  },
  makeTreeRequest(recipe) {
    const { tested, others } = parseModules(recipe.modules);
    const modules = listModules(recipe);
    const packages = [...others, ...tested].map((directory) => {
      const isPlain = posix.join("/", directory) === `/${directory}` || directory === ".";
      const module = isPlain ? findModule(directory, modules) : undefined;
      return { directory, module: module ?? refuseEntry(directory), tests: tested.includes(directory) };
    });
    return { files: recipe.files ?? {}, packages };
  },
  listLocked: () => [],
  lockFile,
  listForSolver: (files, keepsBenchmarks) =>
    Object.entries(files).filter(([path, text]) => keepsBenchmarks || !hasBenchmarks(path, text)),
  needsOrder: false,
  shellVariables: (layer, cache) => ({
    GOMODCACHE: `${layer}/modules`,
    GOCACHE: cache,
    GOPROXY: "off",
    GOSUMDB: "off",
    GOTOOLCHAIN: "local",
  }),
  ignorePatterns: ["*.test", "*.prof", "*.pprof"],
  guide,
  findDescribingFiles: findDescribingFiles([
    /^go\.(mod|work)$/,
    /^Makefile$/,
    /^(\.github\/workflows\/[^/]*|\.travis)\.ya?ml$/,
  ]),
  reservedVariable: /^GO(?!EXPERIMENT$|DEBUG$)[A-Z\d]+$/,
  testOption: /^-tags=[\w.,]+$/,
};
