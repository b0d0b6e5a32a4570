import type { Idioms } from "../contract.js";

export const idioms: Idioms = {
  inert:
    /^(?:\/\/|\/\*|\*(?: |\/|$)|import |export (?:type|interface|\*) |(?:type|interface) \w|(?:const|var|let) [^=]+= require\()/,
  fast: /\bnew (?:Weak)?(?:Map|Set)\b|\b(?:memo\w*|\w*[cC]ache[ds]?|[lL]azy\w*|charCodeAt|(?:Uint|Int|Float)\d+Array)\b|Object\.create\(null\)/,
  concurrent:
    /\bnew (?:Worker|Piscina|Tinypool)\(|\bworker_threads\b|\b(?:cluster|child_process)\.fork\(|\bworkerpool\.pool\(/,
};
