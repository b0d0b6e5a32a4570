export { geometricMean, harmonicMean, mean, median } from "./averages.js";
export { type CaseSamples, type CaseVerdict, type Gate, judgeCases } from "./gate.js";
export { holm } from "./holm.js";
export { mannWhitneyP, roundsNeeded } from "./mann-whitney.js";
export { MAX_SNR, type PairedRatio, pairedRatio, UNKNOWN_WIDTH, unpairedWidth } from "./paired-ratio.js";
