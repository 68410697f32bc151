// Shrinks the page's module and its script, in place, for gzip: `node shrink.js WASM SCRIPT`.
// It is JavaScript, typed by comments, so that Node runs it as it stands.

import { execFileSync } from "node:child_process";
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { transformSync } from "esbuild";

const [wasm, script] = process.argv.slice(2);
const CODE_SECTION = 10;
/** How many bytes of the functions before it a function should resemble. gzip looks back 32 kB. */
const WINDOW = 24_000;
/** A run of bytes that more functions hold than this says nothing about any of them. */
const COMMON = 40;

/** @param {string[]} options */
function wasmOpt(...options) {
  return execFileSync("wasm-opt", [wasm, "-o", wasm, ...options], { encoding: "utf8" });
}

/** @param {Buffer} module @returns {Buffer[]} */
function functionBodies(module) {
  let at = 8;
  /** Reads an LEB128. @type {() => number} */
  const number = () => (module[at++] < 128 ? module[at - 1] : module[at - 1] - 128 + 128 * number());
  const sized = (size = number()) => module.subarray(at, (at += size));
  while (module[at++] !== CODE_SECTION) sized();
  number();
  return Array.from({ length: number() }, () => sized());
}

/** Ranks the functions greedily: next comes the one with most of its runs of bytes in the window. @param {Buffer[]} bodies */
function rankBySimilarity(bodies) {
  const runs = bodies.map((body) => new Set(Array.from({ length: body.length - 5 }, (_, at) => body.readUIntLE(at, 6))));
  /** @type {Map<number, { holders: number[], inWindow: number }>} */
  const index = new Map();
  runs.forEach((own, body) => own.forEach((run) => index.get(run)?.holders.push(body) ?? index.set(run, { holders: [body], inWindow: 0 })));
  const shared = new Float64Array(bodies.length);
  /** @param {number} body @param {1 | -1} change */
  const count = (body, change) => {
    for (const run of runs[body]) {
      const entry = index.get(run);
      if (!entry || entry.holders.length > COMMON) continue;
      const wasIn = entry.inWindow > 0;
      entry.inWindow += change;
      if (wasIn !== entry.inWindow > 0) for (const holder of entry.holders) shared[holder] += change;
    }
  };
  /** @param {number} body */
  const score = (body) => shared[body] / (runs[body].size + 20);
  const [ranks, window] = [bodies.map(() => 0), /** @type {number[]} */ ([])];
  for (let [left, bytes] = [[...bodies.keys()], 0]; left.length > 0; ) {
    const next = left.reduce((best, body) => (score(body) > score(best) ? body : best));
    ranks[next] = bodies.length - left.length;
    left = left.filter((body) => body !== next);
    count(next, 1);
    window.push(next);
    for (bytes += bodies[next].length; bytes > WINDOW && window.length > 1; window.shift()) {
      count(window[0], -1);
      bytes -= bodies[window[0]].length;
    }
  }
  return ranks;
}

/** A section that names each function, in a module with `imported` others before them. @param {string[]} names @param {number} imported */
function nameSection(names, imported) {
  /** @type {(value: number) => number[]} */
  const number = (value) => (value < 128 ? [value] : [(value & 127) | 128, ...number(value >> 7)]);
  /** @param {number[] | Buffer} bytes */
  const sized = (bytes) => [...number(bytes.length), ...bytes];
  const entries = names.flatMap((name, at) => [...number(imported + at), ...sized(Buffer.from(name))]);
  return Buffer.from([0, ...sized([...sized(Buffer.from("name")), 1, ...sized([...number(names.length), ...entries])])]);
}

// Inlining and merging save bytes, but cost more once gzipped.
const skipped = ["--skip-pass=inlining-optimizing", "--skip-pass=merge-similar-functions"];
wasmOpt(...skipped, "--low-memory-unused", "--zero-filled-memory", "-Oz", "--flatten", "--rereloop", "-Oz", "-Oz", "--gufa", "-Oz", "--strip-debug", "--strip-producers");

// wasm-opt can sort functions only by name, so each is named by its rank.
const module = readFileSync(wasm);
const imported = WebAssembly.Module.imports(new WebAssembly.Module(module)).filter(({ kind }) => kind === "function").length;
appendFileSync(wasm, nameSection(rankBySimilarity(functionBodies(module)).map((rank) => String(1e6 + rank)), imported));
const renamed = wasmOpt(...skipped, "--reorder-functions-by-name", "-Oz", "--minify-imports-and-exports-and-modules", "--strip-debug");

// The script follows the new names: of the imports' one module, of each import, and of each export.
const short = new Map([...renamed.matchAll(/^(\S+) => (\S+)$/gm)].map(([, before, after]) => [before, after]));
const code = readFileSync(script, "utf8")
  .replace('"./app_bg.js":', "a:")
  .replace(/\b__wb\w+(?=: )|(?<=\bwasm\.)\w+/g, (name) => short.get(name) ?? name);
writeFileSync(script, transformSync(code, { minify: true, format: "esm" }).code);
