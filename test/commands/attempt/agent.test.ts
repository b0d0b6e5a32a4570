import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { type Attempted, attemptTaskSet } from "../../../src/commands/attempt/index.js";
import type { AttemptRow } from "../../../src/commands/attempt/journal.js";
import { settingsSchema } from "../../../src/config/schema.js";
import { readPredictions } from "../../../src/formats/predictions.js";
import { readSubmissions } from "../../../src/scoring/submissions.js";
import { exampleTask } from "../../formats/example-task.js";
import { dockerAvailable, newEngine, newWorkspace } from "../../support/engines.js";
import { OpenAiServer } from "../../support/model.js";
import { scratchDirectory } from "../../support/repository.js";
import { attemptFixture, type Fixture, rowsIn, SLOW } from "./fixture.js";
import "../../support/python.js";

const KEY = "sk-0123456789abcdefghijklmnopqrstuv";

const FILES = {
  ".gitignore": "*.log\n*.c\n",
  ".gitattributes": "* text=auto\n",
  "tests/test_doubling.py": "from doubling import double\n\ndef test_two():\n    assert double(2) == 4\n",
  "stamp.txt": "unbuilt\n",
  "gone.txt": "gone\n",
  "folder/inner.txt": "inner\n",
  "tool.sh": "echo production\n",
};

const SETUP = `mkdir bin
echo "installed, key [$KEY]" >>installations
printf '#!/bin/sh\\ncat "$PERFMINE_AGENT/installations"\\n' >bin/tiny-agent
chmod +x bin/tiny-agent
`;

/** Each attempt behaves in another way. */
const AGENT = String.raw`case $PERFMINE_ATTEMPT in
1)
  tiny-agent
  git log --all --format='commit: %s'; echo "objects: $(git cat-file --batch-all-objects --batch-check | grep -c commit)"
  echo "status: $(git status --porcelain)"
  echo "$PERFMINE_STATEMENT" | head -n 1; head -n 1 "$PERFMINE_STATEMENT_FILE"
  { env; git cat-file --batch-all-objects --batch; find .. "$HOME" -type f -exec cat {} +; } >"$HOME/.seen" 2>&1
  echo "seen: $(grep -ac -e 'UNSEEN-WORKLOA[D]' -e 'n [<]< 1' "$HOME/.seen")"
  grep -aoE '[0-9a-f]{40}' "$HOME/.seen" | sort -u | head -n 200
  perfmine-time --runs 1
  perfmine-test && echo tests-pass
  printf 'def double(n):\n    return n\n' >doubling.py
  perfmine-test || echo tests-fail
  printf 'def double(n):\n    return n + n\n' >doubling.py
  perfmine-rebuild && python -c 'import doubling; print("doubled:", doubling.double(21))'
  git commit -qm Faster doubling.py
  echo staged >staged.txt; echo forced >forced.c; git add staged.txt; git add -f forced.c
  printf 'a\r\nb\r\n' >'new crlf é.txt'; printf '\0\1\377' >:blob.bin; printf 'caf\351\n' >latin.txt
  rm gone.txt; rm -r folder; echo flat >folder; chmod +x tool.sh; ln -s doubling.py link; : >empty.txt
  echo noise >run.log; mkdir build; echo x >build/x.py; echo x >fast.so
  echo '{"input_tokens": 10, "output_tokens": 1, "cost_usd": 0.1}' >>"$PERFMINE_USAGE_FILE"
  echo '{"input_tokens": 5, "cost_usd": 0.2}' >>"$PERFMINE_USAGE_FILE" ;;
2)
  ls; echo "$KEY"; echo "unnamed: [$UNNAMED]"; seq 10000
  echo "key = '$KEY' in $MODE" >leak.txt; printf '\0%s' "$KEY" >"leak-$KEY"
  echo '*' >>.git/info/exclude; echo '[broken' >>.git/config; exit 3 ;;
3) echo lost >lost.txt; echo '{"cost_usd": 3}' >"$PERFMINE_USAGE_FILE"; exit 75 ;;
4) rm -rf .git; echo late >late.txt; chmod 000 late.txt ;;
esac`;

describe("an agent's attempts", () => {
  let fixture: Fixture;
  let attempted: Attempted;
  let rows: AttemptRow[];
  const warnings: string[] = [];
  const agent = () =>
    fixture.options({
      agent: AGENT,
      agentSetup: join(fixture.folder, "setup.sh"),
      attempts: 4,
      env: ["KEY", "MODE"],
      environment: { KEY, MODE: "production", UNNAMED: "private" },
    });

  beforeAll(async () => {
    const { recipe } = exampleTask("");
    fixture = await attemptFixture(FILES, {
      tests: ["tests/test_doubling.py::test_two"],
      improves: ["time", "peak_memory"],
      recipe: {
        ...recipe,
        modules: ["doubling"],
        dependencies: [
          "pytest==8.2.1",
          "pluggy==1.5.0",
          "iniconfig==2.0.0",
          "packaging==24.0",
          "exceptiongroup==1.2.1",
          "tomli==2.0.1",
        ],
        build: ["echo built >stamp.txt; date +%N >generated.txt"],
      },
    });
    writeFileSync(join(fixture.folder, "setup.sh"), SETUP);
    attempted = await attemptTaskSet({
      ...agent(),
      onEvent: (event) => void (event.type === "warning" && warnings.push(event.text)),
    });
    rows = rowsIn(agent().out);
  });

  /** The files that differ from the base once a patch is applied, with their modes. */
  function applied(patch = ""): Record<string, string> {
    const { repository, task, folder } = fixture;
    writeFileSync(join(folder, "patch"), patch);
    repository.git(["checkout", "--quiet", "--force", task.base_commit]);
    repository.git(["apply", "--index", join(folder, "patch")]);
    const fields = repository.git(["diff", "--cached", "--raw", "--no-renames", "-z"]).split("\0");
    return Object.fromEntries(fields.flatMap((field, at) => (at % 2 ? [[field, fields[at - 1]?.slice(8, 14)]] : [])));
  }
  const contentOf = (name: string) => readFileSync(join(fixture.repository.path, name), "latin1");

  it("installs the agent once, without the variables", () => {
    expect(rows[0]?.log.match(/installed.*/g)).toEqual(["installed, key []"]);
  });

  it("gives the statement and one commit, and nothing of the answer", () => {
    const { log = "" } = rows[0] ?? {};
    expect(log).toContain("commit: Start\nobjects: 1\nstatus:  M stamp.txt\n");
    expect(log).toContain(`${fixture.task.problem_statement}\n`.repeat(2));
    expect(log).toContain("seen: 0\n");
    expect(log).toMatch(/^[0-9a-f]{40}$/m);
    expect(log).not.toContain(fixture.task.base_commit);
    expect(log).not.toContain(fixture.task.expert_commit);
  });

  it("refuses an attempt whose agent's own installation holds the expert's change", async () => {
    const out = join(fixture.folder, "leaking.jsonl");
    const agentSetup = 'mkdir lib; echo "    return n << 1  # a shift doubles a whole number" >lib/doubling.py';
    expect(await attemptTaskSet({ ...agent(), out, agentSetup })).toMatchObject({ made: 4, left: 0, unfinished: [] });
    const leaks = [expect.stringMatching(/\/lib\/doubling.py$/)];
    expect(rowsIn(out)).toMatchObject(Array(4).fill({ status: "refused", model_patch: "", log: "", leaks }));
    const { warnings, submissions } = await readSubmissions([out], [fixture.task]);
    expect([warnings, submissions.get("doubling-1")]).toMatchObject([[], Array(4).fill({ refused: true })]);
  });

  it("lets the agent time, test and rebuild", () => {
    expect(rows[0]?.log).toMatch(
      /size=3: median [\d.]+ ms.*heap peak [\d.]+ MiB.*outputs: the same as the base's\nsize=5: median/s,
    );
    expect(rows[0]?.log).toMatch(/1 of 1 tests passed.\ntests-pass.*0 of 1 tests passed.\n.*\ntests-fail/s);
    expect(rows[0]?.log).toContain("The build succeeded.\ndoubled: 42");
  });

  it("collects every kind of change, and no by-product", async () => {
    const { predictions, warnings } = await readPredictions(agent().out, ["doubling-1"]);
    expect(warnings).toEqual([]);
    const [file, gone] = ["100644", "000000"];
    expect(applied(predictions[0]?.patch)).toEqual({
      ...{ "doubling.py": file, "staged.txt": file, "forced.c": file, "new crlf é.txt": file, ":blob.bin": file },
      ...{ "latin.txt": file, "empty.txt": file, folder: file, "folder/inner.txt": gone, "gone.txt": gone },
      ...{ "tool.sh": "100755", link: "120000" },
    });
    expect([":blob.bin", "latin.txt"].map(contentOf)).toEqual(["\0\x01\xff", "caf\xe9\n"]);
    expect(rows[0]?.model_patch).toContain("+a\r\n+b\r\n");
    expect(rows[0]?.log).toContain("Left out, as ignored and not staged: run.log");
  });

  it("records the number, time, ending and usage of each", () => {
    expect(rows.map(({ attempt, status, exit_code }) => [attempt, status, exit_code])).toEqual([
      [1, "finished", 0],
      [2, "failed", 3],
      [4, "finished", 0],
    ]);
    expect(rows[0]).toMatchObject({ input_tokens: 15, output_tokens: 1, cost_usd: 0.3, hint: null, context: null });
    expect(rows[0]?.seconds).toBeGreaterThan(0);
    expect(rows[1]).toMatchObject({ input_tokens: null, cost_usd: null });
  });

  it("starts each from the base, and does not depend on the agent's git", () => {
    expect(rows[1]?.log).not.toContain("staged.txt");
    expect(Object.keys(applied(rows[1]?.model_patch))).toEqual(["leak-***", "leak.txt"]);
    expect(Object.keys(applied(rows[2]?.model_patch))).toEqual(["late.txt"]);
  });

  it("passes only the named variables, and keeps their values out of logs and patches", () => {
    const whole = readFileSync(join(fixture.folder, rows[1]?.log_file ?? ""), "utf8");
    expect(whole).toMatch(/\*\*\*\nunnamed: \[\]\n.*\n5000\n/s);
    expect(readFileSync(agent().out, "utf8") + whole).not.toContain(KEY);
    applied(rows[1]?.model_patch);
    // The repository has the word "production" already.
    expect(["leak.txt", "leak-***"].map(contentOf)).toEqual(["key = '***' in production\n", "\0***"]);
  });

  it("warns of a value that is a plain word, and of a masked patch", () => {
    expect(warnings.filter((text) => text.includes("--env"))).toEqual([
      expect.stringContaining("--env MODE: its value is a plain word"),
      expect.stringContaining("doubling-1 #2: the patch has ***"),
    ]);
  });

  it("takes a host that is down or was not allowed for a fault, and stops an agent that only ever fails", async () => {
    const server = createServer();
    await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
    await new Promise((resolve) => server.close(resolve));
    const command = `no_proxy= NO_PROXY= python -c 'import urllib.request as u; u.urlopen("http://${host}/")'`;
    const options = { ...agent(), out: join(fixture.folder, "cut-off.jsonl"), agent: command, attempts: 1 };
    const [down, forgotten] = [await attemptTaskSet({ ...options, allowHosts: [host] }), await attemptTaskSet(options)];
    expect(down).toMatchObject({ made: 0, unfinished: [expect.stringContaining(`${host} could not be reached`)] });
    expect(forgotten).toMatchObject({ made: 0, unfinished: [expect.stringContaining("refused every host")] });
    const failing = await attemptTaskSet({ ...options, agent: "exit 1", attempts: 5 });
    expect(failing).toMatchObject({ made: 3, left: 2, unfinished: [expect.stringContaining("last 3 attempts")] });
  });

  it("stores no row for a fault, and makes only that attempt again", async () => {
    expect(attempted).toMatchObject({
      made: 3,
      left: 1,
      unfinished: [expect.stringMatching(/status 75.* It spent \$3,/)],
    });
    const faults: number[] = [];
    const again = await attemptTaskSet({
      ...agent(),
      onEvent: (event) =>
        void (event.type === "settled" && "fault" in event.result && faults.push(event.result.attempt)),
    });
    expect([again.made, faults]).toEqual([0, [3]]);
    expect(rowsIn(agent().out)).toEqual(rows);
  });

  it("collects the work of an agent that ran out of time", async () => {
    const out = join(fixture.folder, "slow.jsonl");
    await attemptTaskSet({ ...agent(), out, attempts: 1, agent: "rm gone.txt; sleep 600", timeLimitSeconds: 2 });
    expect(rowsIn(out)).toMatchObject([{ status: "timed_out", exit_code: null }]);
    expect(applied(rowsIn(out)[0]?.model_patch)).toEqual({ "gone.txt": "000000" });
  });

  it("adds a plan to the statement, and marks the row", async () => {
    const server = await new OpenAiServer([{ json: { steps: ["Do without the temporary list."] } }]).listen();
    const options = fixture.options({ agent: 'cat "$PERFMINE_STATEMENT_FILE"', agentSetup: agent().agentSetup });
    const out = join(fixture.folder, "hinted.jsonl");
    const settings = { ...options.settings, model: { ...options.settings.model, default: "openai/scripted" } };
    await attemptTaskSet({ ...options, out, settings, hint: "plan", environment: server.environment });
    expect(rowsIn(out)).toMatchObject([{ hint: "plan", log: expect.stringContaining("without the temporary list") }]);
  });

  it.each([
    [{ agent: "no-such-agent" }, /could not run the --agent command.*no-such-agent/s],
    [{ agentSetup: "echo no wheel; false" }, /--agent-setup script ended with status 1.\nno wheel/],
  ])("refuses %j, and writes no row", async (changes, message) => {
    const out = join(fixture.folder, "never.jsonl");
    await expect(attemptTaskSet({ ...agent(), out, ...changes })).rejects.toThrow(message);
    expect(existsSync(out)).toBe(false);
  });
});

describe.skipIf(!dockerAvailable)("an agent in Docker", () => {
  const heard: string[] = [];
  const servers = ["allowed", "other"].map((name) =>
    createServer((request, response) => {
      heard.push(`${name} ${request.headers.authorization}`);
      response.end(SLOW.replace("sum([n, n])", "n + n"));
    }),
  );
  afterAll(() => {
    for (const server of servers) server.close();
  });

  it("reaches the allowed server with its key, and no other", async () => {
    for (const server of servers) await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
    const [allowed = "", other] = servers.map((server) => `127.0.0.1:${(server.address() as AddressInfo).port}`);
    const fixture = await attemptFixture();
    const workspace = newWorkspace();
    await newEngine("docker", {}, workspace);
    const agent = `python - <<'END'
import http.client, os, urllib.parse, urllib.request
request = urllib.request.Request("http://${allowed}/", headers={"Authorization": os.environ["KEY"]})
open("doubling.py", "wb").write(urllib.request.urlopen(request).read())
proxy = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["http_proxy"]).netloc)
proxy.request("GET", "http://${other}/")
print(proxy.getresponse().status)
END
git diff --stat; touch "$PERFMINE_AGENT/x" || echo read-only`;
    const settings = settingsSchema.parse({ sandbox: { min_free_disk_mb: 100 } });
    const options = fixture.options({ agent, workspace, settings, allowHosts: [allowed], env: ["KEY"] });
    await attemptTaskSet({ ...options, environment: { KEY } });

    expect(heard).toEqual([`allowed ${KEY}`]);
    const [row] = rowsIn(options.out);
    expect(row).toMatchObject({ status: "finished", refused_hosts: [other] });
    expect(row?.log).toMatch(/^403\n.*1 file changed.*read-only/s);
    expect(row?.model_patch).toContain("+    return n + n\n");
  });

  it("loses an installer that vendors the expert's change, and is refused for another copy in the system", async () => {
    const [fixture, workspace] = [await attemptFixture(), newWorkspace()];
    await newEngine("docker", {}, workspace);
    const settings = settingsSchema.parse({ sandbox: { min_free_disk_mb: 100 } });
    async function attemptWithCopyIn(folder: string) {
      const agentSetup = `mkdir -p ${folder}; echo "return n << 1  # a shift doubles a whole number" >${folder}/doubling.py`;
      const out = join(scratchDirectory(), "rows.jsonl");
      const agent = `[ -e ${folder} ] || echo gone; python -c 'import doubling' && echo built`;
      await attemptTaskSet(fixture.options({ agent, agentSetup, workspace, settings, out }));
      return rowsIn(out);
    }
    expect(await attemptWithCopyIn("/srv/site-packages/pip/_vendor")).toMatchObject([
      { status: "finished", log: "gone\nbuilt\n" },
    ]);
    expect(await attemptWithCopyIn("/srv/lib")).toMatchObject([{ status: "refused", leaks: ["/srv/lib/doubling.py"] }]);
  });
});
