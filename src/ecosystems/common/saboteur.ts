import type { Saboteur } from "../sabotage.js";

function refuse(): never {
  throw new Error("This ecosystem surveys no function, so it has none to sabotage.");
}

/** For code that cannot be gutted once it is built. Hardening then lists each workload as not sabotaged. */
export const cannotSabotage: Saboteur = { survey: async () => null, inWorkload: refuse, inTests: refuse };
