import { readdirSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { expect, fragment, test } from "./playground.ts";
import { COUNT, ENDLESS, scale, scaled, SUM, XS } from "./programs.ts";
import { ROOT } from "./site.ts";

test("a typed program shows its WGSL, and gives the right numbers on WebGPU", async ({ app }) => {
  await app.open(SUM);
  await app.write("");
  await app.page.keyboard.type("out ys: u32[6]; kernel cubes over 6 { ys[gid.x] = gid.x * gid.x * gid.x + 1234; }");
  await expect(app.output).toContainText("1234u");
  await app.shows("ys", [0, 1, 2, 3, 4, 5].map((x) => x ** 3 + 1234));
  await app.verdict("match");
  await expect(app.status).toHaveAttribute("data-device", "gpu");
});

test("a first result takes at most 900 kB, gzipped", async ({ app, site }) => {
  // The page asks for this as its first run ends. With it held back, the run is known not to need it.
  site.withheld = /^editing-/;
  await app.visit();
  await app.done();
  await expect(app.buffer("picture").locator("canvas")).toHaveAttribute("width", "320");
  const total = [...site.fetched].reduce((sum, name) => sum + gzipSync(site.files.get(name)!, { level: 9 }).length, 0);
  console.log(`first result: ${total} bytes gzipped`);
  expect(total).toBeLessThanOrEqual(900_000);
});

test("counting bytes is clean, and races without its atomic", async ({ app }) => {
  await app.open(COUNT);
  await app.verdict("match");
  const counts = new Uint32Array(256);
  for (const byte of Buffer.from("hello, world")) counts[byte]++;
  expect(await app.download("counts", "Raw bytes")).toEqual(Buffer.from(counts.buffer));
  await app.write(COUNT.replace("atomic_add(counts[text[i]], 1)", "counts[text[i]] += 1"));
  await app.verdict("race");
  await expect(app.results).toContainText(/race.*counts[^]*atomic/);
});

test("a workgroup's sum is clean, and races without its barrier", async ({ app }) => {
  await app.open(SUM);
  await app.verdict("match");
  await app.shows("sums", [3 + 1 + 4 + 1 + 5 + 9 + 2 + 6]);
  await app.write(SUM.replace("barrier();", ""));
  await app.verdict("race");
  await expect(app.results).toContainText(/race.*tile[^]*barrier/);
  await expect(app.editor.locator(".cm-lintRange-error").first()).toBeVisible();
});

test("an endless program waits for Run, leaves the page responsive, and stops", async ({ app }) => {
  await app.visit(fragment(ENDLESS) + "&on=gpu");
  await expect(app.status).toContainText("waits for Run");
  await expect(app.output).toContainText("4000000000");
  await app.press("Run");
  await expect(app.status).toHaveAttribute("data-state", "running");
  await app.press("MSL");
  await expect(app.output).toContainText("metal");
  await app.press("Stop");
  await expect(app.status).toContainText("Stopped");
  await app.write(scale(2));
  await app.shows("ys", scaled(2));
});

test("a program of thousands of lines compiles, and waits for Run", async ({ app }) => {
  await app.visit(fragment(`out ys: u32[1]; kernel k over 1 { var x = gid.x;\n${"x = (x ^ (x >> 3)) * 5 + gid.x;\n".repeat(3000)}ys[gid.x] = x; }`));
  await expect(app.status).toContainText("waits for Run");
  await expect(app.output).toContainText("@compute");
});

test("nesting 100,000 deep is refused by name, and the next program runs", async ({ app }) => {
  await app.visit(fragment(scale(`${"(".repeat(100_000)}1${")".repeat(100_000)}`)));
  await expect(app.results).toContainText("depth is past");
  await app.write(scale(2));
  await app.shows("ys", scaled(2));
});

test("an edit ends a run that is under way", async ({ app }) => {
  await app.visit(fragment(ENDLESS));
  await expect(app.status).toContainText("waits for Run");
  await app.editor.press("ControlOrMeta+Enter");
  await expect(app.status).toContainText("Running on the CPU");
  await app.write(scale(2));
  await app.shows("ys", scaled(2));
});

test("Stop ends long work on the GPU", async ({ app }) => {
  await app.visit(fragment("out ys: u32[4000000]; kernel churn over len(ys) { var x = gid.x; for i in 0..100000 { x = x * x + i; } ys[gid.x] = x; }"));
  await expect(app.status).toContainText("waits for Run");
  await app.press("Run");
  await expect(app.page.locator(".progress")).toHaveAttribute("style", /%/);
  await expect(app.status).toHaveAttribute("data-device", "gpu");
  await app.press("Stop");
  await expect(app.status).toContainText("Stopped");
});

test("without WebGPU, programs run on the CPU and the page says so", async ({ app, site }) => {
  site.prepend("engine.js", "delete WorkerNavigator.prototype.gpu");
  await app.open(scale(7));
  await app.shows("ys", scaled(7));
  await expect(app.status).toHaveAttribute("data-device", "cpu");
  await expect(app.results).toContainText("no WebGPU adapter");
});

test("a browser that lacks one of the newest limits keeps its GPU", async ({ app, site }) => {
  site.prepend("engine.js", `{
    delete GPUSupportedLimits.prototype.maxBindGroupsPlusVertexBuffers;
    delete GPUSupportedLimits.prototype.maxInterStageShaderVariables;
    const request = GPUAdapter.prototype.requestDevice;
    GPUAdapter.prototype.requestDevice = function (wanted) {
      const unknown = Object.keys(wanted.requiredLimits).find((name) => !(name in this.limits));
      return unknown ? Promise.reject(new DOMException(unknown + " is not recognized", "OperationError")) : request.call(this, wanted);
    };
  }`);
  await app.open(scale(7));
  await app.verdict("match");
});

test("a device that is refused is not blamed on the adapter", async ({ app, site }) => {
  site.prepend("engine.js", `GPUAdapter.prototype.requestDevice = () => Promise.reject(new DOMException("the driver is asleep", "OperationError"))`);
  await app.open(scale(7));
  await expect(app.results).toContainText("the driver is asleep");
  await expect(app.results).not.toContainText("no WebGPU adapter");
});

test("a guess keeps the verdict from being green", async ({ app }) => {
  await app.open("@guessed out ys: u32[4]; kernel k over len(ys) { ys[gid.x] = 1; }");
  await app.verdict("unchecked");
  await expect(app.results).toContainText("is a guess");
});

test("the user chooses where to run", async ({ app }) => {
  await app.open(scale(7));
  await app.choose("Where to run", "GPU only");
  await app.verdict("unchecked");
  await app.choose("Where to run", "CPU only");
  await app.verdict("cpu");
  await app.shows("ys", scaled(7));
});

test("a GPU that gives a wrong answer is found out", async ({ app, site }) => {
  site.corruptShaders("777u", "778u");
  await app.open(scale(777));
  await app.verdict("wrong");
  await expect(app.results.getByRole("row").nth(1).getByRole("cell")).toHaveText(["0", `${XS[0] * 778}`, `${XS[0] * 777}`]);
});

test("a lost device is reported, is not lost again on reload, and comes back", async ({ app, site }) => {
  const sound = site.files.get("engine.js")!;
  site.prepend("engine.js", `{
    const create = GPUDevice.prototype.createCommandEncoder;
    GPUDevice.prototype.createCommandEncoder = function (options) { this.destroy(); return create.call(this, options); };
  }`);
  await app.visit(fragment(scale(3)));
  await expect(app.results).toContainText("device was lost");
  site.files.set("engine.js", sound);
  await app.page.reload();
  await expect(app.status).toContainText("lost the GPU device when it last ran");
  await app.press("Run");
  await app.shows("ys", scaled(3));
});

test("crashed workers start again, with the user's data", async ({ app }) => {
  await app.open(scale(2));
  await app.load("xs", "xs.csv", "10\n20");
  await app.shows("ys", [20, 40]);
  await app.done();
  for (const worker of app.page.workers()) {
    await Promise.all([worker.waitForEvent("close"), worker.evaluate(() => void setTimeout(() => reportError(new Error("crash")), 50))]);
  }
  await app.write(scale(3));
  await app.shows("ys", [30, 60]);
});

test("a crash in the midst of a run is reported", async ({ app, site }) => {
  site.prepend("engine.js", `GPUQueue.prototype.submit = () => reportError(new Error("out of luck"))`);
  await app.visit(fragment(scale(2)));
  await expect(app.results).toContainText(/worker crashed.*out of luck/);
  await app.choose("Where to run", "CPU only");
  await app.shows("ys", scaled(2));
});

test("kernels are timed, and compared with a pinned run", async ({ app }) => {
  await app.open(scale(2));
  await app.press("Time");
  await expect(app.results).toContainText(/Median of \d+ runs, by \w/);
  await expect(app.results).toContainText("GB/s");
  await app.press("Pin");
  await app.write(scale("(1 + 1)"));
  await app.done();
  await expect(app.results).toContainText("same as the pinned run's");
  await app.write(scale(3));
  await expect(app.results).toContainText(/Against the pinned run.*ys/);
  await app.press("Time");
  await expect(app.results.getByRole("row").first()).toContainText("Pinned");
});

test("the gallery lists every example, and each one runs", async ({ app }) => {
  test.slow();
  const names = readdirSync(`${ROOT}/examples`).filter((name) => name.endsWith(".warp")).toSorted();
  expect(names.length).toBeGreaterThanOrEqual(15);
  await app.open(scale(2));
  await app.choose("Where to run", "GPU only");
  for (const [at, name] of names.entries()) {
    await test.step(name, async () => {
      await app.press("Examples");
      const examples = app.dialog.locator(".entry").filter({ hasNotText: /Lesson \d/ });
      await expect(examples).toHaveCount(names.length);
      await examples.nth(at).click();
      await expect(app.page).toHaveURL(new RegExp(`#example=${name.replace(".warp", "")}$`));
      await app.done();
      await expect(app.results.locator(".card").first()).toBeVisible();
    });
  }
});

test("a `while` runs unasked, and an endless one fails at its loop", async ({ app }) => {
  const halving = (step: string): string => `out steps: u32[1];
kernel k over 1 {
  if gid.x > 0 { return; }
  var n = 40u;
  while n > 0 { n = ${step}; steps[0] += 1; }
}`;
  await app.open(halving("n / 2"));
  await app.shows("steps", [6]);
  await app.write(halving("n | 1"));
  await app.press("Run");
  await expect(app.results).toContainText(/while.*1,?000,?000/);
  await expect(app.editor.locator(".cm-lintRange-error").first()).toContainText("while");
});
