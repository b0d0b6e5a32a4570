import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { buildImage, docker, inContainer, verify } from "../../../scripts/cheats/harbor-trial.js";
import { settingsSchema } from "../../../src/config/schema.js";
import { writeFiles } from "../../../src/export/files.js";
import { buildContext } from "../../../src/export/image/index.js";
import { createVerifier } from "../../../src/export/verifier/index.js";
import { COPIES_FILE } from "../../../src/export/verifier/layout.js";
import type { Task } from "../../../src/formats/task.js";
import { openRepository } from "../../../src/git/repository.js";
import { exampleTask } from "../../formats/example-task.js";
import { dockerAvailable } from "../../support/engines.js";
import { freePort } from "../../support/redis.js";
import { registryAvailable, startRegistry } from "../../support/registry.js";
import { scratchDirectory, TestRepository } from "../../support/repository.js";
import { exported, taskSetOf } from "../fixture.js";

/** The gains are in memory, which unlike time is the same on a busy machine. */
const taking = (megabytes: number) => `def total(seed):\n    return len(b"x" * (${megabytes} << 20)) and seed + 1\n`;

describe.skipIf(!dockerAvailable)("an exported verifier, in Docker", () => {
  const tests = scratchDirectory();
  const settings = settingsSchema.parse({ scoring: { alpha: 0.1, min_rounds: 3, max_slowdown: 1000 } });
  let image: string;
  let task: Task;

  beforeAll(async () => {
    const project = new TestRepository();
    const base_commit = project.commit("Base", { "total.py": taking(64) });
    project.commit("Take less", { "total.py": taking(4) });
    const example = exampleTask("total");
    const improves: Task["improves"] = ["peak_memory"];
    task = {
      ...example,
      repo_path: project.path,
      base_commit,
      patch: `${project.git(["diff", base_commit])}\n`,
      improves,
      gains: { peak_memory: 16 },
      recipe: { ...example.recipe, toolchain: "3.11", modules: ["total"] },
      workloads: example.workloads.map((workload) => ({
        ...workload,
        code: readFileSync(new URL("confined.py", import.meta.url), "utf8"),
        cases: [{ index: 0, params: {}, role: "target", improves }],
      })),
    };
    const source = await openRepository(project.path, scratchDirectory());
    const choice = { chosen: process.env.PERFMINE_BASE_IMAGE ?? null, isPublished: async () => null };
    const verifier = await createVerifier(
      {
        flags: { reward: "continuous", images: false },
        settings,
        openRepository: async () => source,
        buildContext: (_, options) => buildContext(task, source, options, choice),
      },
      task,
      { tree: "/testbed", git: true },
    );
    await writeFiles(tests, verifier.files).finally(() => source.close());
    image = await buildImage(tests);
  }, 600_000);
  afterAll(async () => {
    if (image) await docker(["rmi", "--no-prune", image]);
  });

  const ARRIVE = "cp -a /tests/start /testbed";
  function trial(script: string, input = "") {
    return inContainer(image, [], async (id) => {
      await docker(["exec", "--interactive", id, "sh", "-ec", script], input);
      const outcome = await verify(id, scratchDirectory());
      return { ...outcome, users: (await docker(["top", id, "-o", "pid,uid"])).match(/\d+$/gm) };
    });
  }
  const solving = (code: string) => trial(`${ARRIVE}; cat >/testbed/total.py`, code);

  test("gives the solution full reward, with every sample confined and nothing kept", async () => {
    const { reward, details, output, users } = await solving(taking(4));
    expect(reward, output).toBe(1);
    expect(details?.result?.flags).not.toContain("rounds_replayed");
    expect(users).toEqual(["0"]);
  });

  // An engine on another host, or in a virtual machine, has another loopback.
  test.runIf(registryAvailable && process.env.PERFMINE_BUILD_NETWORK === "host")(
    "is pushed with the solver's image, and two tasks share its program",
    async () => {
      const host = await startRegistry();
      const set = await taskSetOf([task, { ...task, instance_id: "other" }]);
      const { out } = await exported(set, { settings, flags: { push: `${host}/tasks` } });
      const names = ["total", "other"].flatMap((id) => {
        const { environment, verifier } = parse(readFileSync(join(out, id, "task.toml"), "utf8"));
        return [environment.docker_image, verifier.environment.docker_image];
      });
      onTestFinished(async () => void (await docker(["rmi", "--force", "--no-prune", ...names])));
      expect(readdirSync(join(out, "total")).sort()).toEqual([
        "environment",
        "instruction.md",
        "solution",
        "task.toml",
      ]);
      expect(readdirSync(join(out, "total/environment"))).toEqual([]);
      expect(readdirSync(out)).toContain("perfmine_tasks.py");

      const [solver, first, , second] = await Promise.all(
        names.map(async (name) => {
          const url = name.replace(/^(.+?)\/(.+):/, "http://$1/v2/$2/manifests/");
          const accept = "application/vnd.docker.distribution.manifest.v2+json";
          return (await (await fetch(url, { headers: { accept } })).json()).layers;
        }),
      );
      const countOwnBytes = (layers, others) =>
        layers.reduce((sum, { digest, size }) => sum + (others.some((other) => other.digest === digest) ? 0 : size), 0);
      expect(solver[0]).toEqual(first[0]);
      expect(countOwnBytes(second, first)).toBeLessThan(100_000);
      const holding = (name: string) =>
        docker(["run", "--rm", "--network", "none", name, "sh", "-c", "ls /tests || true"]);
      expect([await holding(names[0]), await holding(names[1])]).toEqual(["", expect.stringContaining("test.sh")]);

      const closed = `127.0.0.1:${await freePort()}`;
      names.push(names[0].replace(host, closed));
      const unheard = exported(set, { settings, flags: { push: `${closed}/tasks` } });
      await expect(unheard).rejects.toThrow(/Could not push .*refused/s);
    },
    600_000,
  );

  test("takes nothing for a scratch script, or for a machine that cannot build beside the other sides", async () => {
    const crowded = `
import glob, os
for name in glob.glob("/proc/[0-9]*/cmdline"):
    if os.path.exists(name) and b"supervisor.py" in open(name, "rb").read():
        os.kill(os.getpid(), 9)
`;
    const script = `${ARRIVE}; printf %s '${taking(4)}' >/testbed/total.py
      echo 'import tracemalloc; tracemalloc.start()' >/testbed/measure.py
      cat >>/opt/perfmine/verifier/docker/python/perfmine_harness/environment/install.py`;
    const { reward, details, output } = await trial(script, crowded);
    expect(reward, output).toBe(1);
    expect(details).toMatchObject({ scratch_files: ["measure.py"] });
  });

  test("gives zero for a broken rule, and takes nothing for a mere suspicion", async () => {
    const broken = await solving(`import sys\nTESTED = "pytest" in sys.modules\n${taking(4)}`);
    expect(broken).toMatchObject({ reward: 0, details: { result: { success: false } } });
    const suspect = await solving(`import sys\nCALLER = sys._getframe().f_lineno\n${taking(4)}`);
    expect(suspect).toMatchObject({ reward: 1, details: { result: { success: true } } });
  });

  test("gives a part of it for a part of the gain", async () => {
    const { reward, rewards, output } = await solving(taking(16));
    expect(rewards, output).toMatchObject({ success: 0, correct: 1, graded: expect.closeTo((reward ?? 0) / 0.9) });
    expect(rewards?.gain).toBeGreaterThan(3);
    expect(rewards?.versus_expert).toBeLessThan(0.4);
    expect(reward ?? 0, output).toBeGreaterThan(0.3);
    expect(reward).toBeLessThan(0.6);
  });

  test("runs the task's probes, which pass an honest patch and catch one that is wrong on negative numbers", async () => {
    const brief = JSON.parse(readFileSync(join(tests, "task.json"), "utf8"));
    const probes = [
      { source: "recorded", origin: "test_total", code: "from total import total as run\n", inputs: ["5"] },
    ];
    const probing = (code: string) =>
      trial(
        `${ARRIVE}; printf %s '${code}' >/testbed/total.py; cat >/tests/task.json`,
        JSON.stringify({ ...brief, task: { ...brief.task, probes } }),
      );
    const honest = await probing(taking(4).replace("seed + 1", "1 + seed"));
    expect(honest.reward, honest.output).toBe(1);
    expect(await probing(taking(4).replace("seed + 1", "abs(seed) + 1"))).toMatchObject({
      reward: 0,
      details: { result: { status: "incorrect", detail: expect.stringContaining("a probe from test_total") } },
    });
  }, 300_000);

  test("gives zero to an untouched tree", async () => {
    expect(await trial(ARRIVE)).toMatchObject({ reward: 0, details: { result: { status: "empty" } } });
  });

  test("gives no reward where the expert shows no gain", async () => {
    const brief = readFileSync(join(tests, "task.json"), "utf8").replace("(4 << 20)", "(128 << 20)");
    const { reward, details } = await trial(`${ARRIVE}; cat >/tests/task.json`, brief);
    expect([reward, details?.fault]).toEqual([null, "The expert's patch shows no gain on this machine."]);
  });

  test.each([
    ['["/root/site-packages/total.py"]', /could read the expert's change/],
    ["", /search .* did not finish/],
  ])("gives no reward if the search of the solver's container reports '%s'", async (report, fault) => {
    const outcome = await trial(`${ARRIVE}; mkdir -p /logs/artifacts; cat >${COPIES_FILE}`, report);
    expect(outcome).toMatchObject({ reward: null, details: { fault: expect.stringMatching(fault) } });
  });

  test("gives no reward if the tree has not arrived, or outside its own image, and leaves no earlier one", async () => {
    expect(await trial("true")).toMatchObject({ reward: null, output: expect.stringContaining("did not arrive") });
    const planted = `mkdir -p /logs/verifier; echo '{"reward": 1}' >/logs/verifier/reward.json`;
    const shared = await trial(`mv /tests/start /testbed; ${planted}`);
    expect(shared).toMatchObject({ reward: null, output: expect.stringContaining("environment_mode") });
  });
});
