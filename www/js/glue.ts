// What the page's Rust calls: CodeMirror, and the few browser calls that are shorter here.

import * as browser from "./browser.ts";
import { Panes } from "./panes.ts";

Object.assign(globalThis, { glue: { ...browser, Panes } });
