import { Socket } from "node:net";
import { InfrastructureError } from "../errors.js";
import { type Git, textOf } from "./command.js";

/** The length of the reply that `output` starts with, or null if that cannot be told yet. */
export type ReplyLength = (output: Buffer) => number | null;

interface Waiter {
  line: string;
  resolve(reply: Buffer): void;
  reject(error: Error): void;
}

/** A git process that answers requests in order. It starts on first use, and an idle one does not keep Node alive. */
export class BatchProcess {
  private subprocess: ReturnType<Git["start"]> | null = null;
  private readonly waiting: Waiter[] = [];
  private chunks: Buffer[] = [];
  private received = 0;
  private needed = 0;

  constructor(
    private readonly git: Git,
    private readonly args: string[],
    private readonly replyLength: ReplyLength,
  ) {}

  request(line: string): Promise<Buffer> {
    return new Promise((resolve, reject) => this.send({ line, resolve, reject }));
  }

  async close(): Promise<void> {
    this.keepAlive(true);
    this.subprocess?.stdin.end();
    await this.subprocess;
  }

  private send(waiter: Waiter): void {
    this.subprocess ??= this.start();
    const { stdin } = this.subprocess;
    if (this.waiting.push(waiter) === 1) this.keepAlive(true);
    if (stdin.writableCorked === 0) {
      stdin.cork();
      process.nextTick(() => stdin.uncork());
    }
    stdin.write(`${waiter.line}\n`);
  }

  private start() {
    const subprocess = this.git.start(this.args);
    subprocess.stdout.on("data", (chunk: Buffer) => this.receive(chunk));
    void subprocess.then((result) => {
      this.subprocess = null;
      this.chunks = [];
      this.received = this.needed = 0;
      // Git dies on a request that it cannot answer. The requests behind that one go to a new process.
      const error = new InfrastructureError(`git ${this.args[0]} failed: ${textOf(result.stderr)}`);
      const waiters = this.waiting.splice(0);
      const failed = waiters.splice(0, result.exitCode === undefined ? waiters.length : 1);
      for (const waiter of failed) waiter.reject(error);
      for (const waiter of waiters) this.send(waiter);
    });
    return subprocess;
  }

  private receive(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.received += chunk.length;
    if (this.received < this.needed) return;
    let output = Buffer.concat(this.chunks);
    let length = this.replyLength(output);
    while (length !== null && length <= output.length) {
      this.waiting.shift()?.resolve(output.subarray(0, length));
      output = output.subarray(length);
      length = this.replyLength(output);
    }
    this.chunks = [output];
    this.received = output.length;
    this.needed = length ?? 0;
    if (this.waiting.length === 0 && !this.subprocess?.stdin.writableEnded) this.keepAlive(false);
  }

  private keepAlive(wanted: boolean): void {
    if (!this.subprocess) return;
    const pipes = this.subprocess.stdio.filter((stream) => stream instanceof Socket);
    for (const handle of [this.subprocess, ...pipes]) {
      if (wanted) handle.ref();
      else handle.unref();
    }
  }
}
