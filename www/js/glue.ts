// What the page's Rust calls: CodeMirror, the way to the studio, and the few browser calls that are shorter here.

import * as browser from "./browser.ts";
import { Panes } from "./panes.ts";
import * as studio from "./studio.ts";

Object.assign(globalThis, { glue: { ...browser, ...studio, Panes } });
