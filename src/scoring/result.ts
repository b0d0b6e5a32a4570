export const statuses = [
  "missing",
  "empty",
  "not_applied",
  "build_failed",
  "incorrect",
  "timed_out",
  "measured",
  "error",
] as const;
export type Status = (typeof statuses)[number];

/** How one patch did on one task. */
export interface Verdict {
  status: Status;
  success: boolean;
  /** Over the base, as the geometric mean over the targets. Null unless measured. */
  speedup: number | null;
  speedup_interval: [number, number] | null;
  /** Measured in the same rounds. */
  expert_speedup: number | null;
  /** The harmonic mean over the targets of the expert's time divided by the patch's. */
  versus_expert: number | null;
  rounds: number;
  flags: string[];
  detail: string | null;
}

export interface Result extends Verdict {
  instance_id: string;
  model: string;
  /** It was stored by an earlier command with the same patch, task, settings and machine. */
  reused: boolean;
}

export function unmeasured(status: Exclude<Status, "measured">, detail: string | null = null): Verdict {
  const figures = { speedup: null, speedup_interval: null, expert_speedup: null, versus_expert: null, rounds: 0 };
  return { status, success: false, ...figures, flags: [], detail };
}
