import { posix } from "node:path";

const HOST = String.raw`[a-z\d][a-z\d.-]*`;
const schemeUrl = new RegExp(String.raw`^(https?|git|ssh|git\+ssh)://(?:\w[\w.-]*@)?(${HOST})(:\d+)?/(.*)$`, "i");
const scpUrl = new RegExp(String.raw`^()(?:\w[\w.-]*@)(${HOST}):()/?(.*)$`, "i");
/** No part may be `..`, or hide it behind an escape: the user's `insteadOf` may turn the address into a path. */
const plainPath = /^(?:(?!\.\.?(?:\/|$))[\w.~+@][\w.~+@-]*(?:\/|$))+$/;

/**
 * Where a submodule may be fetched from, or null. `declared` is the repository's text, so it can choose neither a path
 * of this machine nor a transport. It gets HTTPS, or on the host of its `parent`, whatever the user chose for that.
 */
export function submoduleUrl(declared: string, parent: string | null): string | null {
  const home = parent === null ? null : partsOf(parent);
  const isRelative = /^\.\.?\//.test(declared);
  const own = isRelative ? home && { ...home, path: posix.join(home.path, declared) } : partsOf(declared);
  if (!own || !plainPath.test(own.path)) return null;
  if (home && own.host === home.host) return home.prefix + own.path;
  return `https://${own.host}${own.scheme === "https" ? own.port : ""}/${own.path}`;
}

function partsOf(url: string) {
  const [, scheme = "", host, port = "", path = ""] = schemeUrl.exec(url) ?? scpUrl.exec(url) ?? [];
  if (host === undefined) return null;
  const prefix = url.slice(0, url.length - path.length);
  return { scheme: scheme.toLowerCase(), host: host.toLowerCase(), port, path, prefix };
}
