import { BuildError } from "../errors.js";

/** The repository names an object that it does not hold, as partial clones and some mirrors do. */
export class MissingObjectError extends BuildError {
  override name = "MissingObjectError";

  constructor(what: string) {
    const message = `The repository lacks the content of ${what}. Use a full clone, made without --filter.`;
    super(message, message);
  }
}

/** A file or a diff is past the size that is read into memory. */
export class TooLargeError extends BuildError {
  override name = "TooLargeError";

  constructor(what: string, mostBytes: number) {
    const message = `${what} is over the limit of ${mostBytes / 2 ** 20} MiB.`;
    super(message, message);
  }
}
