// Mines only the candidates that edit one file and do not speak of a cache: node examples/small-changes.js [STAGE]
import { readTaskSet, run } from "perfmine";

const { out, funnel } = await run({
  // With no `repos`, this is the bundled sample.
  set: { tasks: 1 },
  filter: ({ files, message }) => files.length === 1 && !/cach|index/i.test(message),
  stopAfter: process.argv[2],
  onWarning: console.warn,
});

for (const { stage, kept, dropped } of funnel) console.log(stage, kept, JSON.stringify(dropped));
for (const task of out ? (await readTaskSet(out)).tasks : []) console.log(task.instance_id, task.speedup);
