// Supplies the hook that editor.mjs has made the tests' copy of the tree call.
const { hookFor } = require("./kinds.cjs");

Object.assign(process, { perfmineHook: hookFor(JSON.parse(process.env.PERFMINE_SABOTAGE ?? "{}")) });
