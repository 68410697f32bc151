// The source editor and the generated code beside it. All that they know of the language comes through the hooks.

import { type ChangeSpec, EditorState, type Extension, StateEffect } from "@codemirror/state";
import { EditorView, lineNumbers } from "@codemirror/view";
import { highlighting, linkedLines, type Links, setLinks } from "./decorations.ts";
import type { Hooks, Report, Span } from "./hooks.ts";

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
  static only: Panes;
  readonly source: EditorView;
  readonly hooks: Hooks;
  private readonly output: EditorView;
  private readonly extensions: Extension[];
  private equipment?: ReturnType<Panes["equip"]>;
  private links: Links = { pairs: new Uint32Array(), active: 0, current: 0, isDiff: false };

  constructor(sourceParent: Element, outputParent: Element, hooks: Hooks) {
    const common = (side: 0 | 1): Extension => [
      lineNumbers(),
      EditorView.lineWrapping,
      highlighting(hooks.highlight),
      linkedLines(side),
      EditorView.domEventHandlers({
        mousemove: (event, view) => this.point(side, view.posAtCoords(event)),
        click: (event, view) => this.reveal(side, view.posAtCoords(event)),
      }),
    ];
    [Panes.only, this.hooks] = [this, hooks];
    this.extensions = [
      common(0),
      EditorView.contentAttributes.of({ "aria-label": "Program", tabindex: "0" }),
      EditorView.domEventHandlers({
        focus: () => void this.equip(),
        paste: (event) => hooks.paste(event.clipboardData?.getData("text/plain") ?? ""),
        // The page opens dropped files.
        drop: (event) => (event.dataTransfer?.files.length ?? 0) > 0,
      }),
      EditorView.updateListener.of((update) => update.docChanged && hooks.change(update.state.doc.toString())),
    ];
    this.source = new EditorView({ parent: sourceParent, extensions: this.extensions });
    const attributes = EditorView.contentAttributes.of({ "aria-label": "Generated code", "data-testid": "output", inputmode: "none", tabindex: "0" });
    this.output = new EditorView({ parent: outputParent, extensions: [common(1), attributes, EditorState.readOnly.of(true)] });
  }

  /** Loads the editing extensions, once. */
  equip(): Promise<typeof import("./editing.ts")> {
    return (this.equipment ??= import("./editing.ts").then((loaded) => {
      this.extend(loaded.editing(this.hooks));
      this.output.dispatch({ effects: StateEffect.appendConfig.of(loaded.searching) });
      return loaded;
    }));
  }

  extend(extension: Extension): void {
    this.extensions.push(extension);
    this.source.dispatch({ effects: StateEffect.appendConfig.of(extension) });
  }

  /** Marks a line of the source, and brings it and its generated code into view. */
  show(change: Partial<Links>, line: number): void {
    this.link(change);
    this.scrollTo(this.source, line);
    if (line > 0 && line <= this.source.state.doc.lines) this.reveal(0, this.source.state.doc.line(line).from);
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
    this.link({ pairs: new Uint32Array() });
    this.source.scrollDOM.scrollTop = this.output.scrollDOM.scrollTop = 0;
    return this.source.state.doc.toString();
  }

  replace(text: string): void {
    // An event of its own keeps it a step of its own in the undo history.
    this.source.dispatch({ changes: difference(this.source, text), userEvent: "replace" });
  }

  edit(edits: { span: Span; text: string }[]): void {
    this.source.dispatch({ changes: edits.map(({ span, text }) => ({ from: span.start, to: span.end, insert: text })) });
  }

  travel(back: boolean): void {
    void this.equip().then(({ undo, redo }) => (back ? undo : redo)(this.source));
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
    const { doc } = this.source.state;
    if (reports.length > 0 || this.equipment) void this.equip().then(({ report }) => this.source.state.doc === doc && report(this.source, reports));
  }

  list(text: string, lines: Uint8Array, isDiff: boolean): void {
    this.output.dispatch({ changes: difference(this.output, text) });
    const [pairs, old] = [new Uint32Array(lines.buffer), this.links];
    // Most keystrokes move no line, and then neither pane needs its stripes drawn again.
    const isSame = isDiff === old.isDiff && pairs.length === old.pairs.length && pairs.every((line, at) => line === old.pairs[at]);
    if (isDiff || !isSame) this.link({ pairs, isDiff });
  }
}
