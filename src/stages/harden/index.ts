import { withSides } from "../../bench/side.js";
import type { Built, ChangedCode, PatchFinding } from "../../ecosystems/contract.js";
import { patchFindings } from "../../ecosystems/patch-findings.js";
import type { Recipe } from "../../ecosystems/recipe.js";
import { ecosystemNamed } from "../../ecosystems/registry.js";
import type { Allows } from "../../formats/hardening.js";
import { withSandbox } from "../../sandbox/contract.js";
import { sha256 } from "../../store/hash.js";
import type { Stage } from "../contract.js";
import type { Change, Measurement } from "../items.js";
import { findAnswer, type KnownAnswer } from "../leaks.js";
import { treesOf } from "../sides.js";
import { problemStatement, statementTemplate } from "../statement.js";
import { answerOf } from "./answer.js";
import { Attack, type HardenStory } from "./attack.js";
import { Probe } from "./probe.js";
import { type Sabotaging, SEEDS } from "./sabotage.js";
import type { HardenSettings } from "./settings.js";
import { Witnesses } from "./witnesses.js";

export type { HardenStory };

/** Watching every call of a small function slows a workload several times over. */
const SURVEY_SLOWDOWN = 3;
const IMAGE_LEAKS = { history: "version history", commit: "the change's id", copy: "a copy of the changed code" };

export interface HardenInput {
  change: Change;
  recipe: Recipe;
  changed: ChangedCode[];
  /** The most direct first. */
  reaching_tests: string[];
  measurement: Measurement;
  limits: { cores: number; sample_seconds: number; test_seconds: number };
}

const reasons = {
  answer_in_image: {
    meaning: "The base's image holds the answer: history, the change's id, or a later copy of the code.",
    remedy: "Give a recipe that leaves it out, such as with an older version of the dependency that holds the copy.",
  },
  answer_in_workload: {
    meaning: "Every workload with a gain would show a solver part of the change.",
    remedy: "Write one that does not quote the change, and pass its folder with --workloads.",
  },
  replayable: {
    meaning: "The outputs of every workload with a gain ignore the seed, so a patch could memorize them.",
    remedy: "Write a workload whose result depends on its seed, and pass its folder with --workloads.",
  },
  sabotage_unnoticed: {
    meaning: "The changed code can be gutted, and neither the workloads nor the tests notice.",
    remedy: "Write a workload that returns all that it computes, and pass its folder with --workloads.",
  },
};

export const hardenStage: Stage<HardenInput, HardenSettings, Measurement, keyof typeof reasons, HardenStory> = {
  name: "harden",
  version: `2-${sha256(statementTemplate)}`,
  runsCode: true,
  reasons,
  async run(input, settings, { source, engine, progress }) {
    const { recipe, limits } = input;
    const ecosystem = ecosystemNamed(recipe.ecosystem);
    const trees = await treesOf(source, input.change);
    const allows = allowsOf(await patchFindings(ecosystem, trees.patch, { ...trees, tree: trees.expert }), settings);
    const attack = new Attack(input.measurement);
    const { story } = attack;
    const base = await ecosystem.build(engine, recipe, source, trees.base);

    const leak = await withSandbox(engine, base, async (sandbox) => {
      const built = { sandbox, recipe };
      if (settings.attacks.includes("leaks")) {
        progress("searching for the answer");
        const answer = await answerOf(trees);
        searchStatements(attack, { ...answer, patch: trees.patch }, allows, recipe);
        story.searched.push("statement", "image");
        const [found] = await ecosystem.searchImage(built, { commit: answer.commit, lines: answer.lines });
        if (found) return found;
      }
      await withSides(engine, { base }, recipe, { sandboxes: 1, cores: limits.cores, trusted: true }, async (sides) => {
        const probe = new Probe(sides.base, limits.sample_seconds);
        progress("replaying results");
        if (settings.attacks.includes("replay")) await attack.replay(probe, settings.replay_seeds);
        progress("sabotaging the changed code");
        if (settings.attacks.includes("sabotage")) await attack.sabotage(toolsFor(input, settings, built, probe));
      });
      return null;
    });
    if (leak) {
      return {
        status: "dropped",
        reason: "answer_in_image",
        detail: `${leak.text} holds ${IMAGE_LEAKS[leak.kind]}`,
        story,
      };
    }
    const last = story.removed.at(-1);
    if (last && attack.targets().length === 0) {
      return { status: "dropped", reason: last.weakness, detail: `${last.workload}: ${last.detail}`, story };
    }
    const { unsabotaged: _, ...hardening } = story;
    const { measurement } = attack;
    return {
      status: "kept",
      output: { ...measurement, allows, evidence: { ...measurement.evidence, hardening } },
      story,
    };
  },
};

function allowsOf(findings: PatchFinding[], settings: HardenSettings): Allows {
  const flags = findings.map(({ flag }) => flag);
  return {
    build_flags: settings.allow_build_flags ?? flags.includes("build_flags_only"),
    dependencies: settings.allow_dependencies ?? flags.includes("adds_dependency"),
  };
}

/** Any workload with a target may become the example, so each is read as a solver would get it. */
function searchStatements(attack: Attack, answer: KnownAnswer, allows: Allows, recipe: Recipe): void {
  for (const [{ workload }] of attack.targets()) {
    const example = { ...workload, example: true, cases: [{ params: {}, role: "target" }] };
    const statement = problemStatement({ workloads: [example], improves: ["time"], allows, recipe });
    const [leak] = findAnswer([statement, workload.name, ...Object.values(workload.files)].join("\n"), answer);
    if (leak) attack.remove(workload.name, "answer_in_workload", `it has the change's ${leak.kind} ${leak.text}`);
  }
}

function toolsFor(input: HardenInput, settings: HardenSettings, built: Built, probe: Probe): Sabotaging {
  const { changed, reaching_tests, measurement, limits } = input;
  const ecosystem = ecosystemNamed(built.recipe.ecosystem);
  const held = new Set(measurement.tests);
  const tests = [...new Set([...reaching_tests.filter((test) => held.has(test)), ...held])];
  const timeoutSeconds = SURVEY_SLOWDOWN * limits.sample_seconds;
  return {
    changed,
    settings,
    survey: ({ workload, index }, functions) =>
      ecosystem.saboteur.survey(built, { workload, index, functions, seed: SEEDS[0], timeoutSeconds }),
    witnesses: new Witnesses(ecosystem, built, probe, { tests, timeoutSeconds: limits.test_seconds }),
  };
}
