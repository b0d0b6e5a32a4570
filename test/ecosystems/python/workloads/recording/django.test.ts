import { expect, it } from "vitest";
import { findChangedCode } from "../../../../../src/ecosystems/python/changes/index.js";
import { python } from "../../../../../src/ecosystems/python/index.js";
import { pythonPath } from "../../../../../src/ecosystems/python/layout.js";
import { describeEngine } from "../../../../support/engines.js";
import { buildPython } from "../../../../support/python.js";
import { changeOf } from "../../history.js";

const models = (body: string) => `from django.db import models

class Label(models.Model): pass

def distinct(items): return ${body}
`;

const FILES = {
  "requirements.txt": "django",
  "pytest.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = tests.settings\n",
  "rack/__init__.py": "",
  "rack/models.py": models("[item for at, item in enumerate(items) if item not in items[:at]]"),
  "tests/__init__.py": "",
  "tests/settings.py": 'INSTALLED_APPS = ["rack"]\n',
  "tests/test_rack.py": "from rack.models import distinct\n\ndef test_order(): assert distinct([7, 3, 7]) == [7, 3]\n",
};

describeEngine("local", "recording in a Django project", (engine) => {
  it("gives scripts that set Django up, with the settings that pytest was given", async () => {
    const trees = await changeOf(FILES, { "rack/models.py": models("list(dict.fromkeys(items))") });
    const base = await buildPython(engine(), trees.source, trees.base);
    const expert = await buildPython(engine(), trees.source, trees.base, trees.expert);
    const changed = await findChangedCode(base, trees);
    const tests = ["tests/test_rack.py::test_order"];
    const request = { base, expert, trees, changed, tests, grow: true, budgetSeconds: 20 };
    const { proposals, notes } = await python.proposeRecorded(request);
    expect(proposals, notes.join("\n")).not.toEqual([]);
    const { sandbox, recipe } = base;
    const command = [pythonPath(sandbox.paths), "-c", `${proposals[0].workload.code}\nrun(setup(1, 10))`];
    expect(await sandbox.exec(command, { env: recipe.env, timeoutSeconds: 60 })).toMatchObject({ exitCode: 0 });
  });
});
