import type { ServerResponse } from "node:http";
import type OpenAI from "openai";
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

export type ChatBody = OpenAI.ChatCompletionCreateParams;

export const OPENAI_KEY = "key-of-the-scripted-openai-server";
const HEAD = { id: "chatcmpl-1", created: 1, model: "scripted" };

/** Chat completions, files and batches. The types of its replies are the SDK's own. */
export class OpenAiServer extends ModelServer<ChatBody> {
  /** Set to false for a server that answers in one piece even when asked to stream. */
  streams = true;
  /** Makes the open batches fail with this message. */
  batchFailure: string | undefined;
  private readonly uploads: string[] = [];

  get environment(): Record<string, string> {
    return { OPENAI_BASE_URL: `${this.url}/v1`, OPENAI_API_KEY: OPENAI_KEY };
  }

  protected async handle({ route, headers, bytes }: Incoming, response: ServerResponse): Promise<Refused | undefined> {
    if (route === "POST /v1/chat/completions") {
      const body: ChatBody = JSON.parse(bytes.toString());
      const said = await this.reply(body, headers);
      if ("status" in said) return said;
      const number = body.messages.length;
      return body.stream && this.streams
        ? stream(response, said, number, body.stream_options?.include_usage === true)
        : sendJson(response, completion(said, number));
    }
    if (route === "POST /v1/files") {
      const type = { "content-type": headers["content-type"] ?? "" };
      const form = await new Response(new Uint8Array(bytes), { headers: type }).formData();
      const file = form.get("file") as File;
      if (form.get("purpose") !== "batch" || !file.name.endsWith(".jsonl")) return invalid("Not a batch's file");
      return sendJson(response, { id: `file-${this.uploads.push(await file.text()) - 1}`, object: "file" });
    }
    if (route === "POST /v1/batches") return this.createBatch(JSON.parse(bytes.toString()), response);

    const [, id, file] = /^GET \/v1\/(?:batches|files)\/(batch_\d+)(?:-(output|errors)\/content)?$/.exec(route) ?? [];
    const batch = this.batches.find((each) => each.id === id);
    if (!batch) return { ...invalid(`Nothing was found at ${route}`), status: 404 };
    if (!file) return sendJson(response, this.describe(batch.id));
    const lines = (batch.results ?? []).map(([custom_id, said]) => {
      if (!said) return { custom_id, response: null, error: { code: "batch_expired", message: "It ran out of time." } };
      const [status_code, body] = "status" in said ? [said.status, this.envelope(said)] : [200, completion(said, 0)];
      return { custom_id, response: { status_code, request_id: "req_1", body }, error: null };
    });
    return sendLines(
      response,
      lines.filter((line) => (line.response?.status_code === 200) === (file === "output")),
    );
  }

  protected envelope({ error }: Refused): unknown {
    return { error: { type: null, param: null, code: null, ...error } };
  }

  protected textsOf({ messages }: ChatBody): string[] {
    return messages.map(({ content }) => (typeof content === "string" ? content : ""));
  }

  protected faultOf({ messages, tools = [], response_format, stream, stream_options }: ChatBody): string | undefined {
    if (stream_options && !stream) return "stream_options needs stream to be true";
    let open: string[] = [];
    for (const message of messages) {
      if (message.role === "tool" ? !open.includes(message.tool_call_id) : open.length > 0) {
        return "Each call must be followed by one result with its id";
      }
      if (message.role === "tool") open = open.filter((id) => id !== message.tool_call_id);
      if (message.role === "assistant") open = (message.tool_calls ?? []).map(({ id }) => id);
    }
    if (open.length > 0) return "Each call must be followed by one result with its id";
    const strict = [
      ...tools.flatMap((tool) => (tool.type === "function" && tool.function.strict ? [tool.function.parameters] : [])),
      ...(response_format?.type === "json_schema" ? [response_format.json_schema.schema] : []),
    ];
    return strict.every(isStrict) ? undefined : "Invalid schema for strict mode";
  }

  private createBatch(parameters: OpenAI.BatchCreateParams, response: ServerResponse): Refused | undefined {
    const upload = this.uploads[Number(parameters.input_file_id.slice("file-".length))] ?? "";
    const requests: { custom_id: string; method: string; url: string; body: ChatBody }[] = upload
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    const valid = requests.every(
      ({ method, url, body }) => method === "POST" && url === parameters.endpoint && !body.stream,
    );
    if (!valid || parameters.completion_window !== "24h") return invalid("The batch is not valid");
    const id = `batch_${this.batches.length}`;
    this.batches.push({ id, requests });
    return sendJson(response, this.describe(id));
  }

  private describe(id: string): OpenAI.Batch {
    const results = this.batches.find((batch) => batch.id === id)?.results;
    const batch = { id, created_at: 1, completion_window: "24h", endpoint: "/v1/chat/completions", input_file_id: "" };
    if (this.batchFailure) {
      return { ...batch, object: "batch", status: "failed", errors: { data: [{ message: this.batchFailure }] } };
    }
    if (!results) return { ...batch, object: "batch", status: "in_progress" };
    const status = results.every(([, said]) => said) ? "completed" : "expired";
    return { ...batch, object: "batch", status, output_file_id: `${id}-output`, error_file_id: `${id}-errors` };
  }
}

function isStrict(root: unknown): boolean {
  const nodes = schemasIn(root);
  const closed = nodes
    .filter(({ type }) => type === "object")
    .every(
      ({ properties = {}, required = [], additionalProperties }) =>
        additionalProperties === false && Object.keys(properties).every((key) => required.includes(key)),
    );
  return nodes[0]?.type === "object" && closed && nodes.every((node) => !node.oneOf && !("default" in node));
}

function completion(said: Said, number: number): OpenAI.ChatCompletion {
  const calls = callsOf(said, number);
  const refused = said.ending === "refused";
  const message: OpenAI.ChatCompletionMessage = {
    role: "assistant",
    content: refused ? null : textOf(said) || null,
    refusal: refused ? "I cannot help with that." : null,
    ...(calls.length > 0 ? { tool_calls: calls } : {}),
  };
  const finish_reason = said.ending === "cut_off" ? "length" : calls.length > 0 ? "tool_calls" : "stop";
  const choices = [{ index: 0, message, finish_reason, logprobs: null } as const];
  if (said.usage === null) return { ...HEAD, object: "chat.completion", choices };
  const { input, output, cached = 0 } = said.usage ?? { input: 100, output: 20 };
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  const prompt_tokens_details = { cached_tokens: cached };
  return { ...HEAD, object: "chat.completion", choices, usage: { ...usage, prompt_tokens_details } };
}

function callsOf({ calls = [] }: Said, number: number): OpenAI.ChatCompletionMessageFunctionToolCall[] {
  return calls.map(({ name, input }, index) => ({
    id: `call_${number}_${index}`,
    type: "function",
    function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
  }));
}

function stream(response: ServerResponse, said: Said, number: number, withUsage: boolean): undefined {
  const { choices, usage } = completion(said, number);
  const { message, finish_reason } = choices[0] as OpenAI.ChatCompletion.Choice;
  const send = (data: unknown) => response.write(`data: ${JSON.stringify(data)}\n\n`);
  const chunk = (rest: Pick<OpenAI.ChatCompletionChunk, "choices" | "usage">) =>
    send({ ...HEAD, object: "chat.completion.chunk", ...rest } satisfies OpenAI.ChatCompletionChunk);
  const piece = (delta: OpenAI.ChatCompletionChunk.Choice.Delta) =>
    chunk({ choices: [{ index: 0, delta, finish_reason: null }] });

  response.writeHead(200, { "content-type": "text/event-stream" });
  piece({ role: "assistant", content: "" });
  for (const content of halves(message.content ?? "")) piece({ content });
  for (const refusal of halves(message.refusal ?? "")) piece({ refusal });
  for (const [index, { id, type, function: called }] of callsOf(said, number).entries()) {
    piece({ tool_calls: [{ index, id, type, function: { name: called.name, arguments: "" } }] });
    for (const half of halves(called.arguments)) piece({ tool_calls: [{ index, function: { arguments: half } }] });
  }
  if (said.ending === "overloaded") send({ error: { message: "The server is overloaded.", type: "server_error" } });
  else if (said.ending !== "unfinished") {
    chunk({ choices: [{ index: 0, delta: {}, finish_reason }] });
    if (withUsage && usage) chunk({ choices: [], usage });
    response.write("data: [DONE]\n\n");
  }
  response.end();
}
