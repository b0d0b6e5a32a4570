import { afterEach, expect, it, vi } from "vitest";
import { InputError } from "../../src/errors.js";
import { chooseImage, identifySandbox, sandboxSettingsSchema } from "../../src/sandbox/settings.js";
import { newEngine } from "../support/engines.js";

afterEach(() => vi.unstubAllEnvs());

function identity(settings: object) {
  return identifySandbox("docker", sandboxSettingsSchema.parse(settings));
}

it("ties outcomes to the base image and the limits, but not to how downloads travel", () => {
  expect(identity({ build_network: "company", ca_bundle: "company.pem", min_free_disk_mb: 1 })).toEqual(identity({}));
  expect(identity({ memory_mb: 512 })).not.toEqual(identity({}));
  expect(identity({ base_image: "other" })).not.toEqual(identity({}));
});

it("falls back on the environment only for what the settings leave open", () => {
  vi.stubEnv("PERFMINE_BASE_IMAGE", "from-environment");
  expect(identity({}).base_image).toBe("from-environment");
  expect(identity({ base_image: "from-settings" }).base_image).toBe("from-settings");
});

it("fills the asked image's name and tag into the chosen one", () => {
  expect(chooseImage("mirror:5000/library/{name}:{tag}", "node:22-bookworm")).toBe(
    "mirror:5000/library/node:22-bookworm",
  );
  expect(chooseImage("ours/{name}:{tag}", "golang")).toBe("ours/golang:latest");
  expect(chooseImage("ours", "node:22")).toBe("ours");
  expect(chooseImage(null, "node:22")).toBe("node:22");
});

it("refuses a CA bundle that cannot be read before any work starts", async () => {
  const engine = await newEngine("local", { ca_bundle: "/no/such.pem" });
  await expect(engine.inspect()).rejects.toThrow(InputError);
});
