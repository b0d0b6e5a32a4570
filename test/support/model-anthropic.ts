import type { ServerResponse } from "node:http";
import type Anthropic from "@anthropic-ai/sdk";
import {
  halves,
  type Incoming,
  invalid,
  ModelServer,
  type Refused,
  type Said,
  schemasIn,
  sendJson,
  sendLines,
  textOf,
} from "./model-server.js";

export type MessageBody = Anthropic.MessageCreateParams;

export const ANTHROPIC_KEY = "key-of-the-scripted-anthropic-server";

type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string; signature: string }
  | { type: "tool_use"; id: string; name: string; input: unknown };

/** Messages and message batches. */
export class AnthropicServer extends ModelServer<MessageBody> {
  get environment(): Record<string, string> {
    return { ANTHROPIC_BASE_URL: this.url, ANTHROPIC_API_KEY: ANTHROPIC_KEY };
  }

  protected async handle({ route, headers, bytes }: Incoming, response: ServerResponse): Promise<Refused | undefined> {
    if (!headers["anthropic-version"]) return invalid("anthropic-version: header is required");
    if (route === "POST /v1/messages") {
      const body: MessageBody = JSON.parse(bytes.toString());
      const said = await this.reply(body, headers);
      if ("status" in said) return said;
      const number = body.messages.length;
      return body.stream ? stream(response, said, number) : sendJson(response, message(said, number));
    }
    if (route === "POST /v1/messages/batches") {
      const { requests }: Anthropic.Messages.BatchCreateParams = JSON.parse(bytes.toString());
      if (!requests.every(({ custom_id }) => /^[\w-]{1,64}$/.test(custom_id))) return invalid("custom_id is not valid");
      const id = `msgbatch_${this.batches.length}`;
      this.batches.push({ id, requests: requests.map(({ custom_id, params }) => ({ custom_id, body: params })) });
      return sendJson(response, { id, type: "message_batch", processing_status: "in_progress", results_url: null });
    }

    const [, id, results] = /^GET \/v1\/messages\/batches\/(\w+)(\/results)?$/.exec(route) ?? [];
    const batch = this.batches.find((each) => each.id === id);
    if (!batch) return { status: 404, error: { type: "not_found_error", message: `Nothing was found at ${route}` } };
    if (!results) {
      const processing_status = batch.results ? "ended" : "in_progress";
      const results_url = batch.results ? `${this.url}/v1/messages/batches/${id}/results` : null;
      return sendJson(response, { id, type: "message_batch", processing_status, results_url });
    }
    const lines = (batch.results ?? []).map(([custom_id, said]) => {
      if (!said) return { custom_id, result: { type: "expired" } };
      if ("status" in said) return { custom_id, result: { type: "errored", error: this.envelope(said) } };
      return { custom_id, result: { type: "succeeded", message: message(said, 0) } };
    });
    return sendLines(response, lines);
  }

  protected envelope({ error }: Refused): unknown {
    return { type: "error", error: { type: error.type ?? "api_error", message: error.message }, request_id: "req_1" };
  }

  protected textsOf({ system, messages }: MessageBody): string[] {
    return [system ?? "", ...messages.map(({ content }) => content)].map((content) => textsIn(content).join("\n"));
  }

  protected faultOf(body: MessageBody): string | undefined {
    const { max_tokens, messages, output_config } = body;
    if (!Number.isInteger(max_tokens)) return "max_tokens: Field required";
    if (messages.at(-1)?.role !== "user") return "The conversation must end with a user message";
    if (messages.flatMap(({ content }) => textsIn(content)).some((text) => text.trim() === "")) {
      return "messages: text content blocks must be non-empty";
    }
    if (JSON.stringify(body).split('"cache_control":').length > 5) return "At most 4 blocks may be marked for caching";
    let open: string[] = [];
    for (const { content } of messages) {
      const blocks = typeof content === "string" ? [] : content;
      const answered = blocks.flatMap((block) => (block.type === "tool_result" ? [block.tool_use_id] : []));
      if (answered.join() !== open.join()) return "Each call must have its result in the next message";
      open = blocks.flatMap((block) => (block.type === "tool_use" ? [block.id] : []));
    }
    const unsupported = schemasIn(output_config?.format?.schema).some(
      (node) =>
        "minimum" in node || "maxLength" in node || (node.type === "object" && node.additionalProperties !== false),
    );
    return unsupported ? "output_config.format.schema: a keyword is not supported" : undefined;
  }
}

function textsIn(content: string | { type: string; text?: string; content?: unknown }[]): string[] {
  if (typeof content === "string") return [content];
  return content.flatMap((block) => (Array.isArray(block.content) ? textsIn(block.content) : (block.text ?? [])));
}

function message(said: Said, number: number) {
  const { thinking, calls = [], ending } = said;
  const content: Block[] = [
    ...(thinking ? [{ type: "thinking", thinking, signature: `signed:${thinking}` } as const] : []),
    ...(textOf(said) ? [{ type: "text", text: textOf(said) } as const] : []),
    ...calls.map((call, index) => ({ type: "tool_use", id: `toolu_${number}_${index}`, ...call }) as const),
  ];
  const finished = calls.length > 0 ? "tool_use" : "end_turn";
  const stop_reason: Anthropic.StopReason =
    ending === "cut_off" ? "max_tokens" : ending === "refused" ? "refusal" : finished;
  const { input, output, cached = 0 } = said.usage ?? { input: 100, output: 20 };
  const usage = {
    input_tokens: input - cached,
    output_tokens: output,
    cache_read_input_tokens: cached,
    cache_creation_input_tokens: 0,
  } satisfies Partial<Anthropic.Usage>;
  return { id: "msg_1", type: "message", role: "assistant", model: "scripted", content, stop_reason, usage };
}

function stream(response: ServerResponse, said: Said, number: number): undefined {
  const whole = message(said, number);
  const send = (type: Anthropic.RawMessageStreamEvent["type"] | "ping" | "error", data: object = {}) =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);

  response.writeHead(200, { "content-type": "text/event-stream" });
  const usage = { ...whole.usage, output_tokens: 1 };
  send("message_start", { message: { ...whole, content: [], stop_reason: null, usage } });
  send("ping");
  for (const [index, block] of whole.content.entries()) {
    const [content_block, deltas] = inPieces(block);
    send("content_block_start", { index, content_block });
    for (const delta of deltas) send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  }
  if (said.ending === "overloaded") send("error", { error: { type: "overloaded_error", message: "Overloaded" } });
  else if (said.ending !== "unfinished") {
    const delta = { stop_reason: whole.stop_reason, stop_sequence: null };
    send("message_delta", { delta, usage: { output_tokens: whole.usage.output_tokens } });
    send("message_stop");
  }
  response.end();
}

function inPieces(block: Block): [Block, Anthropic.RawContentBlockDelta[]] {
  if (block.type === "text") {
    return [{ ...block, text: "" }, halves(block.text).map((text) => ({ type: "text_delta", text }))];
  }
  if (block.type === "tool_use") {
    const pieces = halves(JSON.stringify(block.input));
    return [{ ...block, input: {} }, pieces.map((partial_json) => ({ type: "input_json_delta", partial_json }))];
  }
  const { thinking, signature } = block;
  return [
    { ...block, thinking: "", signature: "" },
    [
      { type: "thinking_delta", thinking },
      { type: "signature_delta", signature },
    ],
  ];
}
