// The page's one script module: CodeMirror, and the few browser calls that are shorter here than in Rust.

export { Panes } from "./panes.ts";
export { copyText, decodeImage, download, drawPixels, encodePng, observeWidth, watchUpdates } from "./browser.ts";
