import { expect, it } from "vitest";
import { findAnswer, findLeaks } from "../../src/stages/leaks.js";

const secrets = {
  task: {
    repo: "acme/words",
    patch: [
      "--- a/words/count.py",
      "+++ b/words/count.py",
      "@@ -1,3 +1,6 @@ def _tally(text):",
      "+from collections import Counter",
      " def vocabulary(text):",
      "-    known = []",
      "+    # A large text has many words.",
      "+    seen_words = dict.fromkeys(text)",
      "+    result = rankWords(seen_words)",
    ].join("\n"),
  },
  message: "Stop scanning the whole list for every word (#4821)",
  example: "from words import vocabulary\ndef run(text):\n    return vocabulary(text, lazy=True, limit=1000)\n",
  giveaways: ["membership test", "vocabulary", "", "?"],
};

it.each([
  ["It changed in 3fa9c01.", "commit", "3fa9c01"],
  ["See #77.", "reference", "#77"],
  ["As PR 77 says.", "reference", "PR 77"],
  ["See https://example.com/x", "reference", "https://example.com/x"],
  ["Number 4821 has more.", "reference", "4821"],
  ["Try a Counter.", "identifier", "Counter"],
  ["Try `fromkeys`.", "identifier", "fromkeys"],
  ["Keep seen_words.", "identifier", "seen_words"],
  ["Call rankWords.", "identifier", "rankWords"],
  ["Look at _tally.", "identifier", "_tally"],
  ["Nothing is Cached.", "technique", "Cached"],
  ["It seems quadratic.", "technique", "quadratic"],
  ["The Membership-test is slow.", "technique", "membership test"],
  ["It is scanning the whole list, for every call.", "message", "scanning the whole list for every"],
])("finds the leak in %j", (text, kind, leaked) => {
  expect(findLeaks(text, secrets)).toEqual([{ kind, text: leaked }]);
});

it.each([
  "Calling `vocabulary` on a large text with many words takes long, and I need the same result from it.",
  "I pass lazy=True and a limit of 1000 for 2000000 defaced pages.",
  "",
])("passes %j, which tells no more than the workload does", (text) => {
  expect(findLeaks(text, secrets)).toEqual([]);
});

it("finds the id of a series' part in a script", () => {
  const answer = { commit: "a1".repeat(20), parts: ["b2".repeat(20)], lines: {}, patch: "", before: "" };
  expect(findAnswer("# as in b2b2b2b2, not c3c3c3c3", answer)).toEqual([{ kind: "commit", text: "b2b2b2b2" }]);
});
