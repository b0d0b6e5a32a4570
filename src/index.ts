// The command line and its JSON are the interface. Whatever is exported here stays for good, so little is.
export type { Task } from "./formats/task.js";
export { readTaskSet, type TaskSet } from "./formats/task-set.js";
