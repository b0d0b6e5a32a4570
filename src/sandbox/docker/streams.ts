import { type Duplex, PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import type Docker from "dockerode";

export interface Streams {
  stdin: Duplex;
  stdout: PassThrough;
  stderr: PassThrough;
  /** Resolves when the connection has closed, in whatever way, and all its output has been read. */
  ended: Promise<void>;
}

/** Splits the one connection on which the engine carries a process's three streams. */
export function splitStreams(modem: Docker["modem"], connection: Duplex): Streams {
  const stdout = new PassThrough();
  const stderr = new PassThrough();
  modem.demuxStream(connection, stdout, stderr);
  const ended = finished(
    connection.on("error", () => {}),
    { writable: false },
  )
    .catch(() => {})
    .then(async () => {
      connection.destroy();
      await Promise.all([stdout, stderr].map((output) => finished(output.end())));
    });
  return { stdin: connection, stdout, stderr, ended };
}
