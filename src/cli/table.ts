/** Columns two spaces apart, with numbers on the right. Plain text, so that it can be searched and pasted. */
export function table(head: string[], rows: (string | number)[][]): string {
  const widths = head.map((title, at) =>
    rows.reduce((most, row) => Math.max(most, String(row[at]).length), title.length),
  );
  const numeric = head.map((_, at) => rows.every((row) => typeof row[at] === "number"));
  const pad = (cell: string | number, at: number): string =>
    String(cell)[numeric[at] ? "padStart" : "padEnd"](widths[at] ?? 0);
  return [head, ...rows].map((row) => row.map(pad).join("  ").trimEnd()).join("\n");
}
