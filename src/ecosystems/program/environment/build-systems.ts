// How a C or C++ project is built in its release configuration, read from the file at its root.

import type { RecipeOverride } from "../../recipe.js";
import { cFamily, findRole } from "../roles.js";

/** Projects often track a folder called `build`. */
const OUT = "build-release";
/** More would not fit the memory limit with C++, on a host of many cores. */
const JOBS = "-j 2";

interface BuildSystem {
  name: string;
  file: RegExp;
  /** `text` is that file's. `packages` were installed because an earlier build missed them. */
  derive(
    text: string,
    packages?: string[],
  ): Required<Pick<RecipeOverride, "system_packages" | "build">> & RecipeOverride;
  /** Compilers get these before the project's own flags, which therefore win. */
  defaultFlags?: string;
}

/** In the order of preference. */
const BUILD_SYSTEMS: BuildSystem[] = [
  {
    name: "CMake",
    file: /^CMakeLists\.txt$/,
    derive(text, packages = []) {
      const tests = findTestOption(text.matchAll(/^\s*(?:cmake_dependent_)?option\s*\(\s*(\w+)/gim));
      const options = [...(tests ? [`-D${tests}=ON`] : []), ...replaceDownloads(packages)];
      const configure = [`cmake -B ${OUT} -DCMAKE_BUILD_TYPE=Release`, ...options].join(" ");
      return { system_packages: ["cmake"], build: [configure, `cmake --build ${OUT} ${JOBS}`] };
    },
  },
  {
    name: "Meson",
    file: /^meson\.build$/,
    derive: () => ({
      system_packages: ["meson"],
      build: [`meson setup ${OUT} --buildtype=release --wrap-mode=nodownload`, `meson compile -C ${OUT} ${JOBS}`],
      test_args: ["meson", "test", "-C", OUT, "--no-rebuild", "--print-errorlogs"],
    }),
  },
  { name: "configure", file: /^configure$/, derive: () => ({ system_packages: [], build: ["./configure", "make"] }) },
  {
    name: "Autotools",
    file: /^configure\.(ac|in)$/,
    derive: () => ({ system_packages: [], build: ["autoreconf --install", "./configure", "make"] }),
  },
  {
    name: "Make",
    file: /^(GNUm|[Mm])akefile$/,
    // A target of that name may as well tag and upload a version.
    derive: (text) => ({
      system_packages: [],
      build: [/^release *:.*FLAGS *\+?=/m.test(text) ? "make release" : "make"],
    }),
    defaultFlags: "-O2",
  },
];

/** Those of a tree's `files` with which a change to `edited` can be built, each with its file. */
export function findBuildSystems(files: string[], edited: string[]): (BuildSystem & { path: string })[] {
  // Beside another language, a Makefile would need a compiler that only the user can name.
  if (!edited.some((path) => findRole(path) === "source" && cFamily.test(path))) return [];
  return BUILD_SYSTEMS.flatMap((system) => {
    const path = files.find((name) => system.file.test(name));
    return path ? { ...system, path } : [];
  });
}

/** Longer names are those of special suites, such as `FOO_CUDA_TESTS`. */
function findTestOption(options: Iterable<RegExpMatchArray>): string | undefined {
  const names = [...options].map(([, name = ""]) => name);
  const tests = names.filter((name) => /(^|_|Build)(UNIT_?)?TEST(S|ING)?$/i.test(name));
  return tests.filter((name) => !/(^|_)(NO|SKIP|DISABLE|WITHOUT)_/i.test(name)).sort((a, b) => a.length - b.length)[0];
}

/** A build has no network. GoogleTest is fetched under other names than it is installed, so its source stands in. */
function replaceDownloads(packages: string[]): string[] {
  const names = packages.includes("libgtest-dev") ? ["GOOGLETEST", "GTEST"] : [];
  const sources = names.map((name) => `-DFETCHCONTENT_SOURCE_DIR_${name}=/usr/src/googletest`);
  return packages.length > 0 ? ["-DFETCHCONTENT_TRY_FIND_PACKAGE_MODE=ALWAYS", ...sources] : [];
}

/** What builds most often miss, and the image lacks. */
const PACKAGES: [RegExp, string[]][] = [
  [/\bg(oogle)?(test|mock)\b/i, ["libgtest-dev", "libgmock-dev"]],
  [/\bcatch2\b/i, ["catch2"]],
  [/\bdoctest\b/i, ["doctest-dev"]],
  [/\bcmocka\b/i, ["libcmocka-dev"]],
  [/\bboost\b/i, ["libboost-dev", "libboost-test-dev"]],
  [/\beigen3?\b/i, ["libeigen3-dev"]],
  [/\b(bison|yacc|f?lex)\b/i, ["bison", "flex"]],
  [/\b[ny]asm\b/i, ["nasm", "yasm"]],
];

const COMPLAINT = /not (be )?found|not find|No such file|provided by|Build step for \S+ failed/i;

export function findMissingPackages(log: string): string[] {
  const complaints = log.split("\n").filter((line) => COMPLAINT.test(line));
  return PACKAGES.flatMap(([name, packages]) => (complaints.some((line) => name.test(line)) ? packages : []));
}
