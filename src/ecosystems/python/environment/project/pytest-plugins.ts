import type { TreeReader } from "../../../common/tree-reader.js";
import type { Pyproject } from "./pyproject.js";
import { parseRequirements, type Requirement } from "./requirements.js";
import { parseIni } from "./setup-files.js";

/** Matched against the configuration as lines of `key=value`. pytest refuses to start on an option it does not know. */
const signs: Record<string, RegExp> = {
  "pytest-cov": /[\s=]--(no-)?cov\b/,
  "pytest-xdist": /[\s=](-n ?(\d|auto|logical)|--numprocesses|--dist\b)/,
  "pytest-benchmark": /--benchmark-/,
  "pytest-timeout": /--timeout|^timeout(_\w+)?=/m,
  "pytest-asyncio": /--asyncio-mode|^asyncio_\w+=/m,
  "pytest-doctestplus": /--doctest-(plus|rst)|^doctest_plus=/m,
  "pytest-rerunfailures": /--reruns/,
  "pytest-randomly": /--randomly-/,
  "pytest-random-order": /--random-order/,
  "pytest-socket": /--(disable-socket|allow-hosts|allow-unix-socket)/,
  "pytest-django": /--(ds|reuse-db|nomigrations)\b|^DJANGO_SETTINGS_MODULE=/m,
  "pytest-env": /^env=/m,
  "pytest-mock": /^mock_\w+=/m,
  "pytest-html": /--html\b/,
  "pytest-mpl": /--mpl\b/,
  "pytest-instafail": /--instafail/,
  "pytest-flake8": /--flake8/,
  "pytest-black": /--black/,
  "pytest-isort": /--isort/,
  "pytest-mypy": /--mypy(\s|$)/,
  "pytest-mypy-plugins": /--mypy-(ini|pyproject|only|same)/,
  "pytest-ruff": /--ruff/,
  hypothesis: /--hypothesis-/,
  typeguard: /--typeguard-/,
  xdoctest: /--xdoctest/,
  nbval: /--nbval/,
};

/** pytest's configuration, from whichever files hold it, as lines of `key=value`. */
export async function readPytestOptions(reader: TreeReader, pyproject: Pyproject): Promise<string> {
  const { ini_options: options, ...native } = pyproject.tool?.pytest ?? {};
  const entries: [string, unknown][] = Object.entries({ ...native, ...(typeof options === "object" ? options : {}) });
  for (const path of ["pytest.ini", ".pytest.ini", "tox.ini", "setup.cfg"]) {
    const ini = parseIni(await reader.text(path));
    entries.push(...(ini.get("pytest") ?? ini.get("tool:pytest") ?? []));
  }
  return entries.map(([key, value]) => `${key}=${joinWords(value)}`).join("\n");
}

/** No option takes a table. One is there by mistake, as in `[tool.pytest.ini]`. */
function joinWords(value: unknown): string {
  const words = [value].flat().filter((each) => typeof each !== "object");
  return words.join(" ").replace(/\s+/g, " ");
}

/** The module of settings that pytest-django is given, unless they are a class that only a plugin can load. */
export function findConfiguredSettings(options: string): string | null {
  if (/^DJANGO_CONFIGURATION=|--dc\b/m.test(options)) return null;
  return (/--ds[= ]([\w.]+)/.exec(options) ?? /^DJANGO_SETTINGS_MODULE=([\w.]+)$/m.exec(options))?.[1] ?? null;
}

/** The plugins without which the project's pytest configuration does not load. */
export function findNeededPlugins(options: string): Requirement[] {
  return parseRequirements([
    ...Object.entries(signs).flatMap(([plugin, sign]) => (sign.test(options) ? [plugin] : [])),
    ...(/^required_plugins=(.*)/m.exec(options)?.[1]?.split(" ") ?? []),
  ]);
}
