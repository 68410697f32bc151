// A static host for `dist/`, under a sub-path, which a test can watch and alter.

import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname, join } from "node:path";

export const ROOT = join(import.meta.dirname, "../..");
const DIST = process.env.WARPLINE_DIST ?? join(ROOT, "dist");
const PATH = "/some/sub/path/";
const TYPES: Record<string, string> = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".wasm": "application/wasm", ".svg": "image/svg+xml" };

export class Site {
  readonly files = new Map<string, Buffer>();
  /** The names of the files that have been asked for. */
  readonly fetched = new Set<string>();
  /** Files whose requests get no answer. */
  withheld?: RegExp;
  /** As `npx serve` does. */
  redirectsIndex = false;
  url = "";

  private readonly server = createServer((request, response) => {
    const path = (request.url ?? "").split("?")[0];
    if (this.redirectsIndex && path === `${PATH}index.html`) return void response.writeHead(301, { location: PATH }).end();
    const name = path.startsWith(PATH) ? path.slice(PATH.length) || "index.html" : path;
    if (this.withheld?.test(name)) return;
    this.fetched.add(name);
    const file = this.files.get(name);
    response.writeHead(file ? 200 : 404, { "content-type": TYPES[extname(name)] ?? "text/plain" }).end(file);
  });

  async start(): Promise<void> {
    for (const entry of readdirSync(DIST, { withFileTypes: true })) {
      if (entry.isFile()) this.files.set(entry.name, readFileSync(join(DIST, entry.name)));
    }
    await new Promise<void>((resolve) => this.server.listen(0, "127.0.0.1", resolve));
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${PATH}`;
  }

  stop(): void {
    this.server.close();
    this.server.closeAllConnections();
  }

  /** Makes the device compile something other than it is given. */
  corruptShaders(from: string, to: string): void {
    this.prepend("engine.js", `{
      const create = GPUDevice.prototype.createShaderModule;
      GPUDevice.prototype.createShaderModule = function (module) { return create.call(this, { code: module.code.replace("${from}", "${to}") }); };
    }`);
  }

  /** Runs some code before a script of the site's. */
  prepend(name: string, code: string): void {
    this.files.set(name, Buffer.from(`${code};\n${this.files.get(name)}`));
  }
}
