// Starts the studio's module, and gives it what it needs of the page.

import { EditorView } from "@codemirror/view";
import { breakpoints, marks, type Profiled, setBreakpoint, setNotes, setProfile } from "./marks.ts";
import type { Panes } from "./panes.ts";

export type Receiver = (kind: string, detail: unknown) => void;

export async function start(panes: Panes): Promise<Receiver> {
  const [{ source }, script] = [panes, "./studio.js"];
  const style = Object.assign(document.createElement("link"), { rel: "stylesheet", href: "./studio.css" });
  const styled = new Promise((resolve, reject) => Object.assign(document.head.appendChild(style), { onload: resolve, onerror: reject }));
  const [{ default: run }] = await Promise.all([import(script), styled, panes.equip()]);
  let receiver: Receiver | undefined;
  const host = {
    listen: (receive: Receiver): void => void (receiver = receive),
    text: (): string => source.state.doc.toString(),
    replace: (text: string): void => panes.replace(text),
    travel: (back: boolean): void => panes.travel(back),
    point: (line: number): void => panes.show({ active: line }, line),
    job: panes.hooks.job,
    ask: panes.hooks.ask,
    mark(line: number, notes: [number, string][], position?: string): void {
      if (position) document.body.dataset.debug = position;
      else delete document.body.dataset.debug;
      source.dispatch({ effects: setNotes.of(notes) });
      panes.show({ current: line }, line);
    },
    profile: (lines: Profiled[]): void => source.dispatch({ effects: setProfile.of(lines) }),
    breakpoints: (): [number, string][] => breakpoints(source.state),
    setBreakpoint: (line: number, condition?: string): void => setBreakpoint(source, line, condition),
    watchBreakpoints(changed: () => void): void {
      const differs = ({ state, startState }: { state: EditorView["state"]; startState: EditorView["state"] }): boolean => String(breakpoints(state)) !== String(breakpoints(startState));
      panes.extend([marks, EditorView.updateListener.of((update) => differs(update) && changed())]);
    },
  };
  Object.assign(globalThis, { host });
  await run();
  return (kind, detail) => receiver?.(kind, detail);
}
