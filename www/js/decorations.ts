// What both panes draw over their text: colours from the Rust lexer, and the links between their lines.

import { type Extension, type Range, StateEffect, StateField } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView, ViewPlugin, type ViewUpdate } from "@codemirror/view";

/** Gives a start, an end and a class for each token. */
export type Highlighter = (text: string) => Uint32Array;

const CLASSES = ["comment", "keyword", "type", "number", "string", "builtin", "function", "attribute"];
const MARKS = CLASSES.map((name) => Decoration.mark({ class: `hl-${name}` }));
/** How far above the view the lexer starts, to notice a comment that began there. */
const LOOKBACK = 8000;
const HUES = 6;

/** Redraws what is in view whenever `changed` says so. */
function viewportPlugin(draw: (view: EditorView) => Range<Decoration>[], changed: (update: ViewUpdate) => boolean): Extension {
  const build = (view: EditorView): DecorationSet => Decoration.set(draw(view), true);
  return ViewPlugin.define(
    (view) => ({
      decorations: build(view),
      update(update: ViewUpdate): void {
        if (update.docChanged || update.viewportChanged || changed(update)) this.decorations = build(update.view);
      },
    }),
    { decorations: (plugin) => plugin.decorations },
  );
}

export function highlighting(highlight: Highlighter): Extension {
  const draw = ({ state, visibleRanges }: EditorView): Range<Decoration>[] =>
    visibleRanges.flatMap(({ from, to }) => {
      const start = Math.max(state.doc.lineAt(Math.max(0, from - LOOKBACK)).from, from - 4 * LOOKBACK);
      const [tokens, marks] = [highlight(state.sliceDoc(start, to)), [] as Range<Decoration>[]];
      for (let at = 0; at < tokens.length; at += 3) {
        if (start + tokens[at + 1] > from) marks.push(MARKS[tokens[at + 2]].range(start + tokens[at], start + tokens[at + 1]));
      }
      return marks;
    });
  return viewportPlugin(draw, () => false);
}

export interface Links {
  /** Pairs of a source line and a generated line. */
  pairs: Uint32Array;
  /** The source line under the pointer or the cursor. */
  active: number;
  /** The source line that the debugger is at. */
  current: number;
  isDiff: boolean;
}

export const setLinks = StateEffect.define<Links>();

/** `side` is 0 for the source and 1 for the generated code. */
export function linkedLines(side: 0 | 1): Extension {
  const field = StateField.define<Links>({
    create: () => ({ pairs: new Uint32Array(), active: 0, current: 0, isDiff: false }),
    update: (links, { effects }) => effects.find((effect) => effect.is(setLinks))?.value ?? links,
  });
  const draw = ({ state, viewport }: EditorView): Range<Decoration>[] => {
    const { pairs, active, current, isDiff } = state.field(field);
    const [first, last] = [state.doc.lineAt(viewport.from).number, state.doc.lineAt(viewport.to).number];
    const classes = new Map<number, string>();
    for (let at = 0; at < pairs.length; at += 2) {
      const [source, line] = [pairs[at], pairs[at + side]];
      if (line < first || line > last) continue;
      classes.set(line, `linked hue-${source % HUES}${source === active ? " active" : ""}${source === current ? " current" : ""}`);
    }
    if (side === 0 && current >= first && current <= last && !classes.has(current)) classes.set(current, "current");
    for (let line = first; isDiff && side === 1 && line <= last; line++) {
      classes.set(line, { "+": "added", "-": "removed", "@": "hunk" }[state.doc.line(line).text.charAt(0)] ?? "");
    }
    return [...classes].map(([line, names]) => Decoration.line({ class: names }).range(state.doc.line(line).from));
  };
  return [field, viewportPlugin(draw, (update) => update.state.field(field) !== update.startState.field(field))];
}
