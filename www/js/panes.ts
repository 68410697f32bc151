// The source editor and the generated code beside it. All that they know of the language comes through the hooks.

import { acceptCompletion, autocompletion, type CompletionContext, type CompletionResult } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, indentWithTab, redo, undo } from "@codemirror/commands";
import { type Diagnostic, lintKeymap, setDiagnostics } from "@codemirror/lint";
import { searchKeymap } from "@codemirror/search";
import { type ChangeSpec, EditorState, type Extension } from "@codemirror/state";
import { drawSelection, EditorView, hoverTooltip, keymap, lineNumbers, type Tooltip } from "@codemirror/view";
import { indentUnit } from "@codemirror/language";
import { type Highlighter, highlighting, linkedLines, type Links, setLinks } from "./decorations.ts";

interface Span {
  start: number;
  end: number;
}

interface Report {
  severity: "error" | "note";
  message: string;
  span?: Span;
  hint?: string;
  related: [Span, string][];
}

interface Hooks {
  highlight: Highlighter;
  change(text: string): void;
  /** Says whether it took the text as a file to open. */
  paste(text: string): boolean;
  complete(at: number): Promise<[number, { label: string; kind: string; detail: string; help: string }[]] | undefined>;
  hover(at: number): Promise<{ span: Span; code: string; help: string } | undefined>;
  define(at: number): void;
}

/** Text in which backticks mark code. It only ever becomes text nodes. */
function prose(text: string, className: string): HTMLElement {
  const block = Object.assign(document.createElement("div"), { className });
  block.append(...text.split("`").map((part, at) => (at % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part)));
  return block;
}

/** The smallest single change that turns a pane's text into another, so that its scroll and cursor stay. */
function difference(view: EditorView, text: string): ChangeSpec {
  const old = view.state.doc.toString();
  let [from, tail] = [0, 0];
  const most = Math.min(old.length, text.length);
  while (from < most && old.charCodeAt(from) === text.charCodeAt(from)) from++;
  while (from + tail < most && old.charCodeAt(old.length - 1 - tail) === text.charCodeAt(text.length - 1 - tail)) tail++;
  return { from, to: old.length - tail, insert: text.slice(from, text.length - tail) };
}

export class Panes {
  private readonly source: EditorView;
  private readonly output: EditorView;
  private readonly extensions: Extension;
  private links: Links = { pairs: new Uint32Array(), active: 0, current: 0, isDiff: false };

  constructor(sourceParent: Element, outputParent: Element, hooks: Hooks) {
    const common = (side: 0 | 1): Extension => [
      lineNumbers(),
      drawSelection(),
      highlighting(hooks.highlight),
      linkedLines(side),
      keymap.of(searchKeymap),
      EditorView.domEventHandlers({
        mousemove: (event, view) => this.point(side, view.posAtCoords(event)),
        click: (event, view) => this.reveal(side, view.posAtCoords(event)),
      }),
    ];
    this.extensions = [common(0), this.editing(hooks), EditorView.contentAttributes.of({ "aria-label": "Program", tabindex: "0" })];
    this.source = new EditorView({ parent: sourceParent, extensions: this.extensions });
    const attributes = EditorView.contentAttributes.of({ "aria-label": "Generated code", "data-testid": "output", inputmode: "none", tabindex: "0" });
    this.output = new EditorView({ parent: outputParent, extensions: [common(1), attributes, EditorState.readOnly.of(true), EditorView.lineWrapping] });
  }

  private editing(hooks: Hooks): Extension {
    const complete = async (context: CompletionContext): Promise<CompletionResult | null> => {
      const found = context.explicit || context.matchBefore(/(^|\W)[A-Za-z_][\w.]*/) ? await hooks.complete(context.pos) : undefined;
      if (!found) return null;
      const options = found[1].map(({ label, kind, detail, help }) => ({ label, type: kind, detail, boost: kind === "variable" ? 1 : 0, info: help ? () => prose(help, "help") : undefined }));
      return { from: found[0], options, validFor: /^\w+(\.\w*)*$/ };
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
        ...lintKeymap,
        indentWithTab,
      ]),
      EditorView.domEventHandlers({
        paste: (event) => hooks.paste(event.clipboardData?.getData("text/plain") ?? ""),
        mousedown: (event, view) => (event.ctrlKey || event.metaKey) && define(view.posAtCoords(event)),
        // The page opens dropped files.
        drop: (event) => (event.dataTransfer?.files.length ?? 0) > 0,
      }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) hooks.change(update.state.doc.toString());
      }),
    ];
  }

  private link(change: Partial<Links>): void {
    this.links = { ...this.links, ...change };
    for (const view of [this.source, this.output]) view.dispatch({ effects: setLinks.of(this.links) });
  }

  /** The pair that holds the line at a position of one pane. */
  private pairAt(side: 0 | 1, position: number | null): Uint32Array | undefined {
    const line = position === null ? 0 : [this.source, this.output][side].state.doc.lineAt(position).number;
    const at = this.links.pairs.findIndex((value, index) => index % 2 === side && value === line) - side;
    return at < 0 ? undefined : this.links.pairs.subarray(at, at + 2);
  }

  private point(side: 0 | 1, position: number | null): void {
    const active = this.pairAt(side, position)?.[0] ?? 0;
    if (active !== this.links.active) this.link({ active });
  }

  private reveal(side: 0 | 1, position: number | null): void {
    this.scrollTo([this.output, this.source][side], this.pairAt(side, position)?.[1 - side] ?? 0);
  }

  /** Scrolls a pane alone, and never the page around it. */
  private scrollTo(view: EditorView, line: number): void {
    if (line < 1 || line > view.state.doc.lines) return;
    const [{ top, bottom }, scroller] = [view.lineBlockAt(view.state.doc.line(line).from), view.scrollDOM];
    if (top < scroller.scrollTop || bottom + 16 > scroller.scrollTop + scroller.clientHeight) scroller.scrollTop = top - scroller.clientHeight / 3;
  }

  /** Starts another document, with a history of its own. Gives the text with its line ends as the editor has them. */
  open(text: string): string {
    this.source.setState(EditorState.create({ doc: text, extensions: this.extensions }));
    this.source.scrollDOM.scrollTop = this.output.scrollDOM.scrollTop = 0;
    return this.source.state.doc.toString();
  }

  replace(text: string): void {
    this.source.dispatch({ changes: difference(this.source, text) });
  }

  edit(edits: { span: Span; text: string }[]): void {
    this.source.dispatch({ changes: edits.map(({ span, text }) => ({ from: span.start, to: span.end, insert: text })) });
  }

  travel(back: boolean): void {
    (back ? undo : redo)(this.source);
  }

  cursor(): number {
    return this.source.state.selection.main.head;
  }

  select(start: number, end: number): void {
    const length = this.source.state.doc.length;
    this.source.dispatch({ selection: { anchor: Math.min(start, length), head: Math.min(end, length) }, scrollIntoView: true });
    this.source.focus();
  }

  report(reports: Report[]): void {
    const length = this.source.state.doc.length;
    const mark = (span: Span, severity: Diagnostic["severity"], message: string): Diagnostic => {
      return { from: Math.min(span.start, length), to: Math.min(span.end, length), severity, message, renderMessage: () => prose(message, "help") };
    };
    const marks = reports.flatMap(({ severity, message, span, hint, related }) => [
      ...(span ? [mark(span, severity === "error" ? "error" : "info", hint ? `${message}\n${hint}` : message)] : []),
      ...related.map(([other, label]) => mark(other, "warning", label)),
    ]);
    this.source.dispatch(setDiagnostics(this.source.state, marks));
  }

  list(text: string, lines: Uint8Array, isDiff: boolean): void {
    this.output.dispatch({ changes: difference(this.output, text) });
    this.link({ pairs: new Uint32Array(lines.buffer), isDiff });
  }
}
