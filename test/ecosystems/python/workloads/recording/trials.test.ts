import { expect, it } from "vitest";
import { TrialServer } from "../../../../../src/ecosystems/python/workloads/recording/trials.js";
import { describeEngine } from "../../../../support/engines.js";
import { buildPython } from "../../../../support/python.js";
import { commitProject } from "../../../mutation.js";

/** As a recorded call does whose number, once varied, is taken for a descriptor. */
const SCRIPT = `import contextlib
import os


def setup(seed, size):
    return size


def run(size):
    for descriptor in range(size):
        with contextlib.suppress(OSError):
            os.write(descriptor, b"a row, with no end of line")
    return size
`;

/** A sample reads each input's property, which costs thousands of times as much as the call. */
const DEAR_INPUTS = `from den import Form


def setup(seed, size):
    return [Form() for _ in range(size)]


def run(forms):
    return len([form.name for form in forms])
`;
const FORM = `class Form:
    name = "a"

    @property
    def total(self):
        return sum(range(20_000))
`;

describeEngine("local", "trials of recorded calls", (engine) => {
  it("get their replies through, whichever descriptors a call writes to", async () => {
    const { source, tree } = await commitProject({ "den/__init__.py": "" });
    const server = await TrialServer.open(await buildPython(engine(), source, tree));
    for (const size of [300, 0]) {
      expect(await server.run({ code: SCRIPT, seed: 1, size, limit: 30 })).toHaveProperty("digests");
    }
    await server.close();
  });

  it("keep a script small whose inputs are dear to read", async () => {
    const { source, tree } = await commitProject({ "den/__init__.py": FORM });
    const server = await TrialServer.open(await buildPython(engine(), source, tree));
    const findSize = async (readsOutputs) => (await server.findSize(DEAR_INPUTS, 4, 0.025, readsOutputs)).size;
    expect(await findSize(false)).toBeGreaterThan(5 * (await findSize(true)));
    await server.close();
  });
});
