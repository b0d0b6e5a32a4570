// Has the harness profile the target and find edits in Python, and adds those of the extensions.

import { z } from "zod";
import { callHarness, findLastLine } from "../../common/harness.js";
import { chooseMutants, editTrialSchema, type TryEdits } from "../../common/mutation/choose.js";
import { surveyCompiled } from "../../common/mutation/compiled.js";
import {
  applySplices,
  type EditForm,
  FORMS,
  type MutationSurvey,
  type SourceEdit,
  type SurveyedFunction,
  writeTarget,
} from "../../common/mutation/edits.js";
import type { MutantProposals, MutantRequest } from "../../mutants.js";
import { type Built, changedCodeSchema } from "../../trees.js";
import { harnessCommand } from "../layout.js";
import { findRole } from "../roles.js";
import { surveyCython } from "./cython.js";

/** For the harness to start, and to write its reply after its own deadline. */
const SPARE_SECONDS = 30;

const surveySchema = z.object({
  functions: z.array(
    changedCodeSchema.omit({ direct: true }).extend({ own: z.number().nullable(), callers: z.array(z.number()) }),
  ),
  stacks: z.array(z.array(z.number())),
  /** Offsets count bytes. */
  edits: z.array(
    z.object({
      form: z.enum(Object.keys(FORMS) as EditForm[]),
      owner: z.number(),
      span: z.tuple([z.number(), z.number()]),
      splices: z.array(z.tuple([z.number(), z.number(), z.string()])),
      share: z.number().nullable(),
      promise: z.number(),
    }),
  ),
  notes: z.array(z.string()),
});

export async function proposeMutants(base: Built, request: MutantRequest): Promise<MutantProposals> {
  const target = { ...(await writeTarget(base, request, "workload.py")), seconds: request.timeoutSeconds };

  const interpreted = await surveyPython(base, request, target);
  const survey = joinSurveys(interpreted, [await surveyCompiled(request), await surveyCython(request)]);
  const tryEdits: TryEdits = async (edits) => {
    const tried = edits.filter(({ owner }) => isPython(owner.path));
    if (tried.length === 0) return [];
    const texts = tried.map(({ owner: { path }, splices }) => ({
      path,
      text: applySplices(survey.texts.get(path) ?? "", splices),
    }));
    const seconds = target.seconds + SPARE_SECONDS;
    const runner = harnessCommand(base, "mutation.trials");
    const { reply } = await callHarness(runner, { ...target, edits: texts }, z.array(editTrialSchema), seconds);
    return edits.map((edit) => reply?.[tried.indexOf(edit)] ?? null);
  };
  return chooseMutants(survey, request.changed, tryEdits);
}

function isPython(path: string): boolean {
  return path.endsWith(".py");
}

async function surveyPython(base: Built, request: MutantRequest, target: { seconds: number }): Promise<MutationSurvey> {
  const { source, tree } = request;
  const isSource = (path: string) => findRole(path) === "source" || request.changed.some((code) => code.path === path);
  const sources = (await source.listFiles(tree)).filter((path) => isPython(path) && isSource(path));
  const question = { ...target, sources, changed: request.changed.filter(({ path }) => isPython(path)) };
  const seconds = target.seconds + SPARE_SECONDS;
  const { reply, log } = await callHarness(harnessCommand(base, "mutation.survey"), question, surveySchema, seconds);
  const texts = new Map<string, string>();
  if (!reply) {
    return { functions: [], edits: [], texts, notes: [`the search for edits failed: ${findLastLine(log)}`] };
  }

  const functions = reply.functions.map((each): SurveyedFunction => ({ ...each, callers: [] }));
  const numbered = (number: number) => functions[number] as SurveyedFunction;
  for (const [number, { callers }] of reply.functions.entries()) numbered(number).callers = callers.map(numbered);
  const files = new Map<string, Buffer>();
  const edits: SourceEdit[] = [];
  for (const { owner: number, span, splices, ...edit } of reply.edits) {
    const owner = numbered(number);
    const data = files.get(owner.path) ?? (await source.readFile(tree, owner.path)) ?? Buffer.alloc(0);
    const text = texts.get(owner.path) ?? data.toString();
    files.set(owner.path, data);
    texts.set(owner.path, text);
    const at = (offset: number) => (text.length === data.length ? offset : data.toString("utf8", 0, offset).length);
    const placed = splices.map(([from, to, code]) => ({ from: at(from), to: at(to), text: code }));
    edits.push({ ...edit, owner, from: at(span[0]), to: at(span[1]), splices: placed });
  }
  // A profile that failed leaves its error in the log.
  const notes = reply.notes.length > 0 && /^Traceback/m.test(log) ? [...reply.notes, findLastLine(log)] : reply.notes;
  return { functions, stacks: reply.stacks.map((stack) => stack.map(numbered)), edits, texts, notes };
}

/** The profile does not see into compiled code, whose time it gives to the Python function that called it. */
function joinSurveys(interpreted: MutationSurvey, compiled: MutationSurvey[]): MutationSurvey {
  const [caller] = interpreted.functions.toSorted((a, b) => (b.own ?? 0) - (a.own ?? 0));
  if (caller) for (const callee of compiled.flatMap(({ functions }) => functions)) callee.callers.push(caller);
  const all = [interpreted, ...compiled];
  return {
    functions: all.flatMap(({ functions }) => functions),
    stacks: interpreted.stacks,
    edits: all.flatMap(({ edits }) => edits),
    texts: new Map(all.flatMap(({ texts }) => [...texts])),
    notes: all.flatMap(({ notes }) => notes),
  };
}
