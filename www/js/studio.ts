// Loads the studio when it is first wanted, and passes the page's messages on to it.

import type { Receiver } from "./host.ts";
import { Panes } from "./panes.ts";

let loading: Promise<Receiver> | undefined;
/** The latest run's, for a studio that comes after it. */
let results: unknown;

export function studio(kind: string, detail: unknown): void {
  const load = async (): Promise<Receiver> => {
    const receive = await (await import("./host.ts")).start(Panes.only);
    if (results) receive("results", results);
    return receive;
  };
  void (loading ??= load()).then((receive) => receive(kind, detail), () => (loading = undefined));
}

export function notify(kind: string, detail: unknown): void {
  if (kind !== "edit") results = detail;
  if (loading || (kind === "results" && Panes.only.source.state.sliceDoc(0, 10) === "// Lesson ")) studio(kind, detail);
}

export function debugPosition(): string | undefined {
  return document.body.dataset.debug;
}

addEventListener("click", (event) => {
  if ((event.target as Element).matches(".body :is([data-index] span, canvas)") && getSelection()?.isCollapsed) studio("click", event);
});
