// The variables and certificates with which a sandbox downloads dependencies.

import { readFile } from "node:fs/promises";
import { InputError, messageOf } from "../errors.js";
import type { SandboxSettings } from "./settings.js";

const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"].flatMap((name) => [name, name.toLowerCase()]);

export const INDEXES = [
  "PIP_INDEX_URL",
  "PIP_EXTRA_INDEX_URL",
  "PIP_TRUSTED_HOST",
  "PIP_DEFAULT_TIMEOUT",
  "UV_DEFAULT_INDEX",
  "UV_INDEX",
  "UV_INDEX_URL",
  "UV_EXTRA_INDEX_URL",
  "UV_INSECURE_HOST",
  "UV_HTTP_TIMEOUT",
  "UV_NATIVE_TLS",
  "UV_PYTHON_INSTALL_MIRROR",
  "NPM_CONFIG_REGISTRY",
  "GOPROXY",
  "GOSUMDB",
  "GONOSUMDB",
  "GOPRIVATE",
];

/** Each tool has its own name for the file of certificate authorities. */
const CA_FILES = [
  "SSL_CERT_FILE",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "NODE_EXTRA_CA_CERTS",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
];

const SECRET_NAME = /TOKEN|PASSWORD|SECRET|AUTH|KEY/i;

/** The user's proxies and package indexes. Only a sandbox with a network gets them. */
export function downloadVariables(settings: SandboxSettings): Record<string, string> {
  return inheritVariables([...PROXIES, ...INDEXES, ...settings.download_variables]);
}

export function caVariables(bundle: string): Record<string, string> {
  return Object.fromEntries(CA_FILES.map((name) => [name, bundle]));
}

/** These name the host's files, so they mean nothing in a container. */
export function hostCaVariables(): Record<string, string> {
  return inheritVariables([...CA_FILES, "SSL_CERT_DIR"]);
}

export async function readCaBundle(path: string): Promise<Buffer> {
  try {
    return await readFile(path);
  } catch (error) {
    throw new InputError(`Cannot read the file in sandbox.ca_bundle or PERFMINE_CA_BUNDLE: ${messageOf(error)}`);
  }
}

/** Installers print the URLs that they were given, and their output ends up in stored logs. */
export function withoutCredentials(text: string, variables: Record<string, string>): string {
  const credentials = Object.values(variables).flatMap((value) => value.match(/:\/\/[^/\s]+@/g) ?? []);
  const tokens = Object.entries(variables).filter(([name, value]) => SECRET_NAME.test(name) && value.length >= 8);
  const masked = credentials.reduce((rest, credential) => rest.replaceAll(credential, "://***@"), text);
  return tokens.reduce((rest, [, token]) => rest.replaceAll(token, "***"), masked);
}

function inheritVariables(names: string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}
