import type { Conversation, Model } from "../../../src/llm/contract.js";
import { Prompts } from "../../../src/llm/prompts.js";

export function scriptedModel(answers: unknown[]): { model: Model; asked: Conversation[] } {
  const prompts = new Prompts();
  const asked: Conversation[] = [];
  const model: Model = {
    begin: (name, values) => prompts.begin(name, values),
    render: (name, values) => prompts.render(name, values),
    async answer(conversation, schema) {
      const answer = answers[asked.push(conversation) - 1];
      if (answer instanceof Error) throw answer;
      return {
        value: schema.parse(answer),
        turn: { role: "assistant", text: JSON.stringify(answer), calls: [] },
        tokens: 1,
      };
    },
    act: () => Promise.reject(new Error("no tools")),
  };
  return { model, asked };
}
