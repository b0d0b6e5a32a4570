import { z } from "zod";

export const githubSettingsSchema = z.strictObject({
  /** With `auto`, mining goes on from git alone where GitHub cannot be asked. With `required`, it stops. */
  pull_requests: z.enum(["auto", "required", "never"]).default("auto"),
  /** The longest wait for one rate limit. GitHub's lasts up to an hour. */
  max_wait_seconds: z.number().min(0).max(86_400).default(3_700),
});
export type GitHubSettings = z.infer<typeof githubSettingsSchema>;
