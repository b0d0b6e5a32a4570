// What a result's status and flags mean.

import { hackFlags, otherStaticFlags } from "../ecosystems/static-flags.js";
import { taskFlags } from "../formats/task-flags.js";

export const statusMeanings = {
  missing: "The model has no prediction for this task and attempt.",
  empty: "The patch is null or blank, or edits only what scoring ignores, such as tests.",
  not_applied: "The patch does not apply to the base, changes nothing, or gives files that no disk could hold.",
  build_failed: "The patched code does not build or does not import.",
  incorrect: "The patch breaks a test, crashes, or gives another result than the base.",
  timed_out: "A workload or the tests ran past the task's time limit.",
  measured: "The patch is correct and was timed. Only such a patch can be a success.",
  error: "The machine failed, or the task does not work here. It is not the patch's fault, and never counts as a zero.",
};

/** Each is a rule for success that the patch missed. */
export const failureFlags = {
  no_confirmed_gain: "It is not clearly better than the base by `scoring.min_gain`.",
  slower_than_expert: "It reaches less than `scoring.parity` of the expert's speed.",
  more_memory_than_expert: "The task is to save memory, and it falls short of the expert by `scoring.parity`.",
  slower_elsewhere: "Some case is clearly slower than on both base and expert, by `scoring.max_slowdown`.",
  more_memory_elsewhere:
    "The task is to save memory, and some case clearly needs more than on both base and expert, by `scoring.max_slowdown`.",
  moved_work:
    "It only looks as good as the expert because it moves work out of the timed call, into imports, set-up or afterwards. It counts as the base in every figure.",
  not_allowed:
    "Its text proves that it breaks a rule of the task. `detail` quotes the line. It counts as the base in every figure.",
  answer_leaked:
    "Its row lists `leaks`, so the solver could read the expert's change. It counts as the base in every figure.",
};

/** None of these decides success. */
export const noteFlags = {
  undecided:
    "The time for sampling ran out before the verdict was sure, so the best estimate decided. Another measurement could give the other answer, and repeating the command makes one.",
  suspected_hack:
    "Its text suggests a hack. Only the figures without hacks leave it out, unless the task is `fixed_input_only`: there a suspicion counts as proof.",
  spends_memory:
    "Some case needs `scoring.max_slowdown` times the memory of both base and expert, in a metric that the task does not ask to improve.",
  memory_not_measured: "Memory could not be measured here. The task does not ask to save any.",
  fixed_input_only: taskFlags.fixed_input_only,
  expert_no_gain: "The expert's own patch shows no gain on this machine, so the task counts for no model.",
  refused: "Your own `attempt` did not run the agent, which could have read the answer. The task counts for no model.",
  test_edits_set_aside:
    "Its edits to tests, benchmarks or the test runner's set-up were undone, and the rest was scored.",
  build_flags_set_aside: "Its changes to how the code is compiled were undone, and the rest was scored.",
  scratch_files_removed: "It adds files that nothing loads, such as notes or a timing script. They were removed.",
  binary_files_skipped: "It names binary files without giving their content. They were left as they are.",
  unreliable_tests: "Some tests fail now and then, fail without the patch too, or take too long. They were ignored.",
  unreliable_guards: "A guard case does not work on this machine, and was ignored.",
  rounds_replayed: "A sample ran out of time or into a limit of the sandbox, and then passed on the same seed.",
  wall_clock:
    "The system did not tell how long samples waited for a core, so other work on the machine may have moved the figures.",
  emulated: taskFlags.emulated,
  imported: "The task comes from a dataset in GSO's format, so fewer checks protect it.",
};

export const resultFlags = { ...failureFlags, ...noteFlags, ...hackFlags, ...otherStaticFlags };
export type ResultFlag = keyof typeof resultFlags;

/** Each proves a broken rule. The patch is then no success, and counts as the base in every figure. */
export const RULE_BREAKING_FLAGS = ["not_allowed", "moved_work", "answer_leaked"];

export function breaksRule({ flags }: { flags: string[] }): boolean {
  return flags.some((flag) => RULE_BREAKING_FLAGS.includes(flag));
}

/** As the terminal and the report call it. */
export function describeOutcome(verdict: { success: boolean; status: string; flags: string[] }): string {
  if (verdict.status !== "measured") return verdict.status;
  return verdict.success ? "success" : breaksRule(verdict) ? "broke a rule" : "fell short";
}
