/** What a command tells while it works. `Result` is what one of its items comes to. */
export type ProgressEvent<Result> =
  | { type: "note" | "warning"; text: string }
  /** So many items are about to be settled. */
  | { type: "planned"; total: number }
  /** What an item does now, in place of what it did before. With null it does nothing any more. */
  | { type: "activity"; id: string; activity: string | null }
  /** Without `seconds`, the result was reused. */
  | { type: "settled"; result: Result; seconds?: number };
