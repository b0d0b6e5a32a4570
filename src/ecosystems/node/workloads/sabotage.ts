import { randomUUID } from "node:crypto";
import { z } from "zod";
import type { Built } from "../../contract.js";
import { type Saboteur, type Survey, surveySchema } from "../../sabotage.js";
import { functionsIn, parseScript, wrapping } from "../changes/syntax.js";
import { callHarness } from "../harness-call.js";
import { treePath } from "../layout.js";
import { withPackages } from "./sampler.js";

export const saboteur: Saboteur = {
  async survey(built, { workload, index, seed, functions, timeoutSeconds }) {
    const folder = `${built.sandbox.paths.scratch}/survey-${randomUUID()}`;
    await built.sandbox.writeFiles(folder, { ...workload.files, "workload.mjs": workload.code });
    const request = { script: `${folder}/workload.mjs`, case: index, seed, functions };
    const schema = z.array(surveySchema);
    const { reply } = await callHarness(withPackages(built), "sabotage/survey.cjs", request, schema, timeoutSeconds);
    return reply && Promise.all(reply.map((survey) => withSourceEdit(built, survey)));
  },
  // The hook has to be in place before the script's imports, so the sampler looks for this file.
  inWorkload: (workload, sabotage) => ({
    ...workload,
    files: { ...workload.files, "perfmine-sabotage.json": JSON.stringify(sabotage) },
  }),
  inTests: (recipe, sabotage) => ({
    ...recipe,
    env: {
      ...recipe.env,
      PERFMINE_SABOTAGE: JSON.stringify(sabotage),
      PERFMINE_PRELOAD: "sabotage/preload.cjs",
      PERFMINE_EDITOR: "sabotage/editor.mjs",
    },
  }),
};

/** Tests often load TypeScript, which only this side can parse. So `shape` also carries the edit that hooks the source. */
async function withSourceEdit({ sandbox }: Built, survey: Survey): Promise<Survey> {
  const { path, name, first_line } = survey.function;
  const text = (await sandbox.readFile(`${treePath(sandbox.paths)}/${path}`))?.toString() ?? "";
  const program = parseScript(path, text);
  const found = (program ? functionsIn(program) : []).find(
    (each) => each.name === name && each.holder.loc.start.line === first_line,
  );
  return { ...survey, shape: `${survey.shape} ${JSON.stringify(found ? wrapping(found.node, 0) : [])}` };
}
