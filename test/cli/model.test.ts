import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { readTaskSet } from "../../src/index.js";
import { perfmine, perfmineJson } from "../support/cli.js";
import { OpenAiServer } from "../support/model.js";
import { OPENAI_KEY } from "../support/model-openai.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

const SLOW = `def distinct(values):
    seen = []
    for value in values:
        if value not in seen:
            seen.append(value)
    return seen
`;
const WORKLOAD = `import random

from calc import distinct

PARAMS = {"size": [3000, 4000]}


def setup(seed, size):
    generator = random.Random(seed)
    return [generator.randrange(10**6) for _ in range(size)]


def run(values):
    return distinct(values)
`;

const PROBE = `from calc import distinct


def setup(seed):
    return [seed % 2, seed % 3, seed % 5]


def run(values):
    return distinct(values)
`;

const OWN_PROBE = PROBE.replace("seed % 5", "None");

/** The real gain does not say so, and the two that do have none. */
const repo = new TestRepository();
repo.commit("Start", { "calc/__init__.py": SLOW, "calc/other.py": "size = 0\n" });
const gain = repo.commit("Tidy distinct", {
  "calc/__init__.py": "def distinct(values):\n    return list(dict.fromkeys(values))\n",
});
repo.commit("Make it faster", { "calc/other.py": "size = 1\n" });
repo.commit("Make it faster still", { "calc/other.py": "size = 1\nwidth = 2\n" });

function verdictOn(text) {
  const labels = text.includes("fromkeys")
    ? { is_optimization: true, saves: "time", kind: "data_structure", difficulty: "easy", apis: ["calc.distinct"] }
    : { is_optimization: false, saves: null, kind: null, difficulty: null, apis: [] };
  return { reasoning: "As the diff shows.", confidence: 0.9, ...labels };
}

const classifier = () => new OpenAiServer(({ last }) => ({ json: verdictOn(last) })).listen();
const classifyAll = ["run", repo.path, "--stop-after", "classify", "--set", "classify.ask_model=all"];
const withModel = [...classifyAll, "--model", "openai/scripted"];

async function unfinished(folder, args, env = {}) {
  const { exitCode, stdout, stderr } = await perfmine(folder, [...args, "--json"], env);
  expect(exitCode, stderr).toBe(1);
  return { ...JSON.parse(stdout), stderr };
}

describe("a run with a model", () => {
  it("calls nothing for a key alone, or in a dry run", async () => {
    const [folder, server] = [scratchDirectory(), await classifier()];
    const [free] = await perfmineJson(folder, classifyAll, server.environment);
    const price = "model.prices=[{model: openai/scripted, input: 2, output: 10}]";
    const args = [...withModel.toSpliced(2, 2), "--dry-run", "--set", price];
    const [{ estimate, to_try }] = await perfmineJson(folder, args, server.environment);
    expect(server.routes).toEqual([]);
    expect(to_try).toBe(2);
    expect(estimate.map(({ use, changes }) => [use, changes])).toEqual([
      ["classify", 3],
      ["environment", 2],
      ["workloads", 2],
      ["probes", 2],
    ]);
    const [{ input_tokens, output_tokens, cost }] = estimate;
    expect(cost).toBeCloseTo((2 * input_tokens + 10 * output_tokens) / 1e6, 9);
    expect(await perfmineJson(folder, ["status"])).toEqual([free]);
  });

  it("stops at its budget, counts what it spent before, and resumes with more", async () => {
    const usage = { input: 2_000, output: 1_000 };
    const server = await new OpenAiServer(({ last }) => ({ json: verdictOn(last), usage })).listen();
    const folder = scratchDirectory();
    const within = (tokens) => [...withModel, "--max-tokens", tokens];
    for (const _attempt of ["first", "repeated"]) {
      const { stderr, funnel } = await unfinished(folder, within("3500"), server.environment);
      expect(stderr).toMatch(/error: The budget of 3500 tokens/);
      expect(funnel[1]).toMatchObject({ pending: 2, failed: 0 });
      expect(server.requests).toHaveLength(1);
    }
    const [{ funnel, spent }] = await perfmineJson(folder, within("100000"), server.environment);
    expect(funnel[1]).toMatchObject({ kept: 1, dropped: { not_an_optimization: 2 }, tokens: 9_000 });
    expect(spent).toMatchObject([{ use: "classify", calls: 3, input_tokens: 6_000, cost: null }]);
  });

  it("stops at once on a bad key, which reaches no output and no file", async () => {
    const error = { message: `Incorrect API key provided: ${OPENAI_KEY}`, code: "invalid_api_key" };
    const server = await new OpenAiServer(() => ({ status: 401, error })).listen();
    const folder = scratchDirectory();
    const result = await unfinished(folder, [...withModel, "--set", "model.concurrency=1"], server.environment);
    expect(result.stderr).toMatch(/error: .*key/);
    expect(server.requests).toHaveLength(1);
    expect(JSON.stringify(result) + readFileSync(join(folder, ".perfmine/perfmine.db"))).not.toContain(OPENAI_KEY);
  });

  it("leaves a batch in flight, and takes its answers after a restart", async () => {
    const [folder, server] = [scratchDirectory(), await classifier()];
    const args = [...withModel, "--set", "model.batch=true"];
    expect((await unfinished(folder, args, server.environment)).funnel[1]).toMatchObject({ pending: 3 });
    await server.finishBatches();
    const [{ funnel }] = await perfmineJson(folder, args, server.environment);
    expect(funnel[1]).toMatchObject({ kept: 1, pending: 0 });
    expect(server.batches).toHaveLength(1);
  });

  it("goes from request files to a labelled task, and shows the transcripts", { timeout: 600_000 }, async () => {
    const folder = scratchDirectory();
    const requests = join(folder, ".perfmine/requests/me");
    const settings = ["classify.ask_model=all", "workloads.wanted=1"];
    const quickly = [
      "workloads.memory=false",
      "measure.metrics=[time]",
      "measure.screen_rounds=4",
      "measure.target_rciw=0.9",
    ];
    const args = [
      "run",
      repo.path,
      "--sandbox",
      "local",
      "--model",
      "files/me",
      ...[...settings, ...quickly].flatMap((s) => ["--set", s]),
    ];
    function answerAll(answerTo) {
      const open = readdirSync(requests).filter((name) => name.endsWith(".request.md"));
      for (const name of open) {
        const answer = answerTo(readFileSync(join(requests, name), "utf8"));
        writeFileSync(join(requests, name.replace(".request.md", ".answer.json")), JSON.stringify(answer));
      }
      return open.length;
    }

    const { awaited } = await unfinished(folder, args);
    expect(awaited.map(existsSync)).toEqual([true, true, true]);
    expect(answerAll(verdictOn)).toBe(3);
    expect((await unfinished(folder, args)).funnel[3]).toMatchObject({ stage: "workloads", pending: 1 });
    const submission = { workloads: [{ name: "many_values", code: WORKLOAD }], probes: [OWN_PROBE] };
    expect(answerAll(() => ({ text: "Many values.", calls: [{ name: "submit", input: submission }] }))).toBe(1);
    expect((await unfinished(folder, args)).funnel[5]).toMatchObject({ stage: "harden", pending: 1 });
    expect(answerAll(() => ({ reasoning: "Repeats matter.", scripts: [PROBE] }))).toBe(1);

    const [{ task_list, funnel }] = await perfmineJson(folder, args);
    expect(task_list[0].tokens).toBeGreaterThan(funnel[3].tokens);
    expect((await readTaskSet(join(folder, "tasks"))).tasks).toMatchObject([
      {
        expert_commit: gain,
        labels: { source: "model-labelled" },
        probes: expect.arrayContaining(
          [OWN_PROBE, PROBE].map((code) => expect.objectContaining({ source: "written", code })),
        ),
        workloads: [true, false].map((example) => ({ source: "written", example })),
      },
    ]);
    const { stdout } = await perfmine(folder, ["show", gain]);
    expect(stdout).toMatch(/affected APIs: calc\.distinct[\s\S]*assistant:\n.*As the diff shows[\s\S]*Many values/);

    const before = await perfmineJson(folder, ["status"]);
    writeFileSync(join(folder, "mine.py"), WORKLOAD.replace("3000, 4000", "3000"));
    const trying = ["try", gain, "mine.py", "--repo", repo.path, "--sandbox", "local"];
    const tried = await perfmine(folder, trying);
    expect(tried.stdout, tried.stderr).toMatch(
      /mine.py: roughly [\s\S]*case 0, size=3000: about[\s\S]*distinct in calc\S+ \(changed\)\n.*that ran: 2-6[\s\S]*single case/,
    );
    const missing = await perfmine(folder, trying.with(2, "absent.py"));
    expect([missing.exitCode, missing.stderr]).toEqual([2, expect.stringContaining("absent.py")]);
    expect(await perfmineJson(folder, ["status"])).toEqual(before);
  });
});
