import { inspect } from "node:util";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { InfrastructureError } from "../../src/errors.js";
import { ASKS, BAD_ANSWERS_BEFORE_STOP } from "../../src/llm/answers.js";
import { TRIES } from "../../src/llm/caller.js";
import { BadAnswer, ModelStop } from "../../src/llm/contract.js";
import { invalid, type Refused, type Scripted } from "../support/model-server.js";
import { about, judge, LIST, tools, type Vendor, vendors, verdict, workspace, YES } from "./fixtures.js";

const errors: Record<Vendor, Record<"quota" | "limit" | "overload" | "overflow" | "no_model", Refused>> = {
  openai: {
    quota: {
      status: 429,
      error: { message: "You exceeded your current quota", type: "insufficient_quota", code: "insufficient_quota" },
    },
    limit: { status: 429, error: { message: "Rate limit reached", type: "requests", code: "rate_limit_exceeded" } },
    overload: { status: 503, error: { message: "The engine is currently overloaded", type: "server_error" } },
    overflow: invalid("This model's maximum context length is 128000 tokens.", { code: "context_length_exceeded" }),
    no_model: { status: 404, error: { message: "The model does not exist", code: "model_not_found" } },
  },
  anthropic: {
    quota: invalid("Your credit balance is too low to access the Anthropic API."),
    limit: { status: 429, error: { message: "This would exceed your rate limit", type: "rate_limit_error" } },
    overload: { status: 529, error: { message: "Overloaded", type: "overloaded_error" } },
    overflow: invalid("prompt is too long: 250000 tokens > 200000 maximum"),
    no_model: { status: 404, error: { message: "model: unfamiliar-9.1", type: "not_found_error" } },
  },
};

describe.each(vendors)("%s", (vendor) => {
  const { quota, limit, overload, overflow, no_model } = errors[vendor];

  it("streams a structured answer with a 32,000-token budget, and counts cached input as input", async () => {
    const { server, open } = await workspace(vendor, [{ json: YES, usage: { input: 900, output: 7, cached: 800 } }]);
    const session = open({ output_tokens: 32_000 }).session("classify");
    expect(await session.model.answer(about(), verdict)).toMatchObject({ value: YES, tokens: 907 });
    expect(session.usage()).toEqual({ calls: 1, input_tokens: 900, output_tokens: 7, estimated: false });
    const limitKey = vendor === "openai" ? "max_completion_tokens" : "max_tokens";
    expect(server.requests[0]?.body).toMatchObject({ model: "unfamiliar-9.1", stream: true, [limitKey]: 32_000 });
    expect(JSON.stringify(server.requests[0]?.body)).not.toMatch(/temperature|top_p/);
  });

  it("sends a schema with optional keys, defaults, bounds and unions in a form that strict mode accepts", async () => {
    const schema = z.object({
      note: z.string().max(9).optional(),
      count: z.int().min(1).default(1),
      steps: z.array(z.discriminatedUnion("is", [z.object({ is: z.literal("a") }), z.object({ is: z.literal("b") })])),
      parent: z.object({ name: z.string() }).nullable(),
    });
    const json = { note: "", count: 2, steps: [{ is: "b" }], parent: null };
    const { server, open } = await workspace(vendor, [{ json }]);
    expect((await open().session("classify").model.answer(about(), schema)).value).toEqual(json);
    expect(server.requests).toHaveLength(1);
    expect(JSON.stringify(server.requests[0]?.body)).toContain('"type":"json_schema"');
  });

  it("carries tool calls and their results, blank ones too, through a conversation", async () => {
    const { server, open } = await workspace(vendor, [
      { calls: [LIST, { name: "shell", input: { command: "cat 'é 🚀'" } }] },
      { text: "No way.", calls: [{ name: "give_up", input: {} }] },
    ]);
    const session = open().session("environment");
    const conversation = about();
    const { turn } = await session.model.act(conversation, tools);
    expect(turn.calls.map(({ input }) => input)).toEqual([{ command: "ls" }, { command: "cat 'é 🚀'" }]);
    const results = turn.calls.map(
      ({ id }, index) => ({ role: "tool", call_id: id, text: index ? "" : "a.py" }) as const,
    );
    conversation.turns.push(turn, ...results);
    const next = await session.model.act(conversation, tools);
    expect(next.turn).toMatchObject({ text: "No way.", calls: [{ name: "give_up", input: {} }] });
    expect(server.requests.map(({ text }) => text.includes("a.py"))).toEqual([false, true]);
    expect(session.exchanges().map(({ system, turns }) => ({ system, turns }))).toEqual([
      about(),
      { system: null, turns: results },
    ]);
  });

  it.each<[string, Scripted, string]>([
    ["cut off, though it parses", { json: YES, ending: "cut_off" }, "cut off"],
    ["refused", { ending: "refused" }, "refusal"],
    ["blank", { text: "" }, "empty"],
    ["not JSON", { text: "Yes, I think so." }, "not valid JSON"],
    ["outside the schema", { json: { faster: true, confidence: 7 } }, "confidence"],
  ])("never stores a reply that is %s", async (_name, reply, problem) => {
    const { server, open } = await workspace(vendor, ({ index }) => (index < ASKS ? reply : { json: YES }));
    const models = open();
    const session = models.session("classify");
    const error = await session.model.answer(about(), verdict).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(BadAnswer);
    expect(error).toMatchObject({ message: expect.stringContaining(problem), tokens: ASKS * 120 });
    expect(server.requests[1]?.last).toContain(problem);
    expect(session.exchanges().map(({ rejected }) => rejected?.includes(problem))).toEqual([true, true, true]);
    expect(models.spent()).toMatchObject([{ calls: ASKS }]);
    expect((await judge(open())).value).toEqual(YES);
  });

  it.each<[Scripted, string]>([
    [{ text: "I would list the files." }, "calls no tool"],
    [{ calls: [LIST, { name: "browse", input: {} }] }, "no tool browse"],
    [{ calls: [{ name: "shell", input: { cmd: "ls" } }] }, "input of shell"],
  ])("asks again after a faulty tool call (%#)", async (reply, problem) => {
    const { server, open } = await workspace(vendor, [reply, { calls: [LIST] }]);
    const answer = await open().session("environment").model.act(about(), tools);
    expect(answer).toMatchObject({ turn: { calls: [LIST] }, tokens: 240 });
    expect(server.requests[1]?.last).toContain(problem);
  });

  it("retries a rate limit, an overload, one in mid-stream and a stream with no end", async () => {
    const wrong = { faster: false, confidence: 1 };
    const { open } = await workspace(vendor, [
      limit,
      overload,
      { json: wrong, ending: "overloaded" },
      { json: wrong, ending: "unfinished" },
      { json: YES },
    ]);
    const models = open();
    expect(await judge(models)).toMatchObject({ value: YES, tokens: 120 });
    expect(models.spent()).toMatchObject([{ calls: 3, estimated: true }]);
  });

  it("counts what a broken stream had written", async () => {
    const { open } = await workspace(vendor, [{ text: "word ".repeat(600), ending: "overloaded" }, { json: YES }]);
    const models = open();
    await judge(models);
    expect(models.spent()[0]?.output_tokens).toBeGreaterThan(1000);
  });

  it("stops the run after bad answers in a row, not counting overflows, and can resume past them", async () => {
    const { server, open } = await workspace(vendor, ({ text }) =>
      text.includes("good") ? { json: YES } : text.includes("huge") ? overflow : { text: "Hm", ending: "cut_off" },
    );
    let models = open();
    async function fail(name: string, count: number) {
      for (let at = 0; at < count; at++) await expect(judge(models, `${name} ${at}`)).rejects.toThrow(BadAnswer);
    }
    await fail("early", BAD_ANSWERS_BEFORE_STOP - 1);
    await judge(models, "good");
    await fail("late", BAD_ANSWERS_BEFORE_STOP - 1);
    await fail("huge", 2);
    await expect(judge(models, "last")).rejects.toThrow(/in a row.*cut off.*model\.output_tokens/);
    const sent = server.routes.length;
    await expect(judge(models, "good too")).rejects.toThrow(ModelStop);
    expect(server.routes).toHaveLength(sent);

    models = open();
    await fail("late", BAD_ANSWERS_BEFORE_STOP - 1);
    await expect(judge(models, "last")).rejects.toThrow(BadAnswer);
    expect((await judge(models, "good too")).value).toEqual(YES);
  });

  it("takes the server's word for how long to wait", async () => {
    const { open } = await workspace(vendor, [{ ...limit, headers: { "retry-after": "0" } }, { json: YES }]);
    const signal = AbortSignal.timeout(50_000);
    expect((await judge(open({}, { backoffMs: 1e9, signal }))).value).toEqual(YES);
  });

  it("bounds the HTTP calls under lasting overload, and stops the run when call after call fails", async () => {
    const { server, open } = await workspace(vendor, () => overload);
    const models = open();
    await expect(judge(models, "a")).rejects.toThrow(InfrastructureError);
    expect(server.routes).toHaveLength(TRIES);
    await expect(judge(models, "b")).rejects.toThrow(InfrastructureError);
    await expect(judge(models, "c")).rejects.toThrow(ModelStop);
    await expect(judge(models, "d")).rejects.toThrow(/overloaded/i);
    expect(server.routes).toHaveLength(3 * TRIES);
  });

  it.each([quota, no_model])("stops after one call on $error.message", async (refused) => {
    const { server, open } = await workspace(vendor, [refused, { json: YES }]);
    const models = open({ concurrency: 1 });
    const thrown = await Promise.all(["a", "b", "c"].map((text) => judge(models, text).catch((error) => error)));
    expect(thrown.map((error) => error instanceof ModelStop)).toEqual([true, true, true]);
    expect(thrown[2].message).toContain(refused.error.message);
    expect(server.routes).toHaveLength(1);
    expect((await judge(open(), "a")).value).toEqual(YES);
  });

  it("keeps the key out of errors and transcripts when the server quotes it", async () => {
    const { server, open } = await workspace(vendor, ({ index, headers }) => {
      const sent = String(headers["x-api-key"] ?? headers.authorization);
      if (index === 0) return { text: sent, calls: [LIST] };
      return { status: 401, error: { type: "authentication_error", message: `Bad key ${sent}, or sk-ab***wxyz` } };
    });
    const session = open().session("environment");
    await session.model.act(about(), tools);
    const error = await session.model.act(about("more"), tools).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(ModelStop);
    expect(error.message).toContain(`${vendor.toUpperCase()}_API_KEY`);
    expect(JSON.stringify(server.requests[0]?.headers)).toContain("key-of-the");
    expect(inspect([error, session.exchanges()], { depth: null })).not.toMatch(/key-of-the|wxyz/);
  });

  it("treats a context overflow as one item's bad answer", async () => {
    const { server, open } = await workspace(vendor, [overflow, { json: YES }]);
    const models = open();
    await expect(judge(models, "long")).rejects.toThrow(BadAnswer);
    expect(server.routes).toHaveLength(1);
    expect((await judge(models, "short")).value).toEqual(YES);
  });

  it("repairs half a surrogate pair before sending", async () => {
    const { server, open } = await workspace(vendor, [{ json: YES }]);
    await judge(open(), "🚀🚀".slice(0, 3));
    expect(server.requests[0]?.last).toBe("🚀\uFFFD");
  });

  it("gives up a call in flight when the run is interrupted", async () => {
    const controller = new AbortController();
    const { server, open } = await workspace(vendor, () => {
      controller.abort(new Error("interrupted"));
      return new Promise(() => {});
    });
    await expect(judge(open({}, { signal: controller.signal }))).rejects.toThrow("interrupted");
    expect(server.routes).toHaveLength(1);
  });
});
