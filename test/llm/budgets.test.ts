import { describe, expect, it } from "vitest";
import { InputError } from "../../src/errors.js";
import { ModelStop } from "../../src/llm/contract.js";
import { type ChatBody, scriptedModel } from "../support/model.js";
import { about, judge, verdict, workspace, YES } from "./fixtures.js";

const texts = [..."abcdefghij"];
const costly = () => ({ json: YES, usage: { input: 50, output: 250 } });

describe("budgets", () => {
  it("count calls in flight, and use all the room that there is", async () => {
    const { server, open } = await workspace("openai", costly);
    const models = open({ max_tokens: 1_100, output_tokens: 250, concurrency: 10 });
    const results = await Promise.all(texts.map((text) => judge(models, text).catch((error) => error)));
    expect(results.filter((result) => result instanceof ModelStop)).toHaveLength(7);
    expect(results.at(-1).message).toMatch(/1100 tokens.*900 spent.*--max-tokens/);
    expect(server.requests).toHaveLength(3);
  });

  it("count what the same run spent before, until its account is closed", async () => {
    const { server, open } = await workspace("openai", costly);
    const settings = { max_tokens: 500, output_tokens: 250 };
    await judge(open(settings), "a");
    await expect(judge(open(settings), "b")).rejects.toThrow(ModelStop);
    await judge(open(settings, { runKey: "another" }), "c");

    const resumed = open({ ...settings, max_tokens: 800 });
    for (const text of ["a", "b"]) await judge(resumed, text);
    resumed.closeAccount();
    expect(resumed.spent()).toMatchObject([{ use: "classify", calls: 2, input_tokens: 100, cost: null }]);
    expect(open(settings).spent()).toEqual([]);
    expect(server.requests).toHaveLength(3);
  });

  it("lower the output limit near their end, and stop the run rather than blame a reply cut off by that", async () => {
    const { model, requests } = await scriptedModel([{ json: YES }, { text: "{", ending: "cut_off" }], {
      settings: { max_tokens: 1_000 },
    });
    await model.answer(about("a"), verdict);
    await expect(model.answer(about("b"), verdict)).rejects.toThrow(ModelStop);
    const limits = requests.map(({ body }: { body: ChatBody }) => body.max_completion_tokens ?? 16_000);
    expect(limits.map((limit) => limit > 600 && limit < 900)).toEqual([true, true]);
  });

  it("price each use, with cached input at its own price, and stop at max_cost", async () => {
    const usage = { input: 1_000, output: 100, cached: 600 };
    const { model, open } = await workspace("anthropic", () => ({ json: YES, usage }));
    const prices = [{ model, input: 1_000, output: 2_000, cache_read: 100 }];
    const models = open({ prices, max_cost: 1.5, output_tokens: 100 });
    await judge(models, "a");
    await models.session("workloads").model.answer(about("b"), verdict);
    expect(models.spent()).toMatchObject([
      { use: "classify", model, cost: expect.closeTo(0.66) },
      { use: "workloads", model, cost: expect.closeTo(0.66) },
    ]);
    await expect(judge(models, "c")).rejects.toThrow(/\$1\.5 .*\$1\.3200 spent.*--max-cost/);
  });

  it("refuse max_cost unless every model in use has a price", async () => {
    const { model, open } = await workspace("openai", []);
    const opening = () => open({ max_cost: 1, workloads: "openai/other", prices: [{ model, input: 1, output: 1 }] });
    expect(opening).toThrow(InputError);
    expect(opening).toThrow("price of openai/other");
  });

  it("keep no more calls in flight than `concurrency`", async () => {
    let [now, most] = [0, 0];
    const { open } = await workspace("openai", async () => {
      most = Math.max(most, ++now);
      await new Promise((resolve) => setTimeout(resolve, 10));
      now--;
      return { json: YES };
    });
    const models = open({ concurrency: 2 });
    await Promise.all(texts.map((text) => judge(models, text)));
    expect(most).toBeLessThanOrEqual(2);
  });
});
