import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    globalSetup: "test/support/find-docker.ts",
    // No test may reach GitHub with the developer's token.
    env: { GITHUB_TOKEN: "", GH_TOKEN: "", GH_ENTERPRISE_TOKEN: "", GITHUB_API_URL: "", GITHUB_SERVER_URL: "" },
    include: ["test/**/*.test.ts"],
    // The default leaves one of two cores idle, and most tests wait for a single child process.
    maxWorkers: Math.max(2, availableParallelism() - 1),
    testTimeout: 120_000,
    hookTimeout: 180_000,
  },
});
