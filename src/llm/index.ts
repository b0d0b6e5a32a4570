import type { Models, ModelsOptions } from "./models.js";
import { Prompts } from "./prompts.js";
import { modelFor } from "./settings.js";

export type { Exchange, ModelSession, ModelStore, Models, ModelsOptions, Spending, Usage } from "./models.js";
export { type ModelSettings, modelSettingsSchema } from "./settings.js";

/** Contacts nobody. Throws InputError if the settings cannot work. */
export function openModels({ settings }: ModelsOptions): Models {
  const prompts = new Prompts(settings.prompts);
  return {
    has: (use) => modelFor(settings, use) !== null,
    identity: (use, names) => ({
      model: modelFor(settings, use) ?? "none",
      replicate: settings.replicate,
      prompts: Object.fromEntries(names.map((name) => [name, prompts.text(name)])),
    }),
    session() {
      throw new Error("No provider is available yet");
    },
    flush: async () => false,
    spent: () => [],
    closeAccount() {},
    estimate: () => [],
  };
}
