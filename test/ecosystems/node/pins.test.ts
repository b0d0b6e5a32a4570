import { expect, it, onTestFinished } from "vitest";
import { recipes } from "../../../src/ecosystems/node/environment/recipes.js";
import { openRepository } from "../../../src/git/repository.js";
import { describeEngine } from "../../support/engines.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";

describeEngine("local", "the versions in a Node recipe", (engine) => {
  it("are not varied for tests whose runner is unknown", async () => {
    const repository = new TestRepository();
    const commit = repository.commit("Start", { "package.json": '{"name": "box"}', "index.js": "" });
    const source = await openRepository(repository.path, scratchDirectory());
    onTestFinished(() => source.close());
    const attempts = recipes(engine(), { source, commit, date: "2024-06-01T00:00:00Z", paths: ["index.js"] });
    await attempts.next();
    const log = "test/a.js:1\nReferenceError: describe is not defined\n";
    expect(await attempts.next({ kind: "no_tests", log })).toMatchObject({ done: true });
  });

  it("follow Yarn's catalog, and stay the base's if the change raises one", async () => {
    const manifest = (a: string) => JSON.stringify({ name: "box", dependencies: { a, b: "catalog:" } });
    const locked = Object.entries({ "a@npm:^1": "1.0.0", "b@npm:^1": "1.0.0", "b@npm:^2": "2.0.0" });
    const repository = new TestRepository();
    const commit = repository.commit("Start", {
      "package.json": manifest("^1"),
      "index.js": "",
      ".yarnrc.yml": "catalog:\n  b: ^2\n",
      "yarn.lock": `__metadata:\n  version: 8\n${locked.map(([key, version]) => `"${key}":\n  version: ${version}\n`).join("")}`,
    });
    const after = repository.commit("Raise a", { "package.json": manifest("^2") });
    const source = await openRepository(repository.path, scratchDirectory());
    const request = { source, commit, after, date: "2024-06-01T00:00:00Z", paths: ["index.js"] };
    const { value } = await recipes(engine(), request)
      .next()
      .finally(() => source.close());
    expect(value).toMatchObject({
      label: expect.stringContaining("the change asks for a@^2"),
      recipe: { dependencies: ["a@1.0.0", "b@2.0.0"] },
    });
  });
});
