import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { realpathSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { connect } from "../../src/sandbox/docker/client.js";
import { WORKSPACE_LABEL } from "../../src/sandbox/docker/container.js";
import { identifyWorkspace } from "../../src/sandbox/index.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { describeEachEngine } from "../support/engines.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

/** Its second candidate starts a marked process when it is imported, and never comes back. */
function projectThatHangs(mark) {
  const repo = new TestRepository();
  const test = "from calc import total\n\ndef test_total():\n    assert total([1, 2]) == 3\n";
  const total = (body) => `def total(values):\n    return ${body}\n`;
  const hang = `import subprocess, sys\nsubprocess.run([sys.executable, "-c", "import time; time.sleep(999)", "${mark}"])\n`;
  repo.commit("Start", { "calc/__init__.py": total("sum(list(values))"), "tests/test_calc.py": test });
  repo.commit("Speed up total: 2x faster", { "calc/__init__.py": total("sum(values)") });
  repo.commit("Wait", { "calc/__init__.py": hang + total("sum(values)") });
  repo.commit("Optimize total", { "calc/__init__.py": hang + total("sum(values, 0)") });
  return repo;
}

describeEachEngine("Ctrl-C", (engine) => {
  it("leaves nothing running, and the same command resumes", { timeout: 600_000 }, async () => {
    const { kind } = engine();
    const [folder, mark] = [scratchDirectory(), randomUUID()];
    const args = ["run", projectThatHangs(mark).path, "--sandbox", kind, "--stop-after", "environment"];
    args.push("--set", "series.find=false");
    const hanging = async () =>
      kind === "local"
        ? execFileSync("ps", ["-Aww", "-o", "args"], { encoding: "utf8" }).includes(mark)
        : JSON.stringify(await Promise.all((await containers()).map(processesIn))).includes(mark);
    const containers = () => {
      const label = [`${WORKSPACE_LABEL}=${identifyWorkspace(join(realpathSync(folder), ".perfmine"))}`];
      return connect().listContainers({ all: true, filters: { label } });
    };
    const processesIn = ({ Id }) =>
      connect()
        .getContainer(Id)
        .top({ ps_args: "-efww" })
        .catch(() => null);

    async function runUntilItHangs() {
      const running = perfmine(folder, [...args, "--json"]);
      let said = "";
      running.stderr.on("data", (text) => {
        said += text;
      });
      try {
        // With two lanes, the second may hang before the first has ended.
        await expect.poll(() => said.includes("[1/2]") && hanging(), { timeout: 280_000, interval: 250 }).toBe(true);
        const status = async () => (await perfmine(folder, ["status"])).stdout;
        await expect.poll(status, { timeout: 60_000 }).toMatch(/^A run has been under way.*\n.* is at environment\n\n/);
        expect(await status()).not.toContain("resume");
      } finally {
        running.kill("SIGINT");
      }
      const { exitCode, stdout } = await running;
      expect(exitCode).toBe(1);
      expect(await hanging()).toBe(false);
      expect((await perfmine(folder, ["status"])).stdout).toMatch(/^stage .*Repeat its command to resume/s);
      if (kind === "docker") expect(await containers()).toEqual([]);
      return JSON.parse(stdout).funnel.at(-1);
    }

    try {
      expect(await runUntilItHangs()).toMatchObject({ kept: 1, pending: 1, computed: 1, reused: 0 });
      expect(await runUntilItHangs()).toMatchObject({ kept: 1, pending: 1, computed: 0, reused: 1 });
    } finally {
      await perfmineJson(folder, ["clean", "--all", "--sandbox", kind], { PERFMINE_CACHE_DIR: scratchDirectory() });
    }
  });
});
