export const FINISHED = 0;
/** Repeating the command resumes it. */
export const UNFINISHED = 1;
export const BAD_INPUT = 2;
