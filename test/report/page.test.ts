import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import type { Browser, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it } from "vitest";
import { findChromium, launchChromium, NO_CHROMIUM } from "../../scripts/chromium.js";
import { taskFlags } from "../../src/formats/task-flags.js";
import { allReasons } from "../../src/pipeline/reasons.js";
import { ablationPlots } from "../../src/report/ablation-plots.js";
import { readInputs } from "../../src/report/inputs.js";
import { writeReport } from "../../src/report/write.js";
import { exampleTask } from "../formats/example-task.js";
import { faster } from "../scoring/metrics/invented.js";
import { ablationWith, MARKUP, measuredTask, scoresAt, scratchFolder, taskSetAt } from "./fixture.js";

const skipped = !findChromium() && process.env.PERFMINE_TEST_BROWSER !== "required";
if (skipped) process.stderr.write(`${NO_CHROMIUM} The report's tests in a browser are skipped.\n`);

const root = await scratchFolder();
const file = join(root, "report.html");
const FORMULA = '=HYPERLINK("x")';
const odd = measuredTask(MARKUP, 100, {
  repo: FORMULA,
  created_at: "some day",
  problem_statement: MARKUP,
  patch: `--- a/${MARKUP}\n+++ b/${MARKUP}\n@@ -1 +1 @@\n-\u202eslow\n+${MARKUP}\n`,
  flags: [MARKUP],
  workloads: exampleTask("").workloads.map((workload) => ({ ...workload, name: MARKUP, code: MARKUP })),
});
const STATEMENT = "Make `run` **fast**.\n\n````python\n# a\n```\n````\n\n- Keep 2 ** 3 ** 2.\n- Add\nnothing.";
const plain = { problem_statement: STATEMENT, flags: ["short_case"] };
const tasks = [odd, ...Array.from({ length: 29 }, (_, at) => measuredTask(`task-${at + 2}`, at + 2, plain))];

beforeAll(async () => {
  const set = await taskSetAt(join(root, "set"), tasks);
  const results = tasks.map(({ instance_id }, at) =>
    faster(instance_id, at < 6 ? 2 : 1, {
      model: MARKUP,
      detail: `in ${root}/x`,
      flags: at === 1 ? ["undecided"] : [],
    }),
  );
  await writeFile(join(root, "ablation.json"), JSON.stringify(ablationWith(MARKUP)));
  const other = await taskSetAt(join(root, "other"), [measuredTask("task-30", 31)]);
  const paths = [set, other, await scoresAt(join(root, "scores"), set, tasks, results), root];
  const inputs = await readInputs(paths, { answers: true });
  // The last named is shown, and the sets' difference gives a warning.
  inputs.taskSets.push({ ...inputs.taskSets[0], funnel: undefined });
  await writeReport(inputs, file, { answers: true });
});

it("holds no path of the machine, packed or not", async () => {
  const html = await readFile(file, "utf8");
  const details = [...html.matchAll(/id="detail-\d+">([^<]*)/g)].map(([, packed]) =>
    gunzipSync(Buffer.from(packed, "base64")),
  );
  expect(details).toHaveLength(tasks.length);
  for (const path of [root, "/projects"]) expect([html, ...details].join().includes(path), path).toBe(false);
});

describe.skipIf(skipped)("the report in Chromium", () => {
  let browser: Browser;
  let page: Page;
  let faults: string[];
  const listed = () => page.locator(".tasks tbody a").allTextContents();
  const focused = () => page.evaluate(() => document.activeElement?.textContent);

  beforeAll(async () => {
    browser = await launchChromium();
  });
  afterAll(() => browser?.close());
  beforeEach(async () => {
    page = await browser.newPage({ offline: true });
    faults = [];
    page.on("console", (message) => faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.isNavigationRequest() || faults.push(request.url()));
    await page.goto(pathToFileURL(file).href);
  });
  afterEach(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });

  it("shows the funnel, the make-up, the leaderboard and the ablation", async () => {
    await page.locator("#funnel summary", { hasText: "40 of 1,200" }).press("Enter");
    const { meaning, remedy } = allReasons.low_score;
    const told = `${meaning}What to change: ${remedy}`.replaceAll("`", "");
    expect(await page.locator("#funnel dd").textContent()).toBe(told);
    expect(await page.locator("#funnel h4").textContent()).toContain(`Mined from ${FORMULA}, `);
    const speedups = page.getByRole("img", { name: "from 2×: 3, from 5×: 5, from 10×: 21, from 100×: 1" });
    await speedups.locator("svg").waitFor();
    expect(await page.locator("#leaderboard td").first().textContent()).toMatch(/^20%\d+ to \d+$/);
    expect(await page.locator("#ablation tbody tr").last().textContent()).toContain("+1.0−2.0 to +4.0");
    expect(await page.locator("#ablation li").textContent()).toContain("cannot be told apart from baseline");
    expect(await page.locator("#ablation svg").count()).toBe(4);
  });

  it("sorts, filters and pages the tasks", async () => {
    expect((await listed()).slice(0, 3)).toEqual([MARKUP, "task-30", "task-29"]);
    await page.getByRole("button", { name: "Next page" }).press("Enter");
    expect(await listed()).toEqual(["task-6", "task-5", "task-4", "task-3", "task-2"]);
    await page.getByRole("button", { name: "Speed-up" }).press("Enter");
    expect(await page.locator("[aria-sort=ascending]").textContent()).toBe("Speed-up");
    await page.getByRole("searchbox").fill("TASK-3 x.py");
    expect(await listed()).toEqual(["task-3", "task-30"]);
    await page.getByLabel("Filter repositories").selectOption(FORMULA);
    expect(await page.getByRole("status").textContent()).toBe("No task matches.");
  });

  it("returns by Back to the filters and the order that were chosen, in the controls and the table alike", async () => {
    await page.getByLabel("Filter repositories").selectOption(tasks[1].repo);
    await page.getByRole("searchbox").fill("task-3");
    await page.getByRole("button", { name: "Speed-up" }).click();
    await page.getByLabel("Task set").selectOption("other");
    await page.goto("about:blank");
    await page.goBack();
    expect(await listed()).toEqual(["task-3", "task-30"]);
    const controls = [page.getByLabel("Filter repositories"), page.getByRole("searchbox"), page.getByLabel("Task set")];
    expect(await Promise.all(controls.map((each) => each.inputValue()))).toEqual([tasks[1].repo, "task-3", "set"]);
  });

  it("says that an address names no task", async () => {
    await page.goto(`${pathToFileURL(file).href}#task=task-99`);
    expect(await page.getByRole("dialog", { name: "No such task" }).textContent()).toContain("has no task task-99");
    await page.keyboard.press("Escape");
    await expect.poll(() => page.url()).not.toContain("task-99");
  });

  it("explains a task's flags, memory ratios and undecided attempts, and formats its statement", async () => {
    await page.goto(`${pathToFileURL(file).href}#task=task-2`);
    const dialog = page.getByRole("dialog");
    expect(await dialog.textContent()).toContain(taskFlags.short_case);
    await page.getByLabel("Metric").selectOption("Peak memory");
    expect(await dialog.getByText("1 MiB is added").last().isVisible()).toBe(true);

    await page.locator(".attempts summary", { hasText: "success could go either way" }).click();
    expect(await page.locator(".attempts .inset").textContent()).toMatch(/could give the other.*by the estimate.*95%/);
    await page.getByText("What a solver is told").click();
    await page.waitForSelector(".prose");
    expect(await page.locator(".prose :is(code, b, pre, li)").allTextContents()).toEqual([
      ...["run", "fast", "# a\n```"],
      ...["Keep 2 ** 3 ** 2.", "Add\nnothing."],
    ]);
  });

  it("folds the warnings on a phone, and breaks no word of a table", async () => {
    expect(await page.locator(".warning li").first().isVisible()).toBe(true);
    await page.setViewportSize({ width: 360, height: 700 });
    await page.reload();
    expect(await page.locator(".warning li").first().isVisible()).toBe(false);
    const lines = await page
      .locator("#ablation tbody small")
      .filter({ hasText: "workloads.directory" })
      .evaluate((note) => {
        const word = new Range();
        word.setEnd(note.firstChild, "workloads.directory=".length);
        word.setStart(note.firstChild, 0);
        return word.getClientRects().length;
      });
    expect(lines).toBe(1);
  });

  it("opens a task, steps to the next and returns, by keyboard", async () => {
    expect(await page.locator("dialog svg").count()).toBe(0);
    await page.getByRole("link", { name: "task-30" }).press("Enter");
    await page.waitForSelector("dialog svg");
    const marks = await page.locator("dialog svg title").allTextContents();
    expect([marks.length, marks[1], marks[6]]).toEqual([10, "base, round 2: 330 ms", "expert, round 2: 11.0 ms"]);
    expect(await page.locator(".grid .improved").textContent()).toContain("30.0× improved");
    expect(await page.locator(".diff .added").textContent()).toBe("+fast()\n");
    await page.getByLabel("Metric").selectOption("Peak memory");
    await expect.poll(() => page.locator("dialog svg title").count()).toBe(6);

    await page.getByRole("button", { name: "Next task" }).press("Enter");
    await page.getByRole("dialog", { name: "task-29" }).waitFor();
    await page.keyboard.press("Escape");
    await expect.poll(focused).toBe("task-30");
    await page.keyboard.press("Enter");
    await page.getByRole("dialog", { name: "task-30" }).waitFor();
    await page.reload();
    await page.getByRole("dialog", { name: "task-30" }).waitFor();
  });

  it("keeps a repository's text as text, and fits a narrow screen", async () => {
    await page.setViewportSize({ width: 360, height: 700 });
    await page.locator(".tasks a").first().press("Enter");
    await page.waitForSelector("dialog svg");
    await page.evaluate(() => {
      for (const details of document.querySelectorAll("details")) details.open = true;
    });
    for (const place of [
      "dialog h2",
      ".prose",
      ".story > * > .card:last-child pre",
      ".grid code",
      "#leaderboard tbody th",
    ]) {
      expect(await page.locator(place).first().textContent(), place).toContain(MARKUP.trimEnd());
    }
    expect(await page.locator(".diff .removed").textContent()).toBe("-\ufffdslow\n");
    expect([await page.locator("img").count(), await page.title()]).toEqual([0, "perfmine report"]);
    const overflows = () =>
      [...document.querySelectorAll("html, .story")].map((box) => box.scrollWidth > box.clientWidth);
    expect(await page.evaluate(overflows)).toEqual([false, false]);
  });

  it("has a policy that refuses markup and loads", async () => {
    const refused = await page.evaluate(async () => {
      const directives: string[] = [];
      const both = new Promise((resolve) =>
        addEventListener("securitypolicyviolation", ({ effectiveDirective }) => {
          if (directives.push(effectiveDirective) === 2) resolve(directives.sort());
        }),
      );
      await Promise.allSettled([(async () => document.body.insertAdjacentHTML("beforeend", "<b>"))(), fetch("data:,")]);
      return Promise.race([both, new Promise((resolve) => setTimeout(resolve, 30_000, directives))]);
    });
    expect(refused).toEqual(expect.arrayContaining(["connect-src", "require-trusted-types-for"]));
    page.removeAllListeners();
    faults = [];
  });

  it("gives all the rows that pass the filters as CSV, with no formula", async () => {
    async function download() {
      const [saved] = await Promise.all([page.waitForEvent("download"), page.getByText("Download CSV").click()]);
      return parse(await readFile(await saved.path()), { columns: true, bom: true });
    }
    const rows = await download();
    expect(rows).toHaveLength(30);
    expect(rows[0]).toMatchObject({ instance_id: MARKUP, repo: `'${FORMULA}`, speedup: "100", lines_added: "1" });
    await page.getByRole("searchbox").fill("task-3");
    expect(await download()).toHaveLength(2);
  });

  it("draws an ablation's plots as files that stand alone", async () => {
    const plots = ablationPlots(ablationWith(`<b>&\u00a0\u0001"`));
    expect(Object.keys(plots)).toEqual(["yield.svg", "held.svg", "difference.svg", "minutes.svg"]);
    for (const [name, svg] of Object.entries(plots)) {
      await writeFile(join(root, name), svg);
      await page.goto(pathToFileURL(join(root, name)).href);
      expect(await page.locator("parsererror").count()).toBe(0);
      expect(await page.locator("text").allTextContents()).toContain(`<b>&\u00a0\ufffd"`);
    }
  });
});
