export const refreshReasons = {
  known_task: {
    meaning: "A list under `exclude` names it, or a change with the same solution.",
    remedy: "Take it off the list, and refresh with --retry known_task.",
  },
  not_in_history: {
    meaning: "It was still unfinished when it left the history that is mined, as after a force push.",
    remedy: "It is tried if it comes back.",
  },
  failed_verification: {
    meaning: "It was a task, and did not hold when it was verified again.",
    remedy: "A later refresh --verify brings it back if it holds then.",
  },
};
