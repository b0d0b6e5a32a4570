import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { readProject, withMetadata } from "../../../../src/ecosystems/python/environment/project/index.js";
import { formatRequirement } from "../../../../src/ecosystems/python/environment/project/requirements.js";
import {
  findImportsNear,
  selectRequirements,
  testRunner,
} from "../../../../src/ecosystems/python/environment/selection.js";
import { projectFolders } from "./folders.js";

interface Case {
  title: string;
  files: Record<string, string>;
  /** Besides pytest, which every recipe has. */
  required?: string[];
  optional?: string[];
  build?: string[];
  missing?: string[];
  wide?: boolean;
}

const pytest = testRunner.map(formatRequirement);

const withExtras = `[project]
name = "shapes"
[project.optional-dependencies]
fast = ["numpy>=1.20"]
images = ["Pillow"]
config = ["PyYAML"]
docs = ["jinja2"]
`;

const cases: Case[] = [
  {
    title: "pyproject.toml with a test extra",
    files: {
      "pyproject.toml": `[build-system]
requires = ["flit_core >=3.2,<4"]
build-backend = "flit_core.buildapi"
[project]
name = "Shapes"
dependencies = ["attrs>=21", "tomli; python_version < '3.11'"]
[project.optional-dependencies]
tests = ["pretend", "pytest-cov", "mypy"]
docs = ["sphinx"]`,
    },
    build: ["flit-core>=3.2,<4"],
    required: ["attrs>=21", "tomli ; python_version < '3.11'"],
    optional: ["pretend"],
  },
  {
    title: "dependency groups that include each other and the project's own extras",
    files: {
      "pyproject.toml": `[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "shapes"
optional-dependencies = { fast = ["numpy"] }
[dependency-groups]
Base_Tools = ["freezegun", { include-group = "test" }]
test = ["shapes[fast]", { include-group = "base-tools" }]
lint = ["ruff"]`,
    },
    build: ["hatchling", "editables"],
    optional: ["freezegun", "numpy"],
  },
  {
    title: "a hatch environment",
    files: {
      "pyproject.toml": `${withExtras}[tool.hatch.envs.hatch-test]\nextra-dependencies = ["pretend"]\nfeatures = ["images"]`,
    },
    optional: ["pillow", "pretend"],
  },
  {
    title: "Poetry, with its first backend",
    files: {
      "pyproject.toml": `[build-system]
requires = ["poetry>=0.12"]
build-backend = "poetry.masonry.api"
[tool.poetry]
name = "shapes"
[tool.poetry.dependencies]
python = "~2.7 || ^3.5"
six = "^1.12"
enum34 = { version = "~1.1", python = "<3.4" }
numpy = { version = "*", optional = true }
sibling = { path = "../sibling" }
[tool.poetry.dev-dependencies]
pytest-mock = "^0.3.1"
black = "*"
[tool.poetry.group.test.dependencies]
pretend = "1.0.9"`,
    },
    build: ["poetry-core"],
    required: ["six>=1.12,<2", 'enum34>=1.1,<1.2 ; python_version < "3.4"', "sibling"],
    unpublished: ["sibling"],
    optional: ["pretend==1.0.9", "pytest-mock>=0.3.1,<0.4"],
  },
  {
    title: "setup.py alone",
    files: {
      "setup.py": `from setuptools import setup
NEEDS = [
    "six>=1.5",  # for Python 2
    'pytz',
]
setup(name="shapes", install_requires=NEEDS, setup_requires=["setuptools_scm"], tests_require=("mock",))`,
    },
    build: ["setuptools-scm", "setuptools>=40.8", "wheel"],
    required: ["six>=1.5", "pytz"],
    optional: ["mock"],
  },
  {
    title: "setup.cfg with tox",
    files: {
      "setup.py": "from setuptools import setup\nsetup()",
      "setup.cfg":
        "[metadata]\nname = shapes\n[options]\ninstall_requires =\n  six  # old\n  pytz>=2020\n" +
        "[options.extras_require]\nfast = numpy\nslow = scipy\n",
      "tox.ini": "[testenv]\nextras = fast\ndeps =\n  pretend\n  -r{toxinidir}/ci/pins.txt\n  py27: mock\n",
      "ci/pins.txt": "freezegun==1.2 \\\n  --hash=sha256:00\n",
    },
    required: ["six", "pytz>=2020"],
    optional: ["pretend", "freezegun==1.2", "numpy"],
  },
  {
    title: "dependencies that pyproject.toml reads from a file",
    files: {
      "pyproject.toml":
        '[project]\nname = "shapes"\ndynamic = ["dependencies"]\n' +
        '[tool.setuptools.dynamic]\ndependencies = { file = "needs.txt" }',
      "needs.txt": "six\n",
    },
    required: ["six"],
  },
  {
    title: "requirements files and no packaging",
    files: {
      "requirements.txt": "--index-url https://index.invalid\nsix==1.16.0\n-r requirements.txt\n./vendored\n",
      "requirements/test.in": "pretend\n",
      "requirements/test.txt": "pretend==1.0.9\ncolorama==0.4\n",
      "requirements/docs.txt": "jinja2\n",
    },
    build: [],
    required: ["six==1.16.0"],
    optional: ["pretend"],
  },
  {
    title: "plugins that pytest's configuration names",
    files: { "pytest.ini": "[pytest]\naddopts = --cov=shapes\n  -n auto\nasyncio_mode = auto\n" },
    optional: ["pytest-cov", "pytest-xdist", "pytest-asyncio"],
  },
  {
    title: "no plugin for a table that pytest does not read",
    files: {
      "pyproject.toml": '[tool.pytest.ini]\naddopts = "--cov"\n[tool.pytest.ini_options]\ntimeout = 5\n',
    },
    optional: ["pytest-timeout"],
  },
  {
    title: "extras that the changed file and its tests import",
    files: {
      "pyproject.toml": withExtras,
      "shapes/area.py": "def area():\n    import numpy as np\n",
      "tests/test_area.py": 'import pytest\nyaml = pytest.importorskip("yaml")\n',
      "tests/test_drawing.py": "from PIL import Image\n",
    },
    optional: ["numpy>=1.20", "pyyaml"],
  },
  {
    title: "every extra but the documentation's, on a wider attempt",
    files: { "pyproject.toml": withExtras },
    wide: true,
    optional: ["numpy>=1.20", "pillow", "pyyaml"],
  },
  {
    title: "missing modules, where the package is declared or well known",
    files: { "pyproject.toml": withExtras },
    missing: ["jinja2", "dateutil", "some_private_helper"],
    optional: ["jinja2", "python-dateutil"],
  },
  { title: "a malformed pyproject.toml", files: { "pyproject.toml": "[project\nname =" }, build: [] },
];

describe("what a recipe asks for", () => {
  const folders = projectFolders(cases.map(({ files }) => files));
  beforeAll(folders.open);
  afterAll(folders.close);

  it.each(cases)(
    "$title",
    async ({ files, required = [], optional = [], build, missing, wide = false, unpublished = [] }) => {
      const reader = folders.readerOf(files);
      const project = await readProject(reader);
      const imported = await findImportsNear(reader, ["shapes/area.py"]);
      const selection = selectRequirements(project, { imported, missing: new Set(missing), wide });
      expect(project.unpublished).toEqual(unpublished);
      expect(selection.required.map(formatRequirement)).toEqual([...required, ...pytest]);
      expect(selection.optional.map(formatRequirement).sort()).toEqual([...optional].sort());
      if (build) expect(project.build.map(formatRequirement)).toEqual(build);
    },
  );

  it("takes computed requirements from the backend's metadata", async () => {
    const literal = await readProject(folders.readerOf(cases[4]?.files ?? {}));
    const requires = ["attrs (>=21)", 'pretend ; python_version > "3" and extra == "test"', 'furo ; extra == "docs"'];
    const project = withMetadata(literal, { name: "shapes", requires });
    const selection = selectRequirements(project, { imported: new Set(), missing: new Set(), wide: false });
    expect(literal.dynamic).toBe(true);
    expect(selection.required.map(formatRequirement)).toEqual(["attrs>=21", ...pytest]);
    expect(selection.optional.map(formatRequirement)).toEqual(["mock", 'pretend ; python_version > "3"']);
  });
});
