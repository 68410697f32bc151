// What the editor is told of the language, by the page's Rust.

import type { Highlighter } from "./decorations.ts";

export interface Span {
  start: number;
  end: number;
}

export interface Report {
  severity: "error" | "note";
  message: string;
  span?: Span;
  hint?: string;
  related: [Span, string][];
}

export interface Hooks {
  highlight: Highlighter;
  change(text: string): void;
  /** Says whether it took the text as a file to open. */
  paste(text: string): boolean;
  complete(at: number): Promise<[number, { label: string; kind: string; detail: string; help: string }[]] | undefined>;
  hover(at: number): Promise<{ span: Span; code: string; help: string } | undefined>;
  define(at: number): void;
  /** For the studio: the job with its data, and a way to the worker that ran it. */
  job(): Promise<unknown>;
  ask(request: unknown): Promise<unknown>;
}
