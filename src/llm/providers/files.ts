import { mkdir, readFile, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { replaceFile } from "../../io/write.js";
import { AnswerPending } from "../contract.js";
import { asTextTurns, describeReplyFormat } from "../plain-text.js";
import { type Completion, estimateTokens } from "../provider.js";
import type { Question } from "../question.js";

const LARGEST_ANSWER = 4_000_000;
const POLL_MS = 200;
const ANSWERED = "answered";

/** `files/NAME`: a folder in which a person or a coding agent finds requests and leaves answers. */
export class AnswerFolder {
  /** The answer files of pending items, each with its version when it was last looked at. */
  private readonly awaited = new Map<string, string>();

  constructor(
    private readonly folder: string,
    private readonly waitSeconds: number,
    private readonly signal: AbortSignal | undefined,
    private readonly tell: (text: string) => void,
  ) {}

  /** Returns a valid answer, or throws AnswerPending with the path of the request. */
  async answer(question: Question): Promise<Completion> {
    const paths = this.locateFiles(question);
    // Whoever watches the folder must never read half a request.
    await replaceFile(paths.request, writeRequest(question, paths));

    const deadline = Date.now() + this.waitSeconds * 1000;
    let seen = "";
    for (let isFirst = true; ; isFirst = false) {
      const version = await readVersion(paths.answer);
      if (version !== "" && version !== seen) {
        const found = await readAnswer(question, paths.answer);
        if (!("problem" in found)) return found;
        const report = `${basename(paths.answer)} was not accepted. ${found.problem}\n\nCorrect that file in place.\n`;
        await writeFile(paths.error, report);
        if (this.waitSeconds > 0) this.tell(`An answer was not accepted: see ${paths.error}`);
      }
      seen = version;
      if (Date.now() >= deadline) break;
      if (isFirst) this.tell(`Waiting up to ${this.waitSeconds} s for an answer to ${paths.request}`);
      await sleep(POLL_MS, undefined, { signal: this.signal }).catch(() => this.signal?.throwIfAborted());
    }
    this.awaited.set(paths.answer, seen);
    throw new AnswerPending(seen === "" ? paths.request : `${paths.request} (answer not accepted: see ${paths.error})`);
  }

  /** Leaves only open requests in the folder. */
  async fileAway(question: Question): Promise<void> {
    const { request, answer, error } = this.locateFiles(question);
    this.awaited.delete(answer);
    await mkdir(join(this.folder, ANSWERED), { recursive: true });
    for (const path of [request, answer]) await rename(path, join(this.folder, ANSWERED, basename(path)));
    await rm(error, { force: true });
  }

  /** Whether an answer has been written or changed since its item was left pending. Each is news only once. */
  async hasNews(): Promise<boolean> {
    let news = false;
    for (const [path, seen] of this.awaited) {
      const version = await readVersion(path);
      news ||= version !== "" && version !== seen;
      this.awaited.set(path, version);
    }
    return news;
  }

  private locateFiles({ use, key }: Question): Paths {
    const stem = join(this.folder, `${use}-${key.slice(0, 16)}`);
    return { request: `${stem}.request.md`, answer: `${stem}.answer.json`, error: `${stem}.error.txt` };
  }
}

type Paths = Record<"request" | "answer" | "error", string>;

/** Empty if there is no such file. */
async function readVersion(path: string): Promise<string> {
  const status = await stat(path).catch(() => undefined);
  return status ? `${status.ino} ${status.mtimeMs} ${status.size}` : "";
}

async function readAnswer(question: Question, path: string): Promise<Completion | { problem: string }> {
  const status = await stat(path);
  if (!status.isFile() || status.size > LARGEST_ANSWER) return { problem: "It must be a file of at most 4 MB." };
  const text = (await readFile(path, "utf8")).trim();
  const completion: Completion = {
    text,
    calls: [],
    ending: "complete",
    tokens: estimateTokens(question.request, text),
  };
  const reading = question.read(completion);
  return "problem" in reading ? reading : completion;
}

function writeRequest({ key, use, sample, request }: Question, paths: Paths): string {
  // The key is a hash of the conversation, so no text in the conversation can pose as one of these tags.
  const tag = `turn-${key.slice(0, 10)}`;
  const { system, turns } = request.conversation;
  return `${[
    `# perfmine request: ${use}`,
    "Write the assistant's next reply in the conversation below, using only what this file holds. Save it as " +
      `${basename(paths.answer)} beside this file, that is, as:`,
    `    ${paths.answer}`,
    `If the reply is not accepted, ${basename(paths.error)} will appear and say why. The last section gives the format.`,
    ...(sample > 0 ? [`This is sample ${sample + 1} of the same request. Answer it independently of the others.`] : []),
    "## Conversation",
    ...[{ role: "system", text: system }, ...asTextTurns(turns)].map(
      ({ role, text }) => `<${tag} role="${role}">\n${text}\n</${tag}>`,
    ),
    "## Format of the reply",
    describeReplyFormat(request, 2),
    ...("tools" in request
      ? ["Do not carry out the calls yourself: perfmine does, and then writes a new request."]
      : []),
    `Save the JSON as ${paths.answer}`,
  ].join("\n\n")}\n`;
}
