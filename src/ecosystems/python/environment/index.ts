export { build } from "./build.js";
export { recipes } from "./recipes.js";
