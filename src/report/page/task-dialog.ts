import type { TaskDetail, TaskRow } from "../contents.js";
import { button, h } from "./dom.js";
import { taskLink } from "./task-columns.js";
import { taskStory } from "./task-story.js";

/** Shows the task that the address names, so that a link leads to it and the Back button away. */
export function taskDialog(tasks: TaskRow[], listed: () => TaskRow[]): { element: HTMLElement; follow(): void } {
  const title = h("h2", { id: "task-title" });
  const body = h("div", { class: "story", tabindex: "0", autofocus: "", role: "group", "aria-label": "Details" });
  const steps = [-1, 1].map((by) => ({
    by,
    control: button(by < 0 ? "←" : "→", () => step(by), { "aria-label": by < 0 ? "Previous task" : "Next task" }),
  }));
  const close = button("Close", () => dialog.close());
  const header = h("header", {}, title, ...steps.map(({ control }) => control), close);
  const dialog = h("dialog", { "aria-labelledby": "task-title" }, header, body);

  function named(): TaskRow | undefined {
    const id = new URLSearchParams(location.hash.slice(1)).get("task");
    return tasks.find(({ instance_id }) => instance_id === id);
  }

  function neighbour(by: number): TaskRow | undefined {
    const at = listed().indexOf(named() as TaskRow);
    return at === -1 ? undefined : listed()[at + by];
  }

  function step(by: number): void {
    const next = neighbour(by);
    if (next) location.replace(taskLink(next));
  }

  async function follow(): Promise<void> {
    const task = named();
    if (!task) return dialog.close();
    const story = await unpack(tasks.indexOf(task)).then(
      (detail) => taskStory(task, detail),
      () => h("p", {}, "This task cannot be unpacked. The file is damaged, or the browser is too old."),
    );
    if (task !== named()) return;
    title.replaceChildren(h("span", {}, task.instance_id));
    for (const { by, control } of steps) control.ariaDisabled = String(!neighbour(by));
    body.replaceChildren(story);
    if (!dialog.open) dialog.showModal();
    body.scrollTo(0, 0);
  }

  addEventListener("hashchange", follow);
  dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
  dialog.addEventListener("close", () => named() && history.replaceState(null, "", "#"));
  return { element: dialog, follow };
}

async function unpack(at: number): Promise<TaskDetail> {
  const packed = atob(document.getElementById(`detail-${at}`)?.textContent ?? "");
  const bytes = Uint8Array.from(packed, (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}
