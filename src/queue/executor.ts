import type { Engine, Machine } from "../sandbox/contract.js";

/** One job's use of one machine. */
export interface Turn {
  engine: Engine;
  /** The command was stopped, or the machine was lost. Nothing that ends after this may be stored. */
  signal: AbortSignal;
}

/** It is called again, from its start, if its machine is lost. */
export type Job = (turn: Turn) => Promise<void>;

/** Where jobs run. Each has its cores to itself. */
export interface Executor {
  /** Finds what would stop every job, and clears away a killed run. Returns the machine, if there is just one. */
  prepare(): Promise<Machine | null>;
  /** Starts the jobs in order. Once `hasEnough`, those that still wait for a machine are called again. */
  run(jobs: Job[], signal: AbortSignal, hasEnough?: () => boolean): Promise<void>;
}

export function onThisMachine(engine: Engine, warn: (text: string) => void = () => {}): Executor {
  return {
    async prepare() {
      const machine = await engine.inspect();
      if (machine.emulated)
        warn(`${machine.platform} is emulated here, which changes what is fast. Results are marked.`);
      await engine.clean(false);
      return machine;
    },
    async run(jobs, signal) {
      for (const job of jobs) await job({ engine, signal });
    },
  };
}
