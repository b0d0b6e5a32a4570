import { resolve } from "node:path";
import { InputError } from "../errors.js";
import { Account, type ModelStore, type Spending } from "./account.js";
import { Answers } from "./answers.js";
import { Batches } from "./batches.js";
import { Caller, Endpoint } from "./caller.js";
import { type ModelUse, modelUses } from "./contract.js";
import { Prompts } from "./prompts.js";
import { AnswerFolder } from "./providers/files.js";
import type { Asker } from "./question.js";
import { type ModelSession, openSession } from "./session.js";
import { chooseModel, type ModelSettings } from "./settings.js";

const FILES = "files/";

export interface ModelsOptions {
  settings: ModelSettings;
  /** The jobs that this command has. The default is `modelUses`. */
  uses?: readonly ModelUse[];
  store: ModelStore;
  /** `files/NAME` keeps its requests and answers in DIRECTORY/NAME. */
  directory: string;
  /** The same for a run and its resumption, whatever their budgets. */
  runKey: string;
  /** Keeps apart the patches of checkpoints that take turns on one server, under one model's name. */
  solverName?: string;
  dryRun?: boolean;
  signal?: AbortSignal;
  onEvent?(event: { type: "note"; text: string }): void;
  /** Where keys and base URLs are read. The default is `process.env`. */
  environment?: Record<string, string | undefined>;
  /** The wait before the first retry, which then doubles. */
  backoffMs?: number;
}

export interface Models {
  has(use: ModelUse): boolean;
  /** JSON for a stage's key. */
  identity(use: ModelUse, prompts: string[]): Omit<Asker, "use"> & { prompts: Record<string, string> };
  session(use: ModelUse): ModelSession;
  /** Submits queued batch requests and polls batches in flight. True if pending items are worth running again. */
  flush(): Promise<boolean>;
  /** What this run has paid for, before a resume too. Stored answers are free. */
  spent(): Spending[];
  /** Call when the run has finished, so that the next one with the same key starts from nothing. */
  closeAccount(): void;
  /** The calls that a dry run would have made first. Output is counted at its limit, `output_tokens`. */
  estimate(): Spending[];
}

/** Contacts nobody. Throws InputError if the settings cannot work. */
export function openModels(options: ModelsOptions): Models {
  const { settings, dryRun = false, signal, environment = process.env, backoffMs = 1_000 } = options;
  const names = [...new Set((options.uses ?? modelUses).flatMap((use) => chooseModel(settings, use) ?? []))];
  checkPrices(settings, names);
  const prompts = new Prompts(settings.prompts);
  prompts.checkNames();
  const store: ModelStore = dryRun ? { get: (key) => options.store.get(key), put() {} } : options.store;
  const account = new Account(settings, store, options.runKey);

  function openSource(name: string): AnswerFolder | { caller: Caller; batches: Batches } {
    if (name.startsWith(FILES)) {
      const folder = resolve(options.directory, name.slice(FILES.length));
      return new AnswerFolder(folder, settings.wait_seconds, signal, (text) =>
        options.onEvent?.({ type: "note", text }),
      );
    }
    const caller = new Caller(new Endpoint(name, environment), { settings, account, backoffMs, signal });
    const batches = new Batches(caller, store, account, settings.output_tokens, signal);
    account.countHeld(() => batches.held());
    return { caller, batches };
  }
  const answers = new Map(
    names.map((name) => [name, new Answers(name, openSource(name), { settings, store, account, prompts, dryRun })]),
  );

  function chosen(use: ModelUse): { asker: Omit<Asker, "use">; from: Answers } {
    const model = chooseModel(settings, use);
    const from = model === null ? undefined : answers.get(model);
    if (model === null || !from) throw new Error(`No model is set for ${use}`);
    const server = model.startsWith(FILES) ? undefined : new Endpoint(model, environment).server;
    const label = server !== undefined && use === "attempt" ? options.solverName : undefined;
    return { asker: { model, server, label, replicate: settings.replicate }, from };
  }

  return {
    has: (use) => chooseModel(settings, use) !== null,
    identity: (use, templates) => ({
      ...chosen(use).asker,
      prompts: Object.fromEntries(templates.map((name) => [name, prompts.text(name)])),
    }),
    session(use) {
      const { asker, from } = chosen(use);
      return openSession({ use, ...asker }, from, prompts, account);
    },
    async flush() {
      let news = false;
      for (const each of dryRun ? [] : answers.values()) news = (await each.flush()) || news;
      return news;
    },
    spent: () => account.spent(),
    closeAccount: () => account.close(),
    estimate: () => account.summary([...answers.values()].flatMap(({ unasked }) => [...unasked.values()])),
  };
}

function checkPrices({ max_cost, prices }: ModelSettings, names: string[]): void {
  const unpriced = names.find((name) => !prices.some(({ model }) => model === name));
  if (max_cost === null || unpriced === undefined) return;
  throw new InputError(
    `--max-cost needs the price of ${unpriced}. Give it in US dollars per million tokens, as in ` +
      `--set 'model.prices=[{model: ${unpriced}, input: X, output: Y}]', or use --max-tokens.`,
  );
}
