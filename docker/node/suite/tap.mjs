/**
 * `subtests` are the tests of tap and node:test, and tape's are the assertions under each comment. `wrapped` has
 * the same inside one subtest for the file. With `points`, each line of result is a test.
 * @typedef {"subtests" | "wrapped" | "points"} Dialect
 * @typedef {{ name: string, passed: boolean }} Test
 */

/** Reads the Test Anything Protocol. Skipped tests are left out. @param {string} text @param {Dialect} dialect @returns {Test[]} */
export function parseTap(text, dialect) {
  const all = withoutDiagnostics(text.split("\n"));
  const lines = dialect === "wrapped" ? all.filter(isNested).map((line) => line.slice(4)) : all;
  const { tests, loose, complete } = readLevel(lines, dialect === "points");
  // Assertions outside any subtest count only if the file got to its end, since one that never ran says nothing.
  return [...tests, ...loose.map(({ name, passed }) => ({ name, passed: passed && complete }))];
}

/** @param {string[]} lines @param {boolean} pointsAreTests */
function readLevel(lines, pointsAreTests) {
  /** @type {Test[]} */
  const tests = [];
  /** @type {Test[]} */
  const loose = [];
  /** @type {string[]} */
  let nested = [];
  let [announced, heading, points, planned] = [false, "", 0, -1];
  for (const line of lines) {
    const point = /^(not )?ok\b(?: \d+)?(?: -)? ?(.*)$/.exec(line);
    if (isNested(line)) nested.push(line.slice(4));
    else if (line.startsWith("# Subtest")) announced = true;
    else if (line.startsWith("# ")) heading = line.slice(2);
    else if (/^1\.\.\d+/.test(line)) planned = Number.parseInt(line.slice(3), 10);
    if (!point) continue;

    points++;
    const [, title = "", directive = ""] = /^((?:\\.|[^#\\])*)(.*)$/.exec(point[2] ?? "") ?? [];
    const name = title.trim().replace(/\\([#\\])/g, "$1");
    const passed = !point[1];
    if (!/^# *(skip|todo)/i.test(directive)) {
      if (announced || nested.length > 0 || pointsAreTests) {
        const inner = readLevel(nested, false).tests.map((test) => ({ ...test, name: `${name} > ${test.name}` }));
        tests.push(...inner, { name, passed });
      } else {
        loose.push({ name: heading, passed });
      }
    }
    [announced, nested] = [false, []];
  }
  return { tests, loose, complete: planned === points };
}

/** @param {string} line @returns {boolean} */
function isNested(line) {
  return line.startsWith("    ");
}

/** A block of YAML may quote anything, lines of TAP included. @param {string[]} lines @returns {string[]} */
function withoutDiagnostics(lines) {
  let end = "";
  return lines.filter((line, index) => {
    const inside = end !== "";
    if (line === end) end = "";
    else if (!inside && /^ +---$/.test(line) && /^ *(not )?ok\b/.test(lines[index - 1] ?? ""))
      end = line.replace("---", "...");
    return !inside && end === "";
  });
}
