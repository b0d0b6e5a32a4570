// Runs test files in a copy of the built tree: `REQUEST.json REPLY.json`. It loads none of the repository's code.
import { readFileSync, writeFileSync } from "node:fs";
import { runSuite } from "./session.mjs";

const [request = "", reply = ""] = process.argv.slice(2);
writeFileSync(reply, JSON.stringify(await runSuite(JSON.parse(readFileSync(request, "utf8")))));
