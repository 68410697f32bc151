// Prints figures, and asserts none of them: they depend on the machine.

import type { Locator, Page } from "@playwright/test";
import { expect, fragment, test } from "../../tests/browser/playground.ts";
import { scale, scaled } from "../../tests/browser/programs.ts";

const KEYSTROKES = 60;
const FRAMES = 300;
const EDITS = 500;

function report(what: string, times: number[]): void {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): string => `${sorted[Math.ceil(share * sorted.length) - 1].toFixed(1)} ms`;
  console.log(`${what}: median ${at(0.5)}, 95th percentile ${at(0.95)}, worst ${at(1)}`);
}

/** Kernels of 50 lines, none of them dead. The first line holds the digit to edit, which shows at the top of the WGSL. */
function program(lines: number): string {
  const kernel = (k: number): string[] => [
    `kernel step_${k} over len(ys) {`,
    "    var x = ys[gid.x];",
    ...Array.from({ length: 46 }, (_, j) => `    x = (x ^ (x >> ${1 + (j % 13)})) * ${2 * (46 * k + j) + 3} + gid.x;`),
    "    ys[gid.x] = x;",
    "}",
  ];
  const kernels = Array.from({ length: lines / 50 }, (_, k) => kernel(k)).flat();
  return ["kernel first over len(ys) { ys[gid.x] = 1000", "; } out ys: u32[64];", ...kernels].join("\n");
}

/** The time between frames, while each of them moves an element's scroll or its pointer on. */
function frames(element: Locator, gesture: "scroll" | "point"): Promise<number[]> {
  return element.evaluate(async (target, [how, count]) => {
    const [times, { left, top, width }] = [[] as number[], target.getBoundingClientRect()];
    for (let [frame, before] = [0, await new Promise(requestAnimationFrame)]; frame < count; frame++) {
      if (how === "scroll") target.scrollTop = (target.scrollHeight * frame) / count;
      else target.dispatchEvent(new PointerEvent("pointermove", { bubbles: true, clientX: left + (width * frame) / count, clientY: top }));
      const now = await new Promise(requestAnimationFrame);
      times.push(now - before);
      before = now;
    }
    return times;
  }, [gesture, FRAMES] as const);
}

/** Has each thread keep hold of its module's memory. */
const WATCH_MEMORY = `for (const name of ["instantiate", "instantiateStreaming"]) {
  const instantiate = WebAssembly[name];
  WebAssembly[name] = async (...parts) => {
    const made = await instantiate(...parts);
    globalThis.memory = Object.values((made.instance ?? made).exports).find((value) => value instanceof WebAssembly.Memory);
    return made;
  };
}`;

async function memory(page: Page): Promise<string> {
  const session = await page.context().newCDPSession(page);
  await session.send("HeapProfiler.collectGarbage");
  const [heap, dom] = [await session.send("Runtime.getHeapUsage"), await session.send("Memory.getDOMCounters")];
  const size = "memory.buffer.byteLength";
  const modules = await Promise.all([page.evaluate<number>(size), ...page.workers().map((worker) => worker.evaluate<number>(size))]);
  const megabytes = (bytes: number): string => (bytes / 1e6).toFixed(2);
  return `JS heap ${megabytes(heap.usedSize)} MB, ${dom.nodes} DOM nodes, wasm memories ${modules.map(megabytes).join(" + ")} MB`;
}

for (const lines of [500, 10_000]) {
  test(`keystroke to WGSL, at ${lines} lines`, async ({ app, page }) => {
    await app.visit(fragment(program(lines)));
    await expect(app.output).toContainText("1000u");
    await expect(app.status).toContainText(/The GPU|Not checked|waits/, { timeout: 300_000 });
    await app.editor.press("ControlOrMeta+Home");
    await page.keyboard.press("End");
    const [echoes, compiles] = [[] as number[], [] as number[]];
    for (let stroke = 0; stroke < KEYSTROKES; stroke++) {
      const digit = String(1 + (stroke % 9));
      await page.keyboard.press("Shift+ArrowLeft");
      const watch = await app.output.evaluateHandle((output, wanted) => {
        const pressed = new Promise<number>((resolve) => addEventListener("keydown", (event) => resolve(event.timeStamp), { once: true, capture: true }));
        const shown = (pane: Element, text: string): Promise<number> =>
          new Promise((resolve) => {
            const observer = new MutationObserver(() => pane.textContent?.includes(text) && (resolve(performance.now()), observer.disconnect()));
            observer.observe(pane, { subtree: true, childList: true, characterData: true });
          });
        return { times: Promise.all([pressed, shown(document.activeElement!, `= 100${wanted}`), shown(output, `100${wanted}u`)]) };
      }, digit);
      await page.keyboard.press(digit);
      const [pressed, echoed, compiled] = await watch.evaluate(({ times }) => times);
      echoes.push(echoed - pressed);
      compiles.push(compiled - pressed);
      // About the pace of a quick typist.
      await page.waitForTimeout(80);
    }
    report(`${lines} lines, keystroke to its letter`, echoes);
    report(`${lines} lines, keystroke to WGSL`, compiles);
  });
}

test("a buffer of 16 million elements", async ({ app }) => {
  await app.visit(fragment("out ys: f32[16000000]; kernel wave over len(ys) { ys[gid.x] = sin(f32(gid.x) / 500000.0); }"));
  await expect(app.output).toContainText("sin(");
  await app.choose("Where to run", "GPU only");
  await app.press("Run");
  await expect(app.buffer("ys").locator("[data-index]").first()).toBeVisible();
  report("16 million elements, a frame while scrolling", await frames(app.page.getByRole("group", { name: "Values of ys" }), "scroll"));
  const plots: number[] = [];
  for (let round = 0; round < 10; round++) {
    await app.choose("View of ys", "Table");
    plots.push(await app.page.getByLabel("View of ys").evaluate(async (list: HTMLSelectElement) => {
      const start = performance.now();
      list.value = "Plot";
      list.dispatchEvent(new Event("change", { bubbles: true }));
      while (!document.querySelector(".area path")) await new Promise(requestAnimationFrame);
      return performance.now() - start;
    }));
  }
  report("16 million elements, drawing the plot", plots);
  report("16 million elements, a frame while reading the plot", await frames(app.buffer("ys").locator(".area"), "point"));
});

test(`memory over ${EDITS} edits and runs`, async ({ app, page, site }) => {
  await page.addInitScript(WATCH_MEMORY);
  site.prepend("engine.js", WATCH_MEMORY);
  await app.open(scale("1\n"));
  await app.editor.locator(".cm-line", { hasText: "* 1" }).click();
  await page.keyboard.press("End");
  for (let edit = 1; edit <= EDITS; edit++) {
    const factor = 1 + (edit % 9);
    await page.keyboard.press("Backspace");
    await page.keyboard.press(String(factor));
    await page.keyboard.press("ControlOrMeta+Enter");
    await expect.poll(() => app.numbers("ys"), { intervals: [20] }).toEqual(scaled(factor));
    if (edit % 100 === 0) console.log(`after ${edit} edits and runs: ${await memory(page)}`);
  }
});

test("dragging a node among 200", async ({ app, page }) => {
  const values = Array.from({ length: 198 }, (_, k) => `let v${k + 1} = v${k >> 1} * v${Math.max(k - 12, 0)};`);
  await app.open(`out ys: u32[1]; kernel k over 1 { let v0 = gid.x; ${values.join("\n")} ys[0] = v198; }`);
  await app.press("Graph");
  await app.press("Open kernel k");
  await expect.poll(() => page.locator(".node").count()).toBeGreaterThanOrEqual(200);
  await app.press("Arrange");
  await page.waitForTimeout(500);
  const head = page.locator(".node .head").nth(100);
  await head.hover({ force: true });
  const before = await head.boundingBox();
  await page.mouse.down();
  await head.evaluate((element) => element.closest(".canvas")!.setPointerCapture = () => {});
  report("200 nodes, a frame while dragging one", await frames(page.getByTestId("graph"), "point"));
  expect(await head.boundingBox()).not.toEqual(before);
});
