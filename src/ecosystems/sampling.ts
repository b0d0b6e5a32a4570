/**
 * How docker/supervisor.py takes an ecosystem's samples. Its request names the `script` and three `pipes`: for the marks
 * that docker/supervision/clock.py lists, for their answers, and for the report. The answer to the first mark is
 * `{"case": …, "seed": …}`, and each other is one byte. The report becomes the `result` of src/bench/supervised.ts.
 */
export interface SamplerCommands {
  /** Takes one sample. The supervisor appends the path of a request file. */
  command: string[];
  env: Record<string, string>;
  /** Loads what an earlier sample imported, and forks later ones. Without it, `command` starts every sample. */
  template?: string[];
  /** Turns what a sample reported into JSON, with none of the repository's code. Without it, the report is JSON. */
  reader?: string[];
  /**
   * Makes a program of each script with one of these endings, once in a sandbox. It gets the paths of both, and the
   * sample's request then names the `program`.
   */
  compiler?: { command: string[]; endings: string[]; seconds: number };
}

export const COMPILE_SECONDS = 300;

/** Numeric libraries start a thread for each core of the host, whatever the sandbox may use. */
const THREAD_VARIABLES = [
  "OMP_NUM_THREADS",
  "OPENBLAS_NUM_THREADS",
  "MKL_NUM_THREADS",
  "NUMEXPR_NUM_THREADS",
  "VECLIB_MAXIMUM_THREADS",
  "RAYON_NUM_THREADS",
];

export function limitThreads(cores: number): Record<string, string> {
  return Object.fromEntries(THREAD_VARIABLES.map((name) => [name, String(cores)]));
}
