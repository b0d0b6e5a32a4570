import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { AnswerPending, ModelStop } from "../../src/llm/contract.js";
import type { ModelsOptions } from "../../src/llm/index.js";
import { Store } from "../../src/store/store.js";
import { type ModelSettingsInput, modelsOn } from "../support/model.js";
import { scratchDirectory } from "../support/repository.js";
import { about, judge, LIST, tools, YES } from "./fixtures.js";

function workspace() {
  const shared = { directory: scratchDirectory(), store: new Store(":memory:") };
  const open = (settings: ModelSettingsInput = {}, options: Partial<ModelsOptions> = {}) =>
    modelsOn({}, { default: "files/me", ...settings }, { ...shared, ...options });
  return { folder: join(shared.directory, "me"), open };
}

/** Reads the request that a pending call names, and finds in it where to answer. */
async function requestOf(call: Promise<unknown>): Promise<{ text: string; answer: string }> {
  const error = await call.catch((thrown) => thrown);
  expect(error).toBeInstanceOf(AnswerPending);
  const text = readFileSync((error as Error).message, "utf8");
  return { text, answer: /^Save the JSON as (.+)$/m.exec(text)?.[1] ?? "" };
}

describe("files", () => {
  it("leaves a self-contained request, and takes up its answer in a later run", async () => {
    const { folder, open } = workspace();
    const { text, answer } = await requestOf(judge(open()));
    expect(text).toMatch(/Judge the change\..*Cache the parser.*"confidence"/s);
    writeFileSync(answer, `\uFEFF${JSON.stringify(YES)}\n`);

    const models = open();
    expect((await judge(models)).value).toEqual(YES);
    expect(models.spent()).toMatchObject([{ calls: 1, estimated: true, cost: null }]);
    expect((await judge(open())).value).toEqual(YES);
    expect(readdirSync(folder)).toEqual(["answered"]);
    expect(readdirSync(join(folder, "answered"))).toHaveLength(2);
  });

  it("reports an invalid answer beside it, keeps it, and stays pending until it is corrected", async () => {
    const models = workspace().open();
    const { answer } = await requestOf(judge(models));
    const report = answer.replace("answer.json", "error.txt");
    expect(await models.flush()).toBe(false);
    writeFileSync(answer, '{"faster": "yes"}');
    expect(await models.flush()).toBe(true);
    await expect(judge(models)).rejects.toThrow(AnswerPending);
    expect(readFileSync(report, "utf8")).toMatch(/faster.*confidence/s);
    expect(readFileSync(answer, "utf8")).toBe('{"faster": "yes"}');
    expect(await models.flush()).toBe(false);

    writeFileSync(answer, JSON.stringify(YES));
    expect(await models.flush()).toBe(true);
    expect((await judge(models)).value).toEqual(YES);
    expect(existsSync(report)).toBe(false);
  });

  it("says which request it waits for, and that an answer was not accepted", async () => {
    const said: string[] = [];
    const models = workspace().open({ wait_seconds: 600 }, { onEvent: ({ text }) => said.push(text) });
    const asking = judge(models);
    await expect.poll(() => said).toEqual([expect.stringMatching(/^Waiting up to 600 s for an answer to \//)]);
    const answer = `${said[0]?.replace(/.*? answer to (.*)request\.md$/, "$1")}answer.json`;
    writeFileSync(answer, "{}");
    await expect.poll(() => said[1]).toMatch(/not accepted: see .*error\.txt$/);
    writeFileSync(answer, JSON.stringify(YES));
    expect((await asking).value).toEqual(YES);
  });

  it("gives each sample its own request, and says which it is", async () => {
    const models = workspace().open();
    const [first, third] = [await requestOf(judge(models)), await requestOf(judge(models, undefined, 2))];
    expect(third.answer).not.toBe(first.answer);
    expect(third.text).toContain("sample 3");
  });

  it("carries on a conversation with tools, to the same request in every run", async () => {
    const { open } = workspace();
    const agent = async () => {
      const { model } = open().session("environment");
      const conversation = about();
      const { turn } = await model.act(conversation, tools);
      conversation.turns.push(turn, { role: "tool", call_id: turn.calls[0]?.id ?? "", text: "a.py" });
      return model.act(conversation, tools);
    };
    const first = await requestOf(agent());
    expect(first.text).toContain("Tool shell: Runs a command.");
    writeFileSync(first.answer, JSON.stringify({ calls: [LIST] }));
    const second = await requestOf(agent());
    expect(second.text).toMatch(/"command":"ls".*Result of call 1 \(shell\):\na\.py/s);
    expect(await requestOf(agent())).toEqual(second);
  });

  it("waits for an answer if told to, and can be interrupted", async () => {
    const { folder, open } = workspace();
    const controller = new AbortController();
    const models = open({ wait_seconds: 600 }, { signal: controller.signal });
    const waiting = judge(models);
    const request = await vi.waitUntil(
      () => existsSync(folder) && readdirSync(folder).find((name) => name.endsWith(".request.md")),
      { timeout: 60_000 },
    );
    writeFileSync(join(folder, request.replace("request.md", "answer.json")), JSON.stringify(YES));
    expect((await waiting).value).toEqual(YES);
    controller.abort(new Error("interrupted"));
    await expect(judge(models, "other")).rejects.toThrow("interrupted");
  });

  it("writes no request in a dry run or past the budget", async () => {
    const { folder, open } = workspace();
    await expect(judge(open({}, { dryRun: true }))).rejects.toThrow(AnswerPending);
    await expect(judge(open({ max_tokens: 10 }))).rejects.toThrow(ModelStop);
    expect(existsSync(folder)).toBe(false);
  });
});
