import { randomUUID } from "node:crypto";
import { z } from "zod";
import { type Saboteur, surveySchema } from "../sabotage.js";
import { callHarness } from "./harness-call.js";

export const saboteur: Saboteur = {
  async survey(built, { workload, index, seed, functions, timeoutSeconds }) {
    const folder = `${built.sandbox.paths.scratch}/survey-${randomUUID()}`;
    await built.sandbox.writeFiles(folder, { ...workload.files, "workload.py": workload.code });
    const request = { script: `${folder}/workload.py`, case: index, seed, functions };
    return (await callHarness(built, "sabotage.survey", request, z.array(surveySchema), timeoutSeconds)).reply;
  },
  inWorkload(workload, sabotage) {
    const module = '__import__("importlib").import_module("perfmine_harness.sabotage.kinds")';
    const bytes = Buffer.from(JSON.stringify(sabotage)).toString("hex");
    const call = `${module}.apply(__import__("json").loads(bytes.fromhex("${bytes}")))`;
    return { ...workload, code: `${workload.code}\n\n${call}\n` };
  },
  inTests: (recipe, sabotage) => ({
    ...recipe,
    env: { ...recipe.env, PERFMINE_SABOTAGE: JSON.stringify(sabotage) },
    test_args: [...recipe.test_args, "-pperfmine_harness.sabotage.plugin"],
  }),
};
