import { z } from "zod";
import type { Task } from "../../formats/task.js";
import { BadAnswer, catchBadAnswer, continueWith } from "../../llm/contract.js";
import { cut } from "../../llm/cut.js";
import { sha256 } from "../../store/hash.js";
import type { ModelStage } from "../contract.js";
import { findLeaks } from "../leaks.js";
import { nameMetrics, statementTemplate, writeStatement } from "../statement.js";

const mostAttempts = 3;
const longestMessage = 6000;
const longestWorkload = 12_000;
const descriptionLength = { least: 40, most: 1500 };

const answerSchema = z.object({ giveaways: z.array(z.string()), description: z.string() });

interface StatementInput {
  task: Task;
  /** The change's message. */
  message: string;
}

export interface StatementStory {
  /** In order. One with no problems is the last, and was used. */
  attempts: { description: string | null; problems: string[] }[];
}

/** Has a model write the statement's opening. The workload and the rules stay the template's, and no task is dropped. */
export const statementStage: ModelStage<StatementInput, null, Task, never, StatementStory> = {
  name: "curate",
  version: `statement 4-${sha256(statementTemplate)}`,
  runsCode: false,
  reasons: {},
  use: "statement",
  prompts: ["statement", "statement-retry"],
  async run({ task, message }, _settings, { model }) {
    const example = task.workloads.find((workload) => workload.example);
    if (!example) throw new Error(`The task ${task.instance_id} has no example workload.`);
    let conversation = model.begin("statement", {
      repo: task.repo,
      metrics: nameMetrics(task.improves),
      code: cut(example.code, longestWorkload),
      message: cut(message, longestMessage),
    });

    const story: StatementStory = { attempts: [] };
    const edited = task.evidence.hardening?.edited;
    const giveaways: string[] = [];
    while (story.attempts.length < mostAttempts) {
      const reply = await model.answer(conversation, answerSchema).catch(catchBadAnswer);
      // The provider has already asked again, and a measured task is worth more than its wording.
      if (reply instanceof BadAnswer) {
        story.attempts.push({ description: null, problems: [reply.message] });
        break;
      }
      const description = reply.value.description.trim();
      giveaways.push(...reply.value.giveaways);
      const leaks = findLeaks(description, { task, message, example: example.code, giveaways, edited });
      const problems = [...checkForm(description), ...leaks.map(({ kind, text }) => `${kind}: ${text}`)];
      story.attempts.push({ description, problems });
      if (problems.length === 0) {
        const problem_statement = writeStatement(task, description);
        const output = { ...task, problem_statement, flags: [...task.flags, "model_written_statement"] };
        return { status: "kept", output, story };
      }
      conversation = continueWith(conversation, reply.turn, model.render("statement-retry", { leaks: problems }));
    }
    return { status: "kept", output: task, story };
  },
};

function checkForm(description: string): string[] {
  const { least, most } = descriptionLength;
  return [
    ...(description.length < least || description.length > most ? [`length: not ${least} to ${most} characters`] : []),
    ...(/```|~~~/.test(description) ? ["form: a code block"] : []),
  ];
}
