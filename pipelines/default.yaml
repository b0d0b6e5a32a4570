# Every setting, at its default. Your own file needs only the keys that it changes.
# Written by "npm run docs", from the settings' schemas.

# What `run` mines when it is given no repository: paths, git URLs, or `owner/name` on GitHub. With none, it
# mines the bundled sample.
repos: []

# Mine only what was committed on or after this date. A day counts whole, in UTC.
since: null

# Mine only what was committed on or before this date.
until: null

# How many of each repository's best candidates are tried. Null tries them all.
limit: null

# Stop at this many tasks. The repositories take turns, each with its best candidate first. With a curation,
# only the tasks that it keeps count.
tasks: null

# How many candidates may be under way on one machine. One that waits for a model lends its cores to another.
# Null allows four for each lane, and 1 takes them strictly in turn.
overlap: null

# Files that list commits to leave out, such as those of other benchmarks.
exclude: []

# How pull requests are read from GitHub.
github:
  # If GitHub cannot be asked, `auto` says so once and goes on from git alone, and `required` stops with status
  # 1. `never` asks nothing. A refresh that has a token always stops at an outage, since its decisions are final.
  pull_requests: auto
  # The longest wait for a rate limit to end. GitHub's last up to an hour.
  max_wait_seconds: 3700

# Where a repository's code runs. A change to `base_image`, `memory_mb`, `max_processes` or `scratch_mb` redoes
# all that ran in Docker.
sandbox:
  # The Docker image to build on, in place of the language's own, such as `python:3.12-slim-bookworm`. `{name}`
  # and `{tag}` stand for the parts of that one, as in `mirror.example/{name}:{tag}`. It needs `sh`, `env`,
  # `tar`, `head` and `python3`.
  base_image: null
  # The platform for Docker, such as `linux/amd64`. Null is the engine's own. Any other is emulated, which
  # changes what is fast.
  platform: null
  # The Docker network on which dependencies are downloaded. `host` reaches a proxy on localhost. Null is the
  # engine's default.
  build_network: null
  # A PEM file of all the certificate authorities that downloads and allowed hosts need. Without it, the local
  # sandbox passes on `SSL_CERT_FILE` and the like.
  ca_bundle: null
  # The names of more environment variables that downloads need.
  download_variables: []
  # The memory of one container, with no swap. A command that needs more exits with 137. Scoring uses each task's
  # own limit unless you set this.
  memory_mb: 4096
  # The most processes and threads in one container.
  max_processes: 1024
  # The size of a container's working folder, and of its `/tmp`. Both count towards its memory.
  scratch_mb: 2048
  # With less free disk space than this, no image is built. The work is left to be tried again, and nothing is
  # dropped.
  min_free_disk_mb: 1024
  # `local` needs no Docker, but the code can reach your files and network. Null means Docker, except for the
  # bundled sample's own code.
  kind: null
  # The most candidates or tasks that run at once. Each gets a lane: cores of its own, and `memory_mb` of memory.
  # Null makes as many lanes as fit.
  lanes: null

# Language models. None is called unless you name one, as `openai/ID`, `anthropic/ID` or `files/NAME`.
model:
  # The model for one-call attempts, and for each use below that is null, except `statement`. `--model` sets it.
  # Set a use to `none` to do it without a model.
  default: null
  # The model that reads changes and says which are optimizations.
  classify: null
  # The model that repairs builds.
  environment: null
  # The model that writes workloads.
  workloads: null
  # The model that writes probes: small hidden calls that catch wrong patches.
  probes: null
  # The model that writes the opening of a problem statement. Null keeps the template's.
  statement: null
  # The model that reviews patches in `score`.
  judge: null
  # The model that writes the plans for `attempt --hint plan`.
  plan: null
  # How often the judge is asked about a correct patch.
  judge_votes: 5
  # The most US dollars that a run may spend. Every model in use needs an entry in `prices`.
  max_cost: null
  # The most input and output tokens that a run may spend.
  max_tokens: null
  # What your models cost. perfmine knows no prices itself.
  prices: []
  # Whether classifying and one-call attempts use the vendor's batch API. Repeat the command to collect the
  # answers. It has no effect on `files/NAME`.
  batch: false
  # A folder of templates that replace the bundled prompts of the same names.
  prompts: null
  # The longest reply, reasoning included.
  output_tokens: 16000
  # The most code that a one-call attempt is shown, at one token for three bytes.
  context_tokens: 60000
  # How many calls to one model may be under way at once.
  concurrency: 4
  # Answers are stored and used again. Another number here asks for new ones.
  replicate: 0
  # How long `files/NAME` waits for an answer before it leaves the change `pending`.
  wait_seconds: 0

# The first stage lists the changes, and drops those that cannot be tasks.
mine:
  # The most source files that a change may touch.
  max_source_files: 40
  # The most files of any kind that it may touch.
  max_files: 300

# The second stage scores how likely a change is to save time or memory, and keeps the candidates.
classify:
  # The least score that makes a change a candidate. The score comes from its message and diff, with no model.
  # Lower it to try more changes.
  # threshold: 0.6
  # The most source lines that a candidate may add and remove.
  max_changed_lines: 5000
  # Which changes a model reads: only the `candidates` by score, also the `plausible` ones that show any sign of
  # a speed-up, or `all`.
  ask_model: plausible
  # How sure the model must be that a change is an optimization.
  min_confidence: 0.5
  # The most characters of a diff that the model is shown.
  max_diff_chars: 24000

# Candidates that speed one thing up over time are also tried together, as one further candidate.
series:
  # Whether series are looked for. One that `--commit` names is always tried.
  find: true
  # The least classifier's score of a part. One change that is no optimization can spoil a whole series.
  min_score: 2.5
  # The most days between one part and the next.
  max_gap_days: 30
  # The most parts. Each is built and timed once more.
  max_parts: 10

# The third stage finds a recipe that builds the code before and after the change.
environment:
  # How long to search for the tests that run the changed code. Raise it for a project that is slow to import.
  test_seconds: 12
  # Your own build recipes. Give only the keys that perfmine gets wrong, and it works out the rest. All entries
  # that cover a commit are merged in order, and a later key wins.
  recipes: []
  # How many recipes of other commits are tried when a commit's own does not build.
  nearby: 2
  # Limits on the model that repairs a build, for one change. They are checked between calls, so the last call
  # may overrun one.
  agent:
    # The most usable replies of the model. If you raise it, all but the last two stored replies are used again.
    max_steps: 15
    # The most time for its commands and builds. Waiting for the model is not counted.
    max_seconds: 1800
    # The most input and output tokens, over all replies.
    max_tokens: 400000

# The fourth stage looks for workloads: scripts that run the changed code, and may show its gain.
workloads:
  # Where workloads come from, in order: your own from `--workloads`, the repository's benchmarks, and calls
  # recorded from its tests. A model, if you name one, comes last.
  sources: [user, benchmark, recorded]
  # The search ends when this many workloads seem to gain.
  wanted: 3
  # A candidate with fewer valid workloads is dropped.
  least: 1
  # How many of the repository's unrelated benchmarks a task keeps, to catch a patch that slows other code.
  neighbours: 3
  # Whether a workload is copied with other sizes if the task would otherwise have no checked case to hide from
  # the solver.
  companions: true
  # The gain in a quick trial at which a workload seems to gain. It only chooses among workloads, and is never
  # evidence.
  promising_ratio: 1.15
  # Whether a saving of memory counts as a gain in that trial.
  memory: true
  # The most cases of one workload that are tried, spread from its first to its last.
  max_cases: 12
  # Whether the inputs of recorded calls are made larger and varied by seed. Without that, hardening removes them
  # all.
  grow: true
  # About how much processor time one source may search for. Where nothing gains, recording may take a few times
  # as much. Raise it for a slow project.
  search_seconds: 20
  # A case that is quicker than this both before and after the change is too short to time.
  min_seconds: 0.0002
  # A case that takes longer than this, before or after the change, is too long.
  max_seconds: 2
  # The same limit as a last resort, if nothing shorter gains. 0 turns that off.
  long_seconds: 60
  # How a model is asked for workloads.
  written:
    # What the model is shown: the commit's `message`, its `pull_request`, its `diff`, the `source` before it, and
    # an `example` from the tests. Without `diff` it sees nothing of the code after the change.
    context: [message, pull_request, diff, source, example]
    # How many of the affected functions get workloads. This and the next three apply only to a model without
    # tools.
    max_apis: 2
    # How many conversations each of those functions gets in a round.
    samples: 2
    # How often a script that fails or shows no gain is sent back.
    repairs: 2
    # How many rounds of new conversations there may be.
    rounds: 2
    # The model is asked, or asked again, while fewer than `workloads.wanted` workloads seem to gain this much.
    promising_ratio: 1.3
  # The model that writes workloads has tools to read, run and profile code. These limits are for one candidate.
  author:
    # The most replies of the model. With 0 it gets no tools, and each script is asked for and tried in turn, as
    # `workloads.written` says.
    max_steps: 16
    # The most input and output tokens, over all replies.
    max_tokens: 600000
    # The most time for its tools, without measuring and hardening.
    max_seconds: 900
    # How often one candidate may be measured, the try without the model included. Each time is one more chance of
    # accepting a false gain.
    max_submissions: 3
    # The tools that it has besides `submit` and `give_up`.
    tools: [read, search, compare, profile]
    # Whether it also sees the commit's edits to tests, benchmarks, changelog and versions.
    whole_commit: true

# The fifth stage decides whether the gain is real, and runs the project's tests.
measure:
  # Whose rule decides that a gain is real: perfmine's, or another benchmark's. The bundled pipelines of those
  # names also set that benchmark's sampling.
  rule: perfmine
  # What is measured: time, peak memory, and memory averaged over the call (`twmu`). It must include `time`.
  metrics: [time, peak_memory, twmu]
  # `interleaved` takes the samples of base and expert in pairs. `blocks` takes all of the base's first, as some
  # benchmarks do, so a machine that changes speed can look like a gain.
  order: interleaved
  # What a case must show to count as a gain.
  gate:
    # The p-value must be under this, after corrections for all cases, metrics and earlier looks at the samples. A
    # value that `max_rounds` cannot reach is refused.
    alpha: 0.002
    # The least gain: the base's cost divided by the expert's.
    min_ratio: 1.2
    # The least signal-to-noise ratio: the logarithm of the gain, divided by the width of its 95% interval.
    min_snr: 2
  # The most rounds of a quick first look, which gives up on cases with no gain. With 0, every case is measured
  # in full.
  screen_rounds: 12
  # Sampling stops once the gain's 95% interval is about this wide, as a share of the gain. With 0, only
  # `max_rounds` and `max_seconds` stop it.
  target_rciw: 0.15
  # The fewest rounds of timing that can confirm a gain. A round is one sample of the base and one of the expert.
  min_rounds: 9
  # The most rounds of one case. A workload with many cases may need more to reach `gate.alpha`, and gets them.
  max_rounds: 198
  # The time that one candidate gets for rounds beyond the fewest. Raise it on a noisy machine.
  max_seconds: 90
  # How many fresh sandboxes the samples of each side come from. The rules `perfmine` and `swe-pro` need at least
  # 3.
  sandboxes: 3
  # About how long one run of the project's tests may take, here and in scoring. Of a longer suite, the part
  # nearest to the edited files is run.
  test_seconds: 120
  # Whether the expert and later patches must pass the `whole` suite, or only the `covering` tests that run the
  # changed files. The task records it.
  test_scope: whole
  # What happens if the expert breaks a test: `drop` the candidate, or `exclude` that test from the task.
  broken_tests: drop

# The sixth stage tries to cheat on the task, and drops it if that works.
harden:
  # `leaks` searches what a solver gets for the answer. `replay` checks that one memorized result would not pass.
  # `sabotage` checks that wrong versions of the code are caught.
  attacks: [leaks, replay, sabotage]
  # Whether the task gets probes, and the expert must pass them. They are small hidden calls on which a patch
  # must answer as the base does. With no probes and no attacks, every measured task is admitted.
  probes: true
  # Whether a patch may change how the code is compiled. Null allows it if the expert does so. It goes into the
  # task's `allows`.
  allow_build_flags: null
  # Whether a patch may add a dependency. Null allows it if the expert does so. It goes into the task's `allows`.
  allow_dependencies: null

# What `score`, `verify` and an exported verifier ask of a patch.
scoring:
  # The share of the expert's speed that a success must reach. In a task that saves memory, the same goes for the
  # expert's memory divided by the patch's.
  parity: 0.95
  # The p-value under which a gain or a slowdown counts as confirmed.
  alpha: 0.002
  # The least gain over the base. A task whose own gain is small asks for only half of that, so one of 1.07× asks
  # for 1.035×.
  min_gain: 1.1
  # A patch fails if any case is confirmed to be this much worse than on both base and expert.
  max_slowdown: 1.2
  # The rounds that each case starts with. More make the other benchmarks' metrics steadier.
  min_rounds: 5
  # The most rounds of one case.
  max_rounds: 200
  # How often each case's memory is measured where it does not decide success. With 0, it is not.
  memory_rounds: 2
  # The time for sampling one patch, after the first rounds.
  max_seconds: 300
