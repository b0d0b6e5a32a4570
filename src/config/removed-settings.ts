// The settings that 0.1.0 had and that are now constants. Its releases and workspaces still hold them.

import { isObject } from "../io/problems.js";
import type { Path } from "./shape.js";

/** By section, with the defaults that they had. */
const REMOVED: Record<string, Record<string, number>> = {
  workloads: { guards: 1, max_proposals: 6, sizes: 3, aim_seconds: 0.01 },
  measure: { screen_ratio: 1.12 },
  harden: { replay_seeds: 12, max_functions: 2, min_share: 0.1 },
};

export function isRemovedSetting([section, key]: Path): boolean {
  return Object.hasOwn(REMOVED, String(section)) && Object.hasOwn(REMOVED[String(section)] ?? {}, String(key));
}

/** A stored section of the settings, as today's schema takes it. `onLost` hears of each value that someone had chosen. */
export function withoutRemovedSettings(section: string, stored: unknown, onLost: (setting: string) => void): unknown {
  if (!isObject(stored)) return stored;
  const entries = Object.entries(stored).filter(([key, value]) => {
    if (!isRemovedSetting([section, key])) return true;
    if (value !== REMOVED[section]?.[key]) onLost(`${section}.${key}=${JSON.stringify(value)}`);
    return false;
  });
  return Object.fromEntries(entries);
}
