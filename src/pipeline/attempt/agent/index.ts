import { join } from "node:path";
import { ecosystemNamed } from "../../../ecosystems/registry.js";
import { solverRecipe } from "../../../ecosystems/solver-recipe.js";
import { BuildError, InputError } from "../../../errors.js";
import type { Task } from "../../../formats/task.js";
import { groupBySandbox, imageWarning } from "../../../scoring/task-sandbox.js";
import { type Session, withSession } from "../../session.js";
import type { Ledger } from "../ledger.js";
import { hintText } from "../model/index.js";
import type { AttemptOptions } from "../options.js";
import type { AttemptPlan } from "../plan.js";
import type { Agent } from "./definition.js";
import { answersIn } from "./leaks.js";
import { runAgent } from "./run.js";
import { withAgent } from "./setup.js";
import { StartingPoint } from "./starting-point.js";

const LOCAL_WARNING =
  "In the local sandbox the agent can reach your files, the task set's answers and the whole network. Use --sandbox docker for results that count.";

interface Work {
  agent: Agent;
  /** Null without `--hint plan`. A task that has no plan yet waits for the next command. */
  plans: Map<Task, string> | null;
  plan: AttemptPlan;
  ledger: Ledger;
  options: AttemptOptions;
}

/** One attempt at a time, because an agent times its own work. */
export async function attemptWithAgent(work: Work): Promise<void> {
  const { plans, plan, ledger, options } = work;
  const warn = (text: string): void => options.onEvent({ type: "warning", text });
  const tasks = [...plan.wanted.keys()].filter((task) => plans?.has(task) ?? true);
  const groups = groupBySandbox(tasks, options.settings.sandbox, options.memoryIsChosen ?? false);
  for (const [at, group] of groups.entries()) {
    if (ledger.stopped) return;
    // An agent is a model's output, whatever the task, so the local sandbox is never the default.
    await withSession({ ...options, sandbox: group.sandbox, onlySample: false }, async (session) => {
      if (at === 0) {
        await session.engine.inspect();
        await plan.sources.check(tasks, session, warn);
        await session.engine.clean(false);
        if (session.engine.kind === "local") warn(LOCAL_WARNING);
      }
      for (const task of group.tasks) if (!ledger.stopped) await attemptTask(task, session, work);
    });
  }
}

async function attemptTask(task: Task, session: Session, { agent, plans, plan, ledger, options }: Work): Promise<void> {
  const { instance_id, recipe, base_commit } = task;
  const warn = (text: string): void => options.onEvent({ type: "warning", text });
  const tell = (activity: string): void => options.onEvent({ type: "activity", instance_id, activity });
  const left = [...(plan.wanted.get(task) ?? [])];
  let start: StartingPoint | undefined;
  try {
    tell("building");
    const source = await plan.sources.repository(task, session);
    const engine = withAgent(await plan.sources.engine(task, session), agent.setup, () => tell("installing the agent"));
    const ecosystem = ecosystemNamed(recipe.ecosystem);
    const example = task.workloads.find((workload) => workload.example);
    const image = await ecosystem.build(engine, solverRecipe(ecosystem, recipe, example), source, base_commit);
    const warning = imageWarning(task.base_image, image.base);
    if (warning) warn(warning);
    const leaks = agent.setup === null ? [] : await answersIn(engine, image, task, source);
    if (leaks[0])
      warn(`${instance_id}: the agent can read the expert's change in ${leaks[0]}. Its rows list that in "leaks".`);
    start = await StartingPoint.of(source, base_commit, join(session.workspace.directory, "attempt"));
    const hint = plans?.get(task);
    const statement = [task.problem_statement.trimEnd(), ...(hint ? [hintText(hint)] : [])].join("\n\n");

    for (let attempt = left[0]; attempt !== undefined && ledger.goesOnWith(task); left.shift(), attempt = left[0]) {
      tell(`attempt ${attempt}`);
      try {
        const outcome = await runAgent({ agent, engine, image, attempt, task, source, start, statement, warn });
        await ledger.record(task, attempt, { ...outcome, leaks });
      } catch (error) {
        if (error instanceof InputError) throw error;
        ledger.fault(task, [attempt], error);
      }
    }
  } catch (error) {
    const ownFault = error instanceof InputError || error instanceof BuildError;
    // Once the agent has run somewhere, its failure to install or start is one environment's trouble.
    const hasRun = plan.journal.entries.some((entry) => entry.model_name_or_path === options.name);
    if (error instanceof InputError && !hasRun) throw new InputError(agent.secrets.maskText(error.message));
    ledger.fault(task, left, error, !ownFault);
  } finally {
    await start?.close();
    // If the engine has gone, the next task says so.
    await session.engine.discardBuilds().catch(() => {});
  }
}
