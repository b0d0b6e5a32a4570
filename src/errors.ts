/** The user's command or input is wrong. The message says how to correct it. Exit status 2. */
export class InputError extends Error {
  override name = "InputError";
}

/** A fault of the machine or a service (engine, disk, package index). Never a verdict: the work is retried. */
export class InfrastructureError extends Error {
  override name = "InfrastructureError";
}

/** Base or expert did not work on this machine. It is never a patch's failure, however often it repeats. */
export class ControlError extends InfrastructureError {}

/** A service refused the user's credentials, so the work that follows would fail too. */
export class LoginError extends InfrastructureError {
  override name = "LoginError";
}

/** A build was killed, or ran out of memory. With more memory, or with less else running, it might succeed. */
export class BuildKilled extends InfrastructureError {}

/** A repository's code or recipe could not be built. Repeating the attempt would fail the same way. */
export class BuildError extends Error {
  override name = "BuildError";

  constructor(
    message: string,
    readonly log: string,
  ) {
    super(message);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For what the work can do without, such as a mutant, whose own endless loop may be what used up the memory. */
export function nullIfBuildError(error: unknown): null {
  if (error instanceof BuildError || error instanceof BuildKilled) return null;
  throw error;
}
