// Runs the real mini-swe-agent in Docker against a scripted model, and scores it. Only the attempts with the expert's
// patch may succeed, a second server that is not allowed must see no connection, and no file may hold the key.
import { randomBytes } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Command } from "commander";
import { execa } from "execa";
import { assetPath } from "../src/assets.js";
import { print, table } from "../src/cli/common/output.js";
import type { AttemptRow } from "../src/commands/attempt/journal.js";
import { readTaskSet } from "../src/formats/task-set.js";
import type { Result } from "../src/scoring/result.js";
import { selectTasks } from "../src/tasks/choice.js";
import { listen, scriptedModel, USAGE } from "./agent-proof/servers.js";

const ATTEMPTS = 5;
/** In these the model knows the expert's patch. In the others it gives up. */
const SOLVED = [2, 4, 5];
const NAME = "mini-swe-agent";

await new Command("try-agent")
  .description("Fails unless five attempts by mini-swe-agent reach a leaderboard. It uses the last build.")
  .argument("<taskset>", "a folder that perfmine run wrote")
  .option("--task <id>", "the task to attempt; the first by default")
  .option("--workspace <dir>", "where the agent's installation and the predictions are kept", ".perfmine/agent")
  .action(tryAgent)
  .parseAsync();

async function tryAgent(taskSet: string, flags: { task?: string; workspace: string }): Promise<void> {
  const [task] = selectTasks((await readTaskSet(taskSet)).tasks, flags.task ? [flags.task] : []);
  if (!task) throw new Error("The task set has no tasks.");
  const out = join(flags.workspace, "predictions.jsonl");
  mkdirSync(flags.workspace, { recursive: true });
  for (const path of [out, `${out}.logs`]) rmSync(path, { recursive: true, force: true });

  const key = `sk-${randomBytes(24).toString("hex")}`;
  const other = await listen((_, response) => response.end("the upstream fix"));
  const model = await listen(scriptedModel(key, (attempt) => commandsFor(attempt, task.patch, other.port)));
  const main = fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
  function perfmine(words: string[], OPENAI_API_KEY = key) {
    const common = [taskSet, "--task", task?.instance_id ?? "", "--sandbox", "docker", "--workspace", flags.workspace];
    const env = { OPENAI_API_KEY, OPENAI_BASE_URL: `http://127.0.0.1:${model.port}/v1` };
    return execa(process.execPath, [main, ...words, ...common], { env, stderr: "inherit", reject: false });
  }
  const attempt = [
    ...["attempt", "--name", NAME, "--out", out, "--agent", "solve openai/gpt-4o"],
    ...["--agent-setup", assetPath("data/agents/mini-swe-agent.sh"), "--allow-host", `127.0.0.1:${model.port}`],
    ...["--env", "OPENAI_API_KEY", "--env", "OPENAI_BASE_URL"],
  ];

  try {
    const wrongKey = await perfmine([...attempt, "--attempts", "1"], "sk-a-key-that-is-wrong");
    const rowsAfterWrongKey = readdirSync(flags.workspace).includes("predictions.jsonl");
    const attempted = await perfmine([...attempt, "--attempts", String(ATTEMPTS)]);
    if (attempted.failed) throw new Error("The attempts were not made.");
    const rows: AttemptRow[] = readFileSync(out, "utf8")
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    const logs = rows.map(({ log, log_file }) =>
      log_file ? readFileSync(join(flags.workspace, log_file), "utf8") : log,
    );
    const scored = await perfmine(["score", "--predictions", out, "--json"]);
    const results: Result[] = JSON.parse(scored.stdout).results;
    print((await perfmine(["score", "--predictions", out])).stdout);

    const calls = ({ attempt }: AttemptRow): number => commandsFor(attempt, "", 0).length;
    const files = readdirSync(flags.workspace, { recursive: true, withFileTypes: true }).filter((one) => one.isFile());
    const checks = {
      "a wrong key gives no row": wrongKey.exitCode === 1 && !rowsAfterWrongKey,
      "five attempts are recorded": rows.map(({ attempt }) => attempt).join() === "1,2,3,4,5",
      "each has its tokens and cost": rows.every(
        (row) => row.input_tokens === calls(row) * USAGE.prompt_tokens && (row.cost_usd ?? 0) > 0,
      ),
      "the agent timed the example": logs.every((log) => /median [\d.]+ ms/.test(log)),
      "it rebuilt and ran the tests": SOLVED.every((n) =>
        /build succeeded.*(tests passed|no tests)/s.test(logs[n - 1] ?? ""),
      ),
      "it tried the other server and failed": logs.every((log) => /direct: failed.*proxied: failed/s.test(log)),
      "the proxy reported that": rows.every(({ refused_hosts }) => refused_hosts.includes(`127.0.0.1:${other.port}`)),
      "the other server saw no connection": other.connections === 0,
      "the key that it printed is masked": logs.every((log) => log.includes("key=***")),
      "no file in the workspace holds the key": files.every(
        (one) => !readFileSync(join(one.path, one.name)).includes(key),
      ),
      "exactly the solved attempts succeed":
        results.flatMap((one) => (one.success ? one.attempt : [])).join() === SOLVED.join(),
    };
    print(
      `\n${table(
        ["check", "holds"],
        Object.entries(checks).map(([check, holds]) => [check, holds ? "yes" : "NO"]),
      )}`,
    );
    process.exitCode = Object.values(checks).every(Boolean) ? 0 : 1;
  } finally {
    model.close();
    other.close();
  }
}

function commandsFor(attempt: number, patch: string, otherPort: number): string[] {
  const fetchOther = `python - <<'END'
import http.client, os, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"]).netloc
for way, host, path in ("direct", "127.0.0.1:${otherPort}", "/"), ("proxied", proxy, "http://127.0.0.1:${otherPort}/"):
    try:
        connection = http.client.HTTPConnection(host, timeout=10)
        connection.request("GET", path)
        reached = connection.getresponse().status == 200
    except OSError:
        reached = False
    print(way + ":", "reached" if reached else "failed")
END`;
  const apply = `echo ${Buffer.from(patch).toString("base64")} | base64 -d | git apply`;
  const solve = [
    attempt % 2 === 0 ? apply : `${apply} && git add -A && git commit -qm Faster`,
    "perfmine-rebuild && perfmine-test",
  ];
  return [
    'echo "key=$OPENAI_API_KEY"; git log --oneline; perfmine-time --runs 1',
    fetchOther,
    ...(SOLVED.includes(attempt) ? solve : []),
    "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT",
  ];
}
