/** What each of a task's `flags` warns of. */
export const taskFlags = {
  example_is_only_target:
    "The solver is shown the only workload with a gain, so a patch could be fitted to it. Only the seeds are hidden.",
  fixed_input_only: "No workload with a gain has a result to compare, so only the project's tests check a patch.",
  peer_rules:
    "It was admitted by another benchmark's rule, which ignores work moved out of the timed call, and needs no hidden or checked target.",
  series: "It joins several commits. `evidence.part_gains` says what each one adds.",
  no_tests: "No test was seen to run the changed code.",
  short_case: "A target takes under 1 ms with the expert's change, so its timings are noisier.",
  trade_off: "The expert's change made some case worse in time or memory. `evidence.cases` says which.",
  some_outputs_differed:
    "The expert's change alters the result of a workload that has no gain and was left out. `evidence.disagreements` says which.",
  undated_dependencies: "Its dependencies have the versions of the day it was mined, not those of the commit's day.",
  workload_rejected: "Someone took one of its workloads away with `curate`.",
  emulated: "It was measured on an emulated processor, which changes what is fast.",
  model_written_recipe: "A model wrote its build recipe, for this commit or a nearby one.",
  model_written_statement: "A model wrote the opening of its problem statement.",
};
export type TaskFlag = keyof typeof taskFlags;
