// Measures perfmine's error rates and speed, for docs/results.md. Each part's method opens its file in benchmark/.
// A part appends raw measurements to PART.jsonl in --out, and writes its figures to PART.json.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Command, CommanderError, InvalidArgumentError, Option } from "commander";
import { BAD_INPUT, print, say, UNFINISHED } from "../src/cli/common/output.js";
import { interruptibly } from "../src/cli/common/progress.js";
import { readSettings } from "../src/config/settings.js";
import { InfrastructureError, InputError } from "../src/errors.js";
import { withSession } from "../src/runner/session.js";
import { measureStage } from "../src/stages/measure/index.js";
import { workloadsStage } from "../src/stages/workloads/index.js";
import { hashJson } from "../src/store/hash.js";
import { VERIFY_VERSION } from "../src/tasks/verify/index.js";
import { type Bench, type Flags, type Part, timed } from "./benchmark/bench.js";
import { falseAccepts } from "./benchmark/false-accepts.js";
import { Journal } from "./benchmark/journal.js";
import { memory } from "./benchmark/memory.js";
import { overhead } from "./benchmark/overhead.js";
import { crowded, power } from "./benchmark/power.js";
import { rewards } from "./benchmark/rewards.js";
import { verdictTime } from "./benchmark/verdict-time.js";
import { verified } from "./benchmark/verified.js";

const PARTS: Record<string, Part> = {
  "false-accepts": falseAccepts,
  power,
  crowded,
  rewards,
  memory,
  "verdict-time": verdictTime,
  overhead,
  verified,
};

const program = new Command("benchmark")
  .description("Measures perfmine's error rates and speed. Repeat the command to resume, or to analyse again.")
  .exitOverride()
  .argument("<repository>", "a path, git URL or owner/name")
  .addOption(new Option("--part <names...>", "only these parts").choices(Object.keys(PARTS)))
  .option("--out <dir>", "where samples, figures and environments are kept", ".perfmine/benchmark")
  .addOption(new Option("--sandbox <kind>", "where code runs").choices(["docker", "local"]))
  .option("--set <key.path=value...>", "change settings")
  .option("--task-set <dir>", "the repository's tasks: more workloads, and what is verified")
  .option("--task-workloads <n>", "how many tasks lend a workload", atLeast(0), 3)
  .option("--comparisons <n>", "real comparisons of identical code", atLeast(0), 300)
  .option("--preset-comparisons <n>", "the same, under each preset", atLeast(0), 16)
  .option("--gain-comparisons <n>", "real comparisons of each known gain", atLeast(0), 20)
  .option("--rewards <n>", "timings of the expert's patch and of a comment, over the task set", atLeast(0), 200)
  .option("--at-once <n>", "how many of those timings run side by side, as one another's load", atLeast(1), 1)
  .option("--rounds <n>", "the length of each recording", atLeast(1), 120)
  .option("--replays <n>", "replays of identical code; each preset and gain gets a tenth", atLeast(0), 10_000)
  .option("--memory-samples <n>", "passes over each allocation", atLeast(1), 3)
  .option("--overhead-samples <n>", "samples of the 50 ms workload", atLeast(1), 60)
  .option("--asv <program>", "asv, with virtualenv beside it", "asv")
  .option("--commits <n>", "how many commits both tools judge", atLeast(1), 3)
  .option("--commit <revs...>", "these commits instead, also for mining")
  .option("--build-only", "for verdict-time: build both tools' environments, and time nothing")
  .option("--limit <n>", "how many candidates are mined", atLeast(1), 20)
  .option("--since <date>", "mine only changes from this date on")
  .action(benchmark);

async function benchmark(repository: string, flags: Flags): Promise<void> {
  const workspace = join(flags.out, "workspace");
  const settings = await readSettings(flags);
  await interruptibly((signal, progress) =>
    withSession({ workspace, sandbox: settings.sandbox, onlySample: false, signal }, async (session) => {
      // A wrong name is refused before anything is measured.
      await session.open(repository);
      const machine = await session.engine.inspect();
      const protocol = [workloadsStage.version, measureStage.version, VERIFY_VERSION];
      const takenWith = hashJson([machine, session.runtime(), protocol, settings.measure, settings.workloads]);
      const journal = (name: string): Journal => new Journal(join(flags.out, `${name}.jsonl`), takenWith);
      const bench: Bench = {
        repository,
        flags,
        settings,
        session,
        signal,
        journal,
        note: progress.note.bind(progress),
      };
      for (const [part, run] of Object.entries(PARTS).filter(([name]) => flags.part?.includes(name) ?? true)) {
        const { value: figures, seconds } = await timed(() => run(bench));
        const text = JSON.stringify({ part, repository, machine, ...figures }, null, 2);
        writeFileSync(join(flags.out, `${part}.json`), `${text}\n`);
        print(text);
        progress.note(`${part} took ${Math.round(seconds)} s`);
      }
    }),
  );
}

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${least} up.`);
  };
}

function statusOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : BAD_INPUT;
  if (error instanceof InputError || error instanceof InfrastructureError) say(`error: ${error.message}`);
  else if (error instanceof Error && error.name === "AbortError") say("Stopped. Repeat the command to resume.");
  else throw error;
  return error instanceof InputError ? BAD_INPUT : UNFINISHED;
}

process.exitCode = await program.parseAsync().then(() => 0, statusOf);
