// Measures what a coordinator spends on a sample and on a whole candidate, and so how many workers it can feed.
// It needs a Redis that nothing else uses, and for candidates one worker on it.
// npx tsx scripts/time-coordinator.ts --queue URL [--workers 64] [--rounds 40]
// npx tsx scripts/time-coordinator.ts --queue URL (--limit N | --commit REV...) [--sandbox KIND] [REPOSITORY]
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { RoundTaker } from "../src/bench/round.js";
import { withSides } from "../src/bench/side.js";
import { buildBundledSample, type CalibrationBuild } from "../src/commands/calibrate/workloads.js";
import { runPipeline } from "../src/commands/run/index.js";
import { settingsSchema } from "../src/config/schema.js";
import { connectTo, RedisChannel } from "../src/runner/redis/channel.js";
import { RemoteEngine } from "../src/runner/redis/remote-engine.js";
import { withSession } from "../src/runner/session.js";
import type { Engine } from "../src/sandbox/contract.js";
import { workloadNamed } from "./benchmark/bench.js";
import type { Replay } from "./benchmark/replaying-workers.js";

const { values, positionals: repos } = parseArgs({
  allowPositionals: true,
  options: {
    queue: { type: "string", default: process.env.PERFMINE_QUEUE },
    sandbox: { type: "string", default: "docker" },
    workers: { type: "string", default: "64" },
    rounds: { type: "string", default: "40" },
    limit: { type: "string" },
    commit: { type: "string", multiple: true, default: [] },
  },
});
const { queue = "" } = values;
if (!queue) throw new Error("Name the Redis with --queue.");
const [workers, rounds, limit] = [Number(values.workers), Number(values.rounds), Number(values.limit) || null];
const settings = settingsSchema.parse({
  repos,
  limit,
  sandbox: { kind: values.sandbox },
  github: { pull_requests: "never" },
});
const redis = await connectTo(queue);
const folder = await mkdtemp(join(tmpdir(), "perfmine-time-coordinator-"));
const common = { workspace: join(folder, "workspace"), signal: AbortSignal.any([]) };

async function readCounters(channels: number) {
  const info = await redis.info("all");
  const read = (name: string): number => Number(new RegExp(`^${name}([\\d.]+)`, "m").exec(info)?.[1] ?? 0);
  const { user, system } = process.cpuUsage();
  const seconds = performance.now() / 1_000;
  return {
    seconds,
    coordinator_ms: (user + system) / 1_000,
    redis_ms: (read("used_cpu_user:") + read("used_cpu_sys:")) * 1_000,
    // A call and its answer. The two ends' heartbeats come to one message a second on each channel.
    round_trips: (read("cmdstat_publish:calls=") - channels * seconds) / 2,
    kilobytes: read("total_net_input_bytes:") / 1_000,
  };
}

type Counters = Awaited<ReturnType<typeof readCounters>>;

/** Prints the cost of one of `count` things. */
function printCost(what: string, before: Counters, after: Counters, count: number): void {
  const names = Object.keys(after) as (keyof Counters)[];
  const costs = names.map((name) => [name, Number(((after[name] - before[name]) / count).toPrecision(3))]);
  console.log({ [what]: Object.fromEntries(costs) });
}

function playRounds({ engine, image, recipe, timeoutSeconds }: CalibrationBuild): Promise<void> {
  const testCase = { workload: workloadNamed("fifty_milliseconds"), index: 0 };
  const options = { sandboxes: 1, cores: 1, trusted: true };
  return withSides(engine, { base: image, expert: image }, recipe, options, async (sides) => {
    const taker = new RoundTaker(testCase);
    for (let round = 0; round < rounds; round++) await taker.take(sides, { round, timeoutSeconds });
  });
}

/** Plays real rounds on this machine, and keeps every reply. */
function recordRounds(): Promise<{ build: CalibrationBuild } & Pick<Replay, "sandboxes">> {
  return withSession(
    { ...common, sandbox: { ...settings.sandbox, kind: "local" }, onlySample: true },
    async (session) => {
      const build = await buildBundledSample(session);
      const recordings: Promise<Replay["sandboxes"][number]>[] = [];
      const start: Engine["start"] = (...call) => {
        const starting = session.engine.start(...call);
        const replies: string[] = [];
        recordings.push(starting.then(({ paths }) => ({ paths, replies })));
        return starting.then((sandbox) => {
          const open = sandbox.open.bind(sandbox);
          sandbox.open = async (...command) => {
            const channel = await open(...command);
            async function request(line: string, seconds: number): Promise<string> {
              const reply = await channel.request(line, seconds);
              replies.push(reply);
              return reply;
            }
            return { request };
          };
          return sandbox;
        });
      };
      await playRounds({ ...build, engine: { start, capabilities: session.engine.capabilities } as Engine });
      return { build, sandboxes: await Promise.all(recordings) };
    },
  );
}

async function timeSamples(): Promise<void> {
  const { build, sandboxes } = await recordRounds();
  const channels = await Promise.all(Array.from({ length: workers }, () => RedisChannel.open(queue)));
  const engines = channels.map(
    (channel) => new RemoteEngine("local", { connect: async () => channel, close: async () => channel.close() }),
  );
  const standIn = fork(new URL("benchmark/replaying-workers.ts", import.meta.url));
  try {
    standIn.send({ queue, workers, sandboxes } satisfies Replay);
    await once(standIn, "message");
    // Both ends must listen by the first heartbeat.
    await Promise.all(
      channels.map((channel, worker) => channel.join(`replay:${worker}:coordinator`, `replay:${worker}:worker`)),
    );
    const before = await readCounters(workers);
    await Promise.all(engines.map((engine) => playRounds({ ...build, engine })));
    printCost("sample", before, await readCounters(workers), 2 * rounds * workers);
  } finally {
    for (const engine of engines) await engine.close();
    standIn.kill();
  }
}

/** The first candidate also pays for loading and compiling code, which a command does once however many workers it has. */
async function timeCandidates(): Promise<void> {
  const marks: Promise<Counters>[] = [];
  function onEvent({ type }: { type: string }): void {
    if (type === "settled" || (type === "planned" && marks.length === 0)) marks.push(readCounters(1));
  }
  const request = { ...common, queue, settings, commits: values.commit, retry: [], out: join(folder, "tasks") };
  const { tasks } = await runPipeline({ ...request, onEvent, stopAfter: "curate" });
  const [start, first, ...later] = await Promise.all(marks);
  const last = later.at(-1);
  console.log({ candidates: marks.length - 1, tasks });
  if (start && first) printCost("first_candidate", start, first, 1);
  if (first && last) printCost("later_candidate", first, last, later.length);
}

try {
  await (limit || values.commit.length > 0 ? timeCandidates() : timeSamples());
} finally {
  redis.disconnect();
  await rm(folder, { recursive: true, force: true });
}
