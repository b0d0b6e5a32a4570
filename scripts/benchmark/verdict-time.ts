// Times perfmine and `asv continuous` on the same cases of the same commits, with both tools' builds made beforehand.
// asv keeps its defaults and runs outside any sandbox, so use only a repository that you trust.

import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import type { Case, Params } from "../../src/bench/sample.js";
import { withSides } from "../../src/bench/side.js";
import { pythonPath } from "../../src/ecosystems/python/layout.js";
import { getEcosystem } from "../../src/ecosystems/registry.js";
import { InputError } from "../../src/errors.js";
import type { Repository } from "../../src/git/repository.js";
import { withSandbox } from "../../src/sandbox/contract.js";
import type { StageContext } from "../../src/stages/contract.js";
import type { Change } from "../../src/stages/items.js";
import { compareCases, type WithSamplers } from "../../src/stages/measure/protocol.js";
import { workloadsStage } from "../../src/stages/workloads/index.js";
import { chooseSampleSeconds, workloadsSlice } from "../../src/stages/workloads/settings.js";
import { Asv, type AsvRun } from "./asv.js";
import { type Bench, sum, timed } from "./bench.js";
import { type BuiltClaim, buildClaim, type Claim, claimsOf } from "./commits.js";

/** More than are ever proposed, so that none is chosen or left out for its gain. */
const EVERY_BENCHMARK = 100;

interface Race {
  benchmarks: string[];
  perfmine: { seconds: number; measuring_seconds: number; improved: Record<string, number> };
  asv: AsvRun;
}
type Entry = Race | { skipped: string } | { ready: string[] };

export async function verdictTime(bench: Bench): Promise<object> {
  const { flags } = bench;
  const source = await bench.session.open(bench.repository);
  const entries: (Entry & { commit: string; subject: string })[] = [];
  for await (const claim of claimsOf(bench, source)) {
    const { commit } = claim.change;
    bench.note(`${commit.slice(0, 8)} ${claim.subject}`);
    const run = () => race(bench, source, claim);
    const entry = await (flags.buildOnly ? run() : bench.journal("verdict-time").remember(commit, run));
    entries.push({ commit, subject: claim.subject, ...entry });
    if (!flags.commit && entries.filter((entry) => !("skipped" in entry)).length === flags.commits) break;
  }
  if (entries.length === 0) throw new InputError(`${source.name} has no such commit with an ASV suite.`);

  const races = entries.filter((entry) => "asv" in entry);
  function totals(key: "seconds" | "measuring_seconds"): object {
    const [asv, perfmine] = [sum(races.map(({ asv }) => asv[key])), sum(races.map(({ perfmine }) => perfmine[key]))];
    return { asv, perfmine, times_shorter: asv / perfmine };
  }
  const commits = entries.map((entry) => ("asv" in entry ? { ...entry, asv: withTableOnly(entry.asv) } : entry));
  return { commits, ...(races.length > 0 && { whole: totals("seconds"), measuring: totals("measuring_seconds") }) };
}

function withTableOnly({ log, ...times }: AsvRun): object {
  return { ...times, changed: log.match(/(?<=^[\d.]+ )\| [-+!*] .*/gm) ?? [] };
}

async function race(bench: Bench, source: Repository, { change, configuration }: Claim): Promise<Entry> {
  const { flags, signal, session, settings } = bench;
  const folder = resolve(flags.out, "asv", change.commit.slice(0, 12));
  const built = await buildClaim(bench, source, change, folder);
  if (!built) return { skipped: "no derived recipe builds it" };
  const { recipe, images } = built;

  const finding = await timed(() => findBenchmarks(bench, change, built));
  if (!finding.value) return { skipped: "no valid benchmark reaches the change" };
  const { timeoutSeconds, found } = finding.value;

  const interpreter = !session.engine.capabilities.isolated
    ? await withSandbox(session.engine, images.base, async ({ paths }) => realpathSync(pythonPath(paths)))
    : null;
  const { toolchain } = recipe;
  const asv = new Asv({ program: flags.asv, folder, source, change, configuration, toolchain, interpreter, signal });
  await asv.build();
  const shared = found.flatMap(({ origin, params, ...testCase }) => {
    const name = asv.nameOf(origin, params);
    return name ? [{ name, testCase }] : [];
  });
  const benchmarks = shared.map(({ name }) => name);
  if (shared.length === 0) return { skipped: "asv times none of the benchmarks that reach the change" };
  if (flags.buildOnly) return { ready: benchmarks };

  const surveys = new Map();
  const arenas: WithSamplers = (sandboxes, use) =>
    withSides(session.engine, images, recipe, { sandboxes, cores: 1, trusted: true, surveys }, (sides) =>
      use({ sides, timeoutSeconds, progress() {} }),
    );
  const cases = shared.map(({ testCase }) => testCase);
  const measuring = await timed(() => compareCases(arenas, cases, settings.measure));
  // A case that faults is given up early, which is no verdict and must not count as a quick one.
  const [fault] = measuring.value.records.flatMap(({ screen, confirmation }, at) =>
    [screen, confirmation].flatMap((samples) => {
      const detail = samples.fault?.detail ?? samples.memory_fault;
      return detail === undefined ? [] : [`${benchmarks[at]}: ${detail}`];
    }),
  );
  if (fault) return { skipped: `perfmine reached no verdict on ${fault}` };
  const improved = measuring.value.records.flatMap(({ findings }, at) =>
    findings.flatMap(({ verdict, metric, ratio }) =>
      verdict === "improved" ? [[`${benchmarks[at]}, ${metric}`, ratio]] : [],
    ),
  );
  return {
    benchmarks,
    perfmine: {
      seconds: finding.seconds + measuring.seconds,
      measuring_seconds: measuring.seconds,
      improved: Object.fromEntries(improved),
    },
    asv: await asv.continuous(benchmarks),
  };
}

/** The workloads stage itself, on the repository's benchmarks alone: it finds those that reach the change, and checks them. */
async function findBenchmarks({ session, settings }: Bench, change: Change, { recipe, trees, images }: BuiltClaim) {
  const { engine, workspace } = session;
  const changed = await withSandbox(engine, images.base, (sandbox) =>
    getEcosystem(recipe.ecosystem).findChangedCode({ sandbox, recipe }, trees),
  );
  const context: StageContext = {
    source: trees.source,
    engine,
    putBlob: async (text) => workspace.store.putBlob(text),
    getBlob: async (hash) => workspace.store.getBlob(hash),
    remember: (_key, compute) => compute(),
    progress() {},
  };
  const slice = workloadsSlice({
    ...settings.workloads,
    sources: ["benchmark"],
    wanted: EVERY_BENCHMARK,
    neighbours: 0,
  });
  const environment = {
    recipe,
    base_image: images.base.base,
    cores: 1,
    changed,
    covering_tests: [],
    reaching_tests: [],
  };
  const outcome = await workloadsStage.run({ change, environment, user: [] }, slice, context);
  if (outcome.status !== "kept") return null;
  const found = outcome.output.valid.flatMap(({ workload, cases }): (Case & { origin: string; params: Params })[] => {
    const origin = outcome.story?.proposals.find(({ name }) => name === workload.name)?.origin ?? "";
    return cases.map(({ index, params }) => ({ workload, index, params, origin }));
  });
  return { found, timeoutSeconds: chooseSampleSeconds(outcome.output, slice) };
}
