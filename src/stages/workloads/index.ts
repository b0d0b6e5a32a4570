import { extname, parse } from "node:path";
import { withSides } from "../../bench/side.js";
import type { ProposalRequest } from "../../ecosystems/contract.js";
import { ecosystemNamed } from "../../ecosystems/registry.js";
import type { Proposal, Proposals, WorkloadSource } from "../../ecosystems/workload.js";
import { withSandbox } from "../../sandbox/contract.js";
import type { Outcome, Stage } from "../contract.js";
import type { Change, Environment, ValidWorkload, Workloads } from "../items.js";
import { buildSides, treesOf } from "../sides.js";
import type { CaseCheck, Checked } from "./check.js";
import { type Search, searchWorkloads } from "./search.js";
import type { WorkloadsSettings } from "./settings.js";
import type { UserWorkload } from "./user-workloads.js";

export interface WorkloadsInput {
  change: Change;
  environment: Environment;
  user: UserWorkload[];
}

interface ProposalStory {
  name: string;
  source: WorkloadSource;
  origin: string;
  code: string;
}

export interface WorkloadsStory {
  notes: string[];
  proposals: (ProposalStory & { kept: boolean; cases: CaseCheck[]; untried: number })[];
  changed_behaviour?: ProposalStory;
}

const reasons = {
  not_reached: {
    meaning: "No test or benchmark reaches the changed code.",
    remedy: "Write a workload and pass its folder with --workloads.",
  },
  no_valid_workload: {
    meaning: "No proposed workload passed the checks.",
    remedy:
      "Write a workload and pass its folder with --workloads, or search longer with --set workloads.search_seconds=60.",
  },
  too_few_workloads: { meaning: "Fewer valid workloads than required.", remedy: "Lower workloads.least." },
  behaviour_changed: { meaning: "A call that the tests make gives another result after the change." },
};
type Reason = keyof typeof reasons;

export const workloadsStage: Stage<WorkloadsInput, WorkloadsSettings, Workloads, Reason, WorkloadsStory> = {
  name: "workloads",
  version: "1",
  runsCode: true,
  reasons,
  async run({ change, environment, user }, settings, { engine, source, progress }) {
    const { recipe, changed } = environment;
    const ecosystem = ecosystemNamed(recipe.ecosystem);
    const trees = await treesOf(source, change);
    const images = await buildSides(engine, recipe, trees);

    // Sources get sandboxes of their own, so that nothing they leave behind is there when proposals are checked.
    function ask(propose: (request: ProposalRequest) => Promise<Proposals>): Promise<Proposals> {
      return withSandbox(engine, images.base, (base) =>
        withSandbox(engine, images.expert, (expert) =>
          propose({
            base: { sandbox: base, recipe },
            expert: { sandbox: expert, recipe },
            trees,
            changed,
            tests: environment.reaching_tests,
            grow: settings.grow,
            budgetSeconds: settings.search_seconds,
          }),
        ),
      );
    }
    const own = user.filter(({ file }) => extname(file).toLowerCase() === ecosystem.workloadExtension);
    const sources: Record<WorkloadSource, () => Promise<Proposals>> = {
      user: async () => ({ proposals: own.map(fromUser), probes: [], notes: [] }),
      benchmark: () => ask(ecosystem.proposeBenchmarks),
      recorded: () => ask(ecosystem.proposeRecorded),
    };

    const search = await withSides(engine, images, recipe, { sandboxes: 1, cores: 1 }, (sides) =>
      searchWorkloads((name) => sources[name](), { ...sides, changed, settings }, progress),
    );
    return conclude(search, environment, settings);
  },
};

function fromUser({ file, code }: UserWorkload): Proposal {
  return { origin: file, workload: { name: parse(file).name, source: "user", code, files: {}, fixed_input: false } };
}

function conclude(
  search: Search,
  environment: Environment,
  settings: WorkloadsSettings,
): Outcome<Workloads, Reason, WorkloadsStory> {
  const names = distinctNames([...search.kept, ...search.tried]);
  const nameOf = (checked: Checked): string => names.get(checked) as string;
  const story: WorkloadsStory = {
    notes: search.notes,
    proposals: search.tried.map((checked) => ({
      ...storyOf(checked.proposal),
      name: nameOf(checked),
      kept: search.kept.includes(checked),
      cases: checked.cases,
      untried: checked.untried,
    })),
  };
  const drop = (reason: Reason, detail: string) => ({ status: "dropped", reason, detail, story }) as const;

  if (search.changedBehaviour) {
    const { proposal, detail } = search.changedBehaviour;
    story.changed_behaviour = storyOf(proposal);
    return drop("behaviour_changed", `${proposal.origin}: ${detail}`);
  }
  const rejections = search.tried.flatMap((checked) =>
    checked.cases.flatMap((check) => (check.valid ? [] : [{ workload: nameOf(checked), ...check }])),
  );
  if (search.kept.length === 0) {
    const [first] = rejections;
    if (first) return drop("no_valid_workload", `${first.workload} (${first.reason}): ${first.detail}`);
    return environment.reaching_tests.length === 0
      ? drop("not_reached", `${environment.covering_tests.length} tests cover the changed files, and none the edits`)
      : drop("no_valid_workload", "no source had a workload to propose");
  }
  if (search.kept.length < settings.least) {
    return drop("too_few_workloads", `${search.kept.length} valid, and workloads.least is ${settings.least}`);
  }

  const valid = search.kept.map(
    (checked): ValidWorkload => ({
      workload: { ...checked.proposal.workload, name: nameOf(checked) },
      cases: checked.cases.filter((check) => check.valid).map(({ index, params }) => ({ index, params })),
    }),
  );
  const disagreements = rejections
    .filter(({ reason }) => reason === "outputs_differ")
    .map(({ workload, detail }) => ({ workload, detail }));
  return { status: "kept", output: { valid, disagreements }, story };
}

function storyOf({ workload: { name, source, code }, origin }: Proposal): ProposalStory {
  return { name, source, origin, code };
}

function distinctNames(all: Checked[]): Map<Checked, string> {
  const names = new Map<Checked, string>();
  for (const checked of new Set(all)) {
    const wish = checked.proposal.workload.name;
    let name = wish;
    for (let suffix = 2; [...names.values()].includes(name); suffix++) name = `${wish}-${suffix}`;
    names.set(checked, name);
  }
  return names;
}
