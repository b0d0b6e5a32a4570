// The probes of compiled code: drivers and commands, which docker/drivers/probes.py runs untimed.

import { z } from "zod";
import { hashJson } from "../../store/hash.js";
import { type ProbeAnswer, type ProbeRequest, type Prober, probeAnswerSchema } from "../probes.js";
import { COMPILE_SECONDS, limitThreads } from "../sampling.js";
import type { Built } from "../trees.js";
import { type Driver, nameScript } from "../workload.js";
import { commandWorkloads, makeDriverCommand } from "./command-workloads.js";
import { callHarness, findLastLine } from "./harness.js";

/** The harness keeps to its own limits, so only code that stops the harness meets a time-out. */
const TIMEOUT = { most: 6 * 3600, perProcessorSecond: 50 };

export function makeProber(drivers: Driver[]): Prober {
  return { answer: (built, request) => answerProbes(drivers, built, request) };
}

async function answerProbes(drivers: Driver[], built: Built, request: ProbeRequest): Promise<ProbeAnswer[]> {
  const { sandbox } = built;
  const { calls, callSeconds, budgetSeconds, variant } = request;
  const probes = request.probes.map(({ code, files: others }) => {
    const script = nameScript({ ...commandWorkloads, drivers }, code);
    const files = { ...others, [script]: code };
    return { script, files, build_folder: `${sandbox.paths.scratch}/probe-${hashJson(files)}` };
  });
  const { compiler } = commandWorkloads.sampler(built);
  const seconds = TIMEOUT.perProcessorSecond * (budgetSeconds ?? calls.length * callSeconds);
  const { reply, log } = await callHarness(
    // Threads would multiply a call's processor time.
    { sandbox, command: makeDriverCommand(built, "probes"), env: limitThreads(1), repliesLast: true },
    { probes, calls, compiler, variant, call_seconds: callSeconds, budget_seconds: budgetSeconds ?? null },
    z.array(probeAnswerSchema).length(calls.length),
    Math.min(probes.length * COMPILE_SECONDS + seconds, TIMEOUT.most),
  );
  const detail = `it brought down the process that watched it. ${findLastLine(log)}`;
  return reply ?? calls.map(() => ({ status: "unfinished", detail }));
}
