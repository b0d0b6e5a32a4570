import { describe, expect, it } from "vitest";
import { AnswerPending, ModelStop } from "../../src/llm/contract.js";
import type { Models } from "../../src/llm/index.js";
import { modelsOn, OpenAiServer } from "../support/model.js";
import { invalid } from "../support/model-server.js";
import { about, judge, vendors, verdict, workspace, YES } from "./fixtures.js";

const BATCH = { batch: true };
const byText = ({ last }: { last: string }) => ({ json: { faster: last === "a", confidence: 1 } });

/** Each text's verdict, or "pending". */
function outcomes(models: Models, ...texts: string[]): Promise<unknown[]> {
  const pendingOr = (error: unknown) => (error instanceof AnswerPending ? "pending" : error);
  return Promise.all(texts.map((text) => judge(models, text).then(({ value }) => value.faster, pendingOr)));
}

describe.each(vendors)("a batch of %s", (vendor) => {
  it("survives a restart, is submitted once, and gives each item its own answer", async () => {
    const { server, model, open } = await workspace(vendor, byText);
    const first = open(BATCH);
    expect(await outcomes(first, "a", "b", "a")).toEqual(["pending", "pending", "pending"]);
    expect(await Promise.all([first.flush(), first.flush()])).toEqual([false, false]);

    const second = open(BATCH);
    await expect(judge(second, "a")).rejects.toThrow(server.batches[0]?.id);
    expect(await second.flush()).toBe(false);
    await server.finishBatches();
    expect([await second.flush(), await second.flush()]).toEqual([true, false]);

    const third = open({ ...BATCH, prices: [{ model, input: 1e4, output: 0, batch_factor: 0.5 }] });
    expect(await outcomes(third, "a", "b")).toEqual([true, false]);
    expect(await outcomes(open(), "a", "b")).toEqual([true, false]);
    expect(server.batches.map(({ requests }) => requests.length)).toEqual([2]);
    expect(server.requests).toHaveLength(2);
    expect(third.spent()).toMatchObject([{ calls: 2, input_tokens: 200, cost: 1 }]);
  });

  it("has errors and bad replies asked directly, and expired requests submitted again", async () => {
    const script = [invalid("Not so"), { text: "{", ending: "cut_off" } as const, { json: YES }, { json: YES }];
    const { server, open } = await workspace(vendor, script);
    const models = open(BATCH);
    await outcomes(models, "a", "b", "c");
    await models.flush();
    await server.finishBatches(2);
    await models.flush();
    expect(await outcomes(models, "a", "b", "c")).toEqual([true, true, "pending"]);
    await models.flush();
    expect(server.batches.map(({ requests }) => requests.length)).toEqual([3, 1]);
  });

  it("holds its share of the budget while in flight, across a restart", async () => {
    const { server, open } = await workspace(vendor, () => ({ json: YES, usage: { input: 100, output: 1_000 } }));
    const settings = { ...BATCH, max_tokens: 2_400, output_tokens: 1_000 };
    const first = open(settings);
    await outcomes(first, "a", "b", "c");
    await first.flush();
    const second = open(settings);
    await expect(second.session("workloads").model.answer(about(), verdict)).rejects.toThrow("held for a batch");
    await server.finishBatches();
    await second.flush();
    expect(await outcomes(second, "a", "b", "c")).toEqual([true, true, "pending"]);
    await expect(second.flush()).rejects.toThrow(ModelStop);
    expect(server.batches.map(({ requests }) => requests.length)).toEqual([2]);
  });

  it("stops the run where the server takes none", async () => {
    const { server, open } = await workspace(vendor, []);
    server.intercept = () => ({ status: 404, error: { message: "Not found" } });
    const models = open(BATCH);
    await outcomes(models, "a");
    await expect(models.flush()).rejects.toThrow("Set model.batch to false");
  });

  it("is forgotten, with a stop, once the vendor no longer has it", async () => {
    const { server, open } = await workspace(vendor, []);
    const models = open(BATCH);
    await outcomes(models, "a");
    await models.flush();
    server.batches.length = 0;
    await expect(models.flush()).rejects.toThrow(ModelStop);
    const resumed = open(BATCH);
    await outcomes(resumed, "a");
    await resumed.flush();
    expect(server.batches).toHaveLength(1);
  });
});

it("stops the run with the cause when a whole batch fails", async () => {
  const server = await new OpenAiServer([]).listen();
  const models = modelsOn(server.environment, { ...BATCH, default: "openai/m" });
  await outcomes(models, "a");
  await models.flush();
  server.batchFailure = "Enqueued token limit reached";
  await expect(models.flush()).rejects.toThrow(/batch_0.*Enqueued token limit reached/);
});
