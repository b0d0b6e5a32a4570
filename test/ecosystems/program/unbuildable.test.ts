import { spawnSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { perfmine, perfmineJson } from "../../support/cli.js";
import { type Files, scratchDirectory, TestRepository, writeFiles } from "../../support/repository.js";

interface Project {
  kind: string;
  /** What the host needs, since the local sandbox installs nothing. */
  tool: string;
  base: Files;
  edits: Files[];
  workload: string;
}

function javaSum(body: string): Files {
  return {
    "src/main/java/sums/Sum.java": `package sums;
public class Sum {
  public static void main(String[] words) {
    long n = Long.parseLong(words[0]), sum = 0;
    ${body}
    System.out.println(sum);
  }
}
`,
  };
}

const projects: Project[] = [
  {
    kind: "Java",
    tool: "javac",
    base: {
      "pom.xml": "<project/>\n",
      "src/test/java/SumTest.java": "import org.junit.Test;\n",
      ...javaSum("for (long i = 1; i <= n; i++) sum += Long.parseLong(Long.toString(i));"),
    },
    edits: [javaSum("for (long i = 1; i <= n; i++) sum += i;"), javaSum("sum = n * (n + 1) / 2;")],
    workload: `COMMAND = ["java", "-Xmx64m", "-cp", "{tree}/classes", "sums.Sum", "{n}"]
def setup(seed):
    return {"n": 1_000_000 + seed % 1000}
`,
  },
];

describe.each(projects)("a $kind project with no recipe", ({ kind, tool, base, edits, workload }) => {
  const isInstalled = spawnSync(tool, ["--version"]).status === 0;

  it("gets one message, whose recipe works as it is printed", { timeout: 300_000 }, async ({ skip }) => {
    const folder = scratchDirectory();
    const repo = new TestRepository();
    repo.commit("Start", base);
    const commits = edits.map((files, index) => repo.commit(`Make the sum faster, step ${index}`, files));
    const run = ["run", repo.path, "--sandbox", "local"];

    const { stdout, stderr } = await perfmine(folder, [...run, ...commits.flatMap((commit) => ["--commit", commit])]);
    expect(stderr.match(/cannot work out how to build \d+/g)).toEqual(["cannot work out how to build 2"]);
    expect(stderr).toContain(`suits a plain ${kind} project`);
    expect(stdout).toContain("2 needs_recipe");

    skip(!isInstalled, `It needs ${tool}.`);
    const [pasted = ""] = /^environment:\n( .*\n)+/m.exec(`${stderr}\n`) ?? [];
    writeFiles(folder, { "pipeline.yaml": pasted, "workloads/sum.program": workload });
    const given = ["--pipeline", "pipeline.yaml", "--workloads", "workloads", "--commit", commits[0] ?? ""];
    await perfmineJson(folder, [...run, ...given, "--stop-after", "workloads"]);
    expect((await perfmine(folder, ["show", commits[0] ?? ""])).stdout).toContain("workloads: kept");
  });
});
