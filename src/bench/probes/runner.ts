// Has one built tree answer probes.

import type { LineRange, ProbeCall, ProbeRequest, Prober, ValueKinds } from "../../ecosystems/probes.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import { getEcosystem } from "../../ecosystems/registry.js";
import type { Built } from "../../ecosystems/trees.js";
import { InfrastructureError } from "../../errors.js";
import { outputsSchema } from "../../outputs/index.js";
import type { Engine, Image, Sandbox } from "../../sandbox/contract.js";
import { type FinishedProbeResult, isFinished, type ProbeResult } from "./answers.js";

/** What any other side gets, beside the base's slowest call. Only a hang should count. */
const PATIENCE = { seconds: 2, factor: 10 };
const LEAST_BATCH_SECONDS = 10;
const MAX_HANGS = 2;
/** For all of a batch's calls, beside the base's time for them. */
const BATCH_PATIENCE = { seconds: 90, factor: 20 };

/** A side took many times as long as the base over a batch of calls, though it hung on none. */
export class ProbesTooSlow extends Error {
  override message = "it answers the probes many times more slowly than the base";
}

export function keepIfTooSlow(error: unknown): ProbesTooSlow {
  if (error instanceof ProbesTooSlow) return error;
  throw error;
}

export interface Answerer {
  readonly kinds: ValueKinds | undefined;
  answer(request: ProbeRequest): Promise<ProbeResult[]>;
}

/** One built tree, which starts a sandbox when it is first asked. */
export class ProbeRunner implements Answerer {
  private sandbox?: Promise<Sandbox>;

  constructor(
    private readonly engine: Engine,
    private readonly image: Image,
    private readonly recipe: Recipe,
  ) {}

  get kinds(): ValueKinds | undefined {
    return this.prober.kinds;
  }

  async answer(request: ProbeRequest): Promise<ProbeResult[]> {
    if (request.calls.length === 0) return [];
    const answers = await this.prober.answer(await this.start(), request);
    return answers.map((answer): ProbeResult => {
      if (answer.status !== "returned") return answer;
      const outputs = outputsSchema.safeParse(answer.outputs).data;
      return outputs ? { ...answer, outputs } : { status: "unfinished", detail: "its outputs are not valid" };
    });
  }

  async listBranches(request: Pick<ProbeRequest, "probes" | "trace">, ranges: LineRange[]): Promise<number[][]> {
    return (await this.prober.listBranches?.(await this.start(), request, ranges)) ?? ranges.map(() => []);
  }

  async close(): Promise<void> {
    const { sandbox } = this;
    this.sandbox = undefined;
    await (await sandbox?.catch(() => null))?.close();
  }

  private get prober(): Prober {
    return getEcosystem(this.recipe.ecosystem).prober;
  }

  private async start(): Promise<Built> {
    this.sandbox ??= this.engine.start(this.image);
    return { sandbox: await this.sandbox, recipe: this.recipe };
  }
}

/** Makes calls that the base has finished. After a few that hang, the rest stay `skipped`. */
export async function answerAll(
  side: Answerer,
  request: Omit<ProbeRequest, "callSeconds" | "calls">,
  finished: { call: ProbeCall; base: FinishedProbeResult }[],
): Promise<ProbeResult[]> {
  const calls = finished.map(({ call }) => call);
  const callSeconds = PATIENCE.seconds + PATIENCE.factor * Math.max(0, ...finished.map(({ base }) => base.seconds));
  const limits = { callSeconds, budgetSeconds: LEAST_BATCH_SECONDS + MAX_HANGS * callSeconds };
  const secondsIn = (some: ProbeResult[]): number =>
    some.reduce((sum, one) => sum + (isFinished(one) ? one.seconds : 0), 0);
  const allowed = BATCH_PATIENCE.seconds + BATCH_PATIENCE.factor * secondsIn(finished.map(({ base }) => base));
  const answers = calls.map((): ProbeResult => ({ status: "skipped" }));
  for (let waiting = [...calls.keys()]; waiting.length > 0; ) {
    const more = await side.answer({ ...request, ...limits, calls: waiting.map((at) => calls[at] as ProbeCall) });
    for (const [place, at] of waiting.entries()) answers[at] = more[place] as ProbeResult;
    if (answers.filter(({ status }) => status === "unfinished").length >= MAX_HANGS) break;
    const left = waiting.filter((at) => answers[at]?.status === "skipped");
    if (left.length > 0 && secondsIn(answers) > allowed) throw new ProbesTooSlow();
    if (left.length === waiting.length) throw new InfrastructureError("No call of the probes was made.");
    waiting = left;
  }
  return answers;
}
