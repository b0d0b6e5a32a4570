import type { Built, Command } from "../contract.js";
import { SYSTEM_PYTHON } from "./layout.js";

export function supervisor({ sandbox }: Built): Command {
  return { command: [...SYSTEM_PYTHON, `${sandbox.paths.harness}/supervisor.py`], env: {} };
}
