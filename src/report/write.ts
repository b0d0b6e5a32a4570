import { createReadStream } from "node:fs";
import { mkdir, rename, rm, stat, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { InputError, messageOf } from "../errors.js";
import { assemble } from "./assemble.js";
import type { Overview } from "./contents.js";
import { isReport, reportHtml } from "./html.js";
import type { Inputs } from "./inputs.js";

const HEAD_BYTES = 2_048;

/** It replaces an earlier report, all at once, and no other file. */
export async function writeReport(inputs: Inputs, out: string): Promise<Overview> {
  function refuse(reason: string): never {
    throw new InputError(`Cannot write the report to ${out || '""'}: ${reason}. Name another file with --out.`);
  }
  if (out === "") refuse("the name is empty");
  const present = await stat(out).catch(() => null);
  if (out.endsWith("/") || (present && !present.isFile())) refuse("it is not a file");
  if (present?.size) {
    const head = await text(createReadStream(out, { end: HEAD_BYTES })).catch((error) => refuse(messageOf(error)));
    if (!isReport(head)) refuse("the file there is not a report");
  }

  const { overview, details } = assemble(inputs);
  const html = await reportHtml(overview, details);
  const draft = join(dirname(out), `.${basename(out)}.${process.pid}`);
  try {
    await mkdir(dirname(out), { recursive: true });
    await writeFile(draft, html);
    await rename(draft, out);
  } catch (error) {
    await Promise.allSettled([rm(draft)]);
    refuse(messageOf(error));
  }
  return overview;
}
