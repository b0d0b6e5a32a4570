import { z } from "zod";
import type { Conversation, Tool } from "../../src/llm/contract.js";
import type { Models, ModelsOptions } from "../../src/llm/index.js";
import { Store } from "../../src/store/store.js";
import { type ModelSettingsInput, modelsOn } from "../support/model.js";
import { AnthropicServer } from "../support/model-anthropic.js";
import { OpenAiServer } from "../support/model-openai.js";
import type { Script } from "../support/model-server.js";

export const vendors = ["openai", "anthropic"] as const;
export type Vendor = (typeof vendors)[number];

export const verdict = z.object({ faster: z.boolean(), confidence: z.number().min(0).max(1) });
export const YES = { faster: true, confidence: 0.9 };

export const tools: Tool[] = [
  { name: "shell", description: "Runs a command.", input: z.object({ command: z.string() }) },
  { name: "give_up", description: "Ends the work.", input: z.object({}) },
];
export const LIST = { name: "shell", input: { command: "ls" } };

export function about(text = "Cache the parser"): Conversation {
  return { system: "Judge the change.", turns: [{ role: "user", text }] };
}

export function judge(models: Models, text?: string, sample?: number) {
  return models.session("classify").model.answer(about(text), verdict, sample);
}

/** A server and a store. Each `open` is another process on the same workspace. */
export async function workspace(vendor: Vendor, script: Script<unknown>) {
  const server = await (vendor === "openai" ? new OpenAiServer(script) : new AnthropicServer(script)).listen();
  const store = new Store(":memory:");
  const model = `${vendor}/unfamiliar-9.1`;
  const open = (settings: ModelSettingsInput = {}, options: Partial<ModelsOptions> = {}) =>
    modelsOn(server.environment, { default: model, ...settings }, { store, ...options });
  return { server, store, model, open };
}
