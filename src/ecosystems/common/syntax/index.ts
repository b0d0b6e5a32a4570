export { changedCode, editsCode, editsExecutableCode, findChangedCode } from "./changes.js";
export { functionsByLine, type Outlined, outline } from "./outline.js";
export { type Declaration, languageOf, parse, type Span } from "./parse.js";
