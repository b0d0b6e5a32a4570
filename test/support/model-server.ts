import { createServer, type IncomingHttpHeaders, type Server, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll } from "vitest";
import type { JsonSchema } from "../../src/llm/provider.js";

/** What the scripted model says. */
export interface Said {
  /** A structured answer. */
  json?: unknown;
  text?: string;
  calls?: { name: string; input: unknown }[];
  thinking?: string;
  /** `unfinished` closes the stream with no end event, and `overloaded` sends an error event in mid-stream. */
  ending?: "cut_off" | "refused" | "unfinished" | "overloaded";
  /** The default is 100 and 20, none of it cached. null reports no usage. */
  usage?: { input: number; output: number; cached?: number } | null;
}

/** An HTTP error. The server puts `error` in its vendor's envelope. */
export interface Refused {
  status: number;
  error: { message: string; type?: string; code?: string; param?: string };
  headers?: Record<string, string>;
}

export type Scripted = Said | Refused;

export interface Seen<Body> {
  body: Body;
  headers: IncomingHttpHeaders;
  /** The text of every message, the system's included. */
  text: string;
  /** The text of the last message. */
  last: string;
  /** How many requests came before it. */
  index: number;
}

/** Replies in order, or a function of the request. */
export type Script<Body> = Scripted[] | ((request: Seen<Body>) => Scripted | Promise<Scripted>);

export interface Incoming {
  route: string;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
}

const listening: Server[] = [];
afterAll(() => {
  for (const server of listening.splice(0)) server.close().closeAllConnections();
});

/** A vendor's API on loopback, which closes when the test file ends. */
export abstract class ModelServer<Body> {
  url = "";
  /** Requests for a reply, whether direct or in a batch. */
  readonly requests: Seen<Body>[] = [];
  /** Every HTTP call, as "POST /v1/...". */
  readonly routes: string[] = [];
  readonly batches: { id: string; requests: { custom_id: string; body: Body }[]; results?: [string, Scripted?][] }[] =
    [];
  /** Can turn down any HTTP call before it is handled. */
  intercept: (route: string) => Refused | undefined = () => undefined;

  constructor(public script: Script<Body>) {}

  /** The variables that point perfmine at this server. */
  abstract get environment(): Record<string, string>;

  async listen(): Promise<this> {
    const server = createServer(async (request, response) => {
      const route = `${request.method} ${request.url}`;
      this.routes.push(route);
      try {
        const incoming = { route, headers: request.headers, bytes: Buffer.concat(await request.toArray()) };
        const refused = this.intercept(route) ?? (await this.handle(incoming, response));
        if (refused) sendJson(response, this.envelope(refused), refused.status, refused.headers);
      } catch (error) {
        sendJson(response, this.envelope(invalid(`The test's server failed: ${error}`)), 418);
      }
    });
    listening.push(server);
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    return this;
  }

  /** Ends the open batches. Requests after the first `most` of each expire. */
  async finishBatches(most = Number.POSITIVE_INFINITY): Promise<void> {
    for (const batch of this.batches.filter(({ results }) => !results)) {
      const results: [string, Scripted?][] = [];
      for (const [index, { custom_id, body }] of batch.requests.entries()) {
        results.push(index < most ? [custom_id, await this.reply(body, {})] : [custom_id]);
      }
      // Neither vendor keeps the order.
      batch.results = results.reverse();
    }
  }

  protected async reply(body: Body, headers: IncomingHttpHeaders): Promise<Scripted> {
    const texts = this.textsOf(body);
    const seen = { body, headers, text: texts.join("\n"), last: texts.at(-1) ?? "", index: this.requests.length };
    this.requests.push(seen);
    const fault = /\p{Surrogate}/u.test(seen.text) ? "The request body is not valid JSON" : this.faultOf(body);
    if (fault) return invalid(fault);
    if (!Array.isArray(this.script)) return this.script(seen);
    return this.script[seen.index] ?? { status: 418, error: { message: `The script has no reply ${seen.index + 1}` } };
  }

  protected abstract handle(incoming: Incoming, response: ServerResponse): Promise<Refused | undefined>;
  protected abstract envelope(refused: Refused): unknown;
  protected abstract textsOf(body: Body): string[];
  /** Why the vendor would answer 400. */
  protected abstract faultOf(body: Body): string | undefined;
}

export function invalid(message: string, rest: Partial<Refused["error"]> = {}): Refused {
  return { status: 400, error: { message, type: "invalid_request_error", ...rest } };
}

export function sendJson(response: ServerResponse, value: unknown, status = 200, headers = {}): undefined {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));
}

export function sendLines(response: ServerResponse, lines: unknown[]): undefined {
  response.writeHead(200, { "content-type": "application/octet-stream" });
  response.end(lines.map((line) => `${JSON.stringify(line)}\n`).join(""));
}

export function textOf({ json, text }: Said): string {
  return json === undefined ? (text ?? "") : JSON.stringify(json);
}

export function halves(text: string): string[] {
  const characters = [...text];
  const middle = characters.length >> 1;
  return [characters.slice(0, middle).join(""), characters.slice(middle).join("")].filter(Boolean);
}

/** Every schema in a schema, itself included. */
export function schemasIn(schema: unknown): JsonSchema[] {
  if (typeof schema !== "object" || schema === null) return [];
  const node = schema as JsonSchema;
  const children = [...Object.values(node.properties ?? {}), node.items, ...(node.anyOf ?? [])];
  return [node, ...children.flatMap(schemasIn)];
}
