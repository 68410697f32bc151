// All that it takes to edit, and not just to show, the source. It loads after the first result, or at the first touch.

import { acceptCompletion, autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { indentUnit } from "@codemirror/language";
import { type Diagnostic, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { EditorState, type Extension } from "@codemirror/state";
import { EditorView, hoverTooltip, keymap, type Tooltip } from "@codemirror/view";
import type { Hooks, Report, Span } from "./hooks.ts";

export { redo, undo } from "@codemirror/commands";

export const searching: Extension = keymap.of(searchKeymap);

/** Text in which backticks mark code. It only ever becomes text nodes. */
function prose(text: string, className: string): HTMLElement {
  const block = Object.assign(document.createElement("div"), { className });
  block.append(...text.split("`").map((part, at) => (at % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part)));
  return block;
}

export function editing(hooks: Hooks): Extension {
  const complete = async (context: CompletionContext): Promise<CompletionResult | null> => {
    const found = context.explicit || context.matchBefore(/(^|\W)[A-Za-z_][\w.]*|[\])]\./) ? await hooks.complete(context.pos) : undefined;
    if (!found) return null;
    const options = found[1].map(({ label, kind, detail, help }) => ({ label, type: kind, detail, boost: kind === "variable" ? 1 : 0, info: help ? () => prose(help, "help") : undefined }));
    // A dot asks again, since fields may follow it.
    return { from: found[0], options, validFor: /^\w+$/ };
  };
  const hover = async (_: EditorView, at: number, side: number): Promise<Tooltip | null> => {
    const found = await hooks.hover(side < 0 ? Math.max(0, at - 1) : at);
    if (!found) return null;
    const dom = Object.assign(document.createElement("div"), { className: "hover" });
    dom.append(Object.assign(document.createElement("pre"), { textContent: found.code }), prose(found.help, "help"));
    return { pos: at, above: true, create: () => ({ dom }) };
  };
  const define = (at: number | null): boolean => at !== null && (hooks.define(at), true);
  return [
    history(),
    indentUnit.of("    "),
    EditorState.languageData.of(() => [{ commentTokens: { line: "//" } }]),
    autocompletion({ override: [complete], icons: false }),
    hoverTooltip(hover, { hideOnChange: true }),
    keymap.of([
      { key: "Tab", run: acceptCompletion },
      { key: "F12", run: (view) => define(view.state.selection.main.head) },
      // The page itself runs the program on this.
      { key: "Mod-Enter", run: () => true },
      ...defaultKeymap,
      ...historyKeymap,
      // An open debugger takes F8.
      { key: "F8", run: () => document.body.dataset.debug !== undefined },
      ...lintKeymap,
      indentWithTab,
    ]),
    searching,
    EditorView.domEventHandlers({ mousedown: (event, view) => (event.ctrlKey || event.metaKey) && define(view.posAtCoords(event)) }),
  ];
}

export function report(view: EditorView, reports: Report[]): void {
  const length = view.state.doc.length;
  const mark = (span: Span, severity: Diagnostic["severity"], message: string): Diagnostic => {
    return { from: Math.min(span.start, length), to: Math.min(span.end, length), severity, message, renderMessage: () => prose(message, "help") };
  };
  const marks = reports.flatMap(({ severity, message, span, hint, related }) => [
    ...(span ? [mark(span, severity === "error" ? "error" : "info", hint ? `${message}\n${hint}` : message)] : []),
    ...related.map(([other, label]) => mark(other, "warning", label)),
  ]);
  view.dispatch(setDiagnostics(view.state, marks));
}
