// Makes the tutorial's picture from the bundled sample: npx tsx scripts/picture.ts [FOLDER]
// It needs a build and Chromium. The sample is mined in FOLDER, so a second picture from there takes seconds.
import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import type { Browser } from "playwright-core";
import { assetPath } from "../src/assets.js";
import { launchChromium } from "./chromium.js";

const PANE = { width: 1000, height: 900 };
const GAP = 16;
const SCALE = 0.8;

async function photograph(browser: Browser, scratch: string): Promise<void> {
  const page = await browser.newPage({ viewport: PANE, colorScheme: "light", deviceScaleFactor: SCALE });
  await page.goto(pathToFileURL(join(scratch, "report.html")).href);
  await page.screenshot({ path: join(scratch, "overview.png") });
  await page.emulateMedia({ colorScheme: "dark" });
  await page.locator(".tasks a").nth(1).click();
  await page.waitForSelector("dialog svg");
  await page.screenshot({ path: join(scratch, "task.png") });

  const panes = ["overview", "task"].map(
    (name) => `<img src="${name}.png" width="${PANE.width}" style="border-radius: 15px">`,
  );
  await writeFile(
    join(scratch, "both.html"),
    `<body style="margin: 0; display: flex; gap: ${GAP / SCALE}px">${panes.join("")}`,
  );
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 2 * PANE.width + GAP / SCALE, height: PANE.height });
  await page.goto(pathToFileURL(join(scratch, "both.html")).href);
  await page.screenshot({ path: assetPath("docs/report.png"), omitBackground: true });
}

const scratch = await mkdtemp(join(tmpdir(), "perfmine-picture-"));
try {
  const cwd = process.argv[2] ?? scratch;
  await mkdir(cwd, { recursive: true });
  for (const words of [["run"], ["report", "--answers", "--out", join(scratch, "report.html")]]) {
    await execa(process.execPath, [assetPath("dist/cli/main.js"), ...words], { cwd, stdio: "inherit" });
  }
  const browser = await launchChromium();
  await photograph(browser, scratch).finally(() => browser.close());
} finally {
  await rm(scratch, { recursive: true, force: true });
}
