import type { Idioms } from "../contract.js";

/** With those of the languages that extensions are written in. */
export const idioms: Idioms = {
  inert: /^(?:#(?![a-z])|\/\/|(?:from \S+ )?import |_*version_* ?=)/i,
  fast: /\b(?:lru_cache|cached_property|functools\.cache|__slots__|bisect\w*|heapq|deque|frozenset|memo\w*|\w*_cache|nogil|prange)\b|@cache|\bset\(/,
  concurrent:
    /\b(?:Thread|Process|(?:Thread)?Pool|(?:Thread|Process)PoolExecutor|Parallel|prange|pthread_create)\(|\bparallel ?= ?True|pragma omp parallel|std::(?:thread|async)\b|\bpar_(?:iter|chunks|sort)|_par_iter\b/,
};
