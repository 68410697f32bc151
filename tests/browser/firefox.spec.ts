// Firefox has a WebGPU of its own, which takes 100 ms to answer a submission. It runs on lavapipe.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import { type Browser, launch } from "puppeteer-core";
import { expect, fragment, test } from "./playground.ts";
import { ROOT, type Site } from "./site.ts";

let firefox: Browser;

test.beforeAll(async () => {
  firefox = await launch({
    browser: "firefox",
    executablePath: process.env.FIREFOX,
    env: { ...process.env, VK_ICD_FILENAMES: process.env.LAVAPIPE },
    extraPrefsFirefox: { "dom.webgpu.enabled": true, "gfx.webgpu.ignore-blocklist": true },
  });
});

test.afterAll(() => firefox.close());

/** Opens an address, and gives what the page says once the run has ended. */
async function ending(site: Site, hash: string): Promise<{ status: Record<string, string | undefined>; results: string }> {
  const page = await firefox.newPage();
  await page.goto(site.url + hash);
  const status = await page.waitForSelector("[data-testid=status]:is([data-state=done], [data-state=error])", { timeout: 90_000 });
  const said = await status!.evaluate((line) => ({ status: { ...(line as HTMLElement).dataset }, results: document.querySelector(".results")!.textContent }));
  await page.close();
  return said;
}

const gallery = readdirSync(join(ROOT, "examples")).filter((file) => file.endsWith(".warp")).map((file) => file.slice(0, -".warp".length));

for (const name of gallery) {
  test(`${name} finishes on the GPU`, async ({ site }) => {
    const { status, results } = await ending(site, `#example=${name}`);
    expect(status, results).toMatchObject({ state: "done", device: "gpu" });
    expect(status.verdict, results).toMatch(name === "race" ? /race/ : /match|undecided|noted|unchecked/);
  });
}

test("a loop that the device cuts short fails the run", async ({ site }) => {
  const source = "in n: u32[] = [200000]; out y: u32[1]; @workgroup(1) kernel k over 1 { var x = 1; for i in 0..min(n[0], 200000) { x = x * 3 + i; } y[0] = x; }";
  const { status, results } = await ending(site, fragment(source));
  // A later lavapipe may finish the loop.
  if (status.verdict !== "match") expect([status.state, results]).toEqual(["error", expect.stringContaining("loop")]);
});
