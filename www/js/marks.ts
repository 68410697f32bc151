// What the debugger draws on the source: breakpoints, the profile, and values beside their lines.

import { type EditorState, type Extension, RangeSet, StateEffect, type StateEffectType, StateField } from "@codemirror/state";
import { Decoration, EditorView, gutter, GutterMarker, WidgetType } from "@codemirror/view";

export interface Profiled {
  line: number;
  runs: number;
  divergence: number;
  scatter?: number;
}

function span(className: string, textContent: string, title = ""): HTMLElement {
  return Object.assign(document.createElement("span"), { className, textContent, title });
}

class Breakpoint extends GutterMarker {
  readonly condition: string;
  constructor(condition: string) {
    super();
    this.condition = condition;
  }
  toDOM(): Node {
    return span(this.condition ? "dot conditional" : "dot", "", this.condition);
  }
}

class Counts extends GutterMarker {
  readonly counts: Profiled;
  constructor(counts: Profiled) {
    super();
    this.counts = counts;
  }
  toDOM(): Node {
    const { runs, divergence, scatter } = this.counts;
    const [cells, idle] = [span("counts", ""), Math.round(100 * divergence)];
    cells.append(
      span("", runs.toLocaleString("en", { notation: "compact" }), `Ran ${runs.toLocaleString("en")} times`),
      span(idle >= 25 ? "poor" : "", idle > 0 ? `${idle}%` : "", `${idle}% of the lanes were idle`),
      span((scatter ?? 1) >= 2 ? "poor" : "", scatter ? `${Number(scatter.toFixed(1))}×` : "", "Memory touched, over the least that would do"),
    );
    return cells;
  }
}

class Note extends WidgetType {
  readonly text: string;
  constructor(text: string) {
    super();
    this.text = text;
  }
  eq(other: Note): boolean {
    return other.text === this.text;
  }
  toDOM(): HTMLElement {
    // As an attribute, so that it is neither selected nor copied with the line.
    const note = span("local", "");
    note.dataset.value = this.text.length > 60 ? `${this.text.slice(0, 60)}…` : this.text;
    return note;
  }
}

/** Ranges that follow edits, and that an effect replaces. */
function ranges<T, V extends GutterMarker | Decoration>(effect: StateEffectType<T>, build: (given: T, state: EditorState) => RangeSet<V>): StateField<RangeSet<V>> {
  return StateField.define<RangeSet<V>>({
    create: () => RangeSet.empty,
    update: (set, { effects, changes, state }) => effects.reduce((kept, next) => (next.is(effect) ? build(next.value, state) : kept), set.map(changes)),
  });
}

const setBreakpoints = StateEffect.define<[number, string][]>();
export const setNotes = StateEffect.define<[number, string][]>();
export const setProfile = StateEffect.define<Profiled[]>();

const dots = ranges(setBreakpoints, (all, { doc }) => RangeSet.of(all.map(([line, condition]) => new Breakpoint(condition).range(doc.line(line).from)), true));
const counts = ranges(setProfile, (all, { doc }) => RangeSet.of(all.filter(({ line }) => line <= doc.lines).map((row) => new Counts(row).range(doc.line(row.line).from))));
const notes = ranges(setNotes, (all, { doc }) => Decoration.set(all.map(([line, text]) => Decoration.widget({ widget: new Note(text), side: 1 }).range(doc.line(line).to)), true));

/** Each one's line and condition. */
export function breakpoints(state: EditorState): [number, string][] {
  const found = new Map<number, string>();
  state.field(dots, false)?.between(0, state.doc.length, (from, _, { condition }) => void found.set(state.doc.lineAt(from).number, condition));
  return [...found];
}

/** Line 0 is the cursor's. Without a condition, the breakpoint is turned on or off. */
export function setBreakpoint(view: EditorView, wanted: number, condition?: string): void {
  const [line, all] = [wanted || view.state.doc.lineAt(view.state.selection.main.head).number, new Map(breakpoints(view.state))];
  if (condition !== undefined || !all.delete(line)) all.set(line, condition ?? "");
  view.dispatch({ effects: setBreakpoints.of([...all]) });
}

export const marks: Extension = [
  [dots, counts, notes],
  EditorView.decorations.from(notes),
  gutter({ class: "profile", markers: (view) => view.state.field(counts) }),
  gutter({
    class: "breakpoints",
    markers: (view) => view.state.field(dots),
    renderEmptyElements: true,
    domEventHandlers: { click: (view, line) => (setBreakpoint(view, view.state.doc.lineAt(line.from).number), true) },
  }),
];
