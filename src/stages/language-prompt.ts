import { getEcosystem } from "../ecosystems/registry.js";

/** The template that says what a script looks like in one language, whether it is a workload or a probe. */
export function nameLanguagePrompt(ecosystem: string): string {
  return getEcosystem(ecosystem).drivers ? "workload-program" : `workload-${ecosystem}`;
}
