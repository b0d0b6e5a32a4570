import { expect, it } from "vitest";
import { findBuildSystems, findMissingPackages } from "../../../src/ecosystems/program/environment/build-systems.js";
import { program } from "../../../src/ecosystems/program/index.js";
import { nameScript } from "../../../src/ecosystems/workload.js";

it.each([
  [["Makefile", "CMakeLists.txt"], "a.c", ["CMake", "Make"]],
  [["configure.ac", "Makefile.am"], "a.c", ["Autotools"]],
  [["meson.build", "lib/CMakeLists.txt"], "a.cpp", ["Meson"]],
  [["Makefile"], "lib/a.rb", []],
])("builds %j with an edit to %s by %j", (files, edited, names) => {
  expect(findBuildSystems([...files, edited], [edited]).map(({ name }) => name)).toEqual(names);
});

it("takes a target `release` only if it sets flags", () => {
  const [{ derive }] = findBuildSystems(["Makefile"], ["a.c"]);
  expect(derive("all:\nrelease: CFLAGS += -O3\nrelease: all\n").build).toEqual(["make release"]);
  expect(derive("all:\nrelease:\n\tgit push --tags\n").build).toEqual(["make"]);
});

it("installs what a build misses, and not what it only mentions", () => {
  const log = "-- Found Boost: /usr/include\n  Could NOT find GTest (missing: GTEST_LIBRARY)";
  expect(findMissingPackages(log)).toEqual(["libgtest-dev", "libgmock-dev"]);
});

it("builds with the installed GoogleTest where CMake could not download it", () => {
  const packages = findMissingPackages(
    "CMake Error at FetchContent.cmake:1616:\n  Build step for googletest failed: 2",
  );
  const [{ derive }] = findBuildSystems(["CMakeLists.txt"], ["a.c"]);
  expect(derive("", packages).build[0]).toContain("-DFETCHCONTENT_SOURCE_DIR_GOOGLETEST=/usr/src/googletest");
  expect(derive("").build[0]).not.toContain("FETCHCONTENT");
});

it.each([
  ['COMMAND = ["cc", "a.c"]\nSOURCE = """\nvoid run(int x) {}\n"""', "workload.program"],
  ['#include <stdio.h>\nvoid run(char *x) { puts("a::b"); } // auto', "workload.c"],
  ["#include <vector>\nvoid run(int x) {}", "workload.cpp"],
  ["long run(int x) { return x; }", "workload.cpp"],
])("takes %j for a %s", (code, name) => {
  expect(nameScript(program, code)).toBe(name);
});
