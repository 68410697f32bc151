import { expect, test, warpline } from "./playground.ts";
import { scale, scaled, SUM } from "./programs.ts";

const SCAN = "in xs: u32[] = [1, 2, 3];\nout ys: u32[len(xs)];\n\nrun {\n    scan.inclusive(xs, ys);\n}\n";

test("an error shows in place, and leads to its line", async ({ app, page }) => {
  await app.open(scale(2));
  await app.write(scale("missing"));
  await expect(app.status).toHaveAttribute("data-state", "error");
  await expect(app.editor.locator(".cm-lintRange-error")).toHaveText("missing");
  await app.press("Line 6");
  await page.keyboard.type("4");
  await app.shows("ys", scaled(4));
});

test("names, built-ins and ops complete, with their signatures", async ({ app, page }) => {
  await app.open(scale(2));
  const cases = [
    ["out totals: u32[1]; kernel k over 1 { tot", /totals.*u32/, "totals"],
    ["kernel k over 1 { atomic_ad", /atomic_add.*\(/, "atomic_add"],
    ["run { scan.incl", /scan\.inclusive.*\(/, "scan.inclusive"],
  ] as const;
  for (const [start, option, word] of cases) {
    await app.write(start.slice(0, -1));
    await page.keyboard.type(start.slice(-1));
    await page.getByRole("option", { name: option }).first().click();
    await expect(app.editor).toContainText(`{ ${word}`);
  }
});

test("hover gives a type and help", async ({ app, page }) => {
  await app.open(SUM);
  for (const [word, help] of [["total", /total: u32/], ["barrier", /barrier\(\).{20}/]] as const) {
    await expect(async () => {
      const { x, y } = await app.place(word);
      await page.mouse.move(x + 1, y);
      await page.mouse.move(x, y);
      await expect(page.locator(".hover")).toContainText(help, { timeout: 2000 });
    }).toPass();
  }
});

test("hover gives the accuracy of a float built-in", async ({ app, page }) => {
  await app.open("out ys: f32[4]; kernel k over 4 { ys[gid.x] = atan(f32(gid.x)); }");
  await expect(async () => {
    const { x, y } = await app.place("atan");
    await page.mouse.move(x + 1, y);
    await page.mouse.move(x, y);
    await expect(page.locator(".hover")).toContainText("within 4096 ULP", { timeout: 2000 });
  }).toPass();
});

test("F12 goes to a definition, in the library too", async ({ app, page }) => {
  await app.open(SCAN);
  await app.shows("ys", [1, 3, 6]);
  const define = async (word: string): Promise<void> => {
    const { x, y } = await app.place(word);
    await page.mouse.click(x, y);
    await page.keyboard.press("F12");
  };
  await define("xs, y");
  await expect.poll(() => page.evaluate(() => getSelection()?.anchorNode?.parentElement?.closest(".cm-line")?.textContent)).toMatch(/^(in xs|out ys)/);
  await define("inclusive");
  await expect(app.dialog.getByRole("heading", { name: "scan.inclusive", exact: true })).toBeVisible();
});

test("Format tidies the source, and can be undone", async ({ app }) => {
  const untidy = scale(2).replaceAll("    ", "").replace(" * ", "*");
  await app.open(untidy);
  await app.press("Format");
  await expect.poll(() => app.source()).toBe(scale(2));
  await app.editor.press("ControlOrMeta+z");
  await expect.poll(() => app.source()).toBe(untidy);
});

test("the palette finds an op, shows it, and checks its laws", async ({ app, page }) => {
  await app.open(scale(2));
  await page.keyboard.press("ControlOrMeta+k");
  await page.keyboard.type("primitive.math.add modulo");
  await expect(app.dialog.locator(".detail")).toContainText(/Adds, modulo[^]*commutative[^]*return a \+ b/);
  await app.press("Check the laws");
  await expect(app.dialog).toContainText(/commutative.* holds for [\d,]+ cases/);
});

test("the palette inserts a call, with the buffers that it needs", async ({ app, page }) => {
  await app.open(scale(2));
  await app.press("Library");
  await page.keyboard.type("scan.inclusive");
  await expect(app.dialog.getByRole("heading", { name: "scan.inclusive", exact: true })).toBeVisible();
  await page.keyboard.press("Enter");
  await expect(app.editor).toContainText("scan.inclusive(ys, ");
  let sum = 0;
  await app.shows(/inclusive\(ys, (\w+)/.exec(await app.source())![1], scaled(2).map((y) => (sum += y)));
});

test("lines of source and WGSL are linked both ways", async ({ app }) => {
  await app.open(scale(321));
  const [source, generated] = [app.editor, app.output].map((pane) => pane.locator(".cm-line", { hasText: "321" }));
  await source.hover();
  await expect(generated).toHaveClass(/active/);
  await app.editor.locator(".cm-line").first().hover();
  await expect(source).not.toHaveClass(/active/);
  await generated.hover();
  await expect(source).toHaveClass(/active/);
  expect(await source.getAttribute("class")).toBe(await generated.getAttribute("class"));
});

test("each target has a tab, and only the open one is computed", async ({ app, site }) => {
  await app.open(scale(2));
  expect(site.fetched).not.toContain("tools_bg.wasm");
  const signs = { "SPIR-V": "OpEntryPoint", MSL: "metal_stdlib", HLSL: "ByteAddressBuffer", GLSL: "#version", VIR0: /56 49 52 30/, WGSL: "@compute" };
  for (const [tab, sign] of Object.entries(signs)) {
    await app.press(tab);
    await expect(app.output).toContainText(sign);
  }
  await app.press("SPIR-V");
  expect((await app.saved(() => app.press("Save"))).readUInt32LE()).toBe(0x07230203);
  await app.press("VIR0");
  expect(await app.saved(() => app.press("Save"))).toEqual(warpline(["emit", "--to", "vir0", "-"], scale(2)));
});

test("the optimisation level changes the code, and not the numbers", async ({ app }) => {
  await app.open(scale("(base + 23)").replace("    if", "    let base = 100;\n    if"));
  await expect(app.output).toContainText("123u");
  await app.press("Passes");
  await expect(app.output.locator(".added").first()).toBeVisible();
  await app.press("WGSL");
  await app.press("O0");
  await expect(app.output).toContainText("100u");
  await app.done();
  await app.shows("ys", scaled(123));
});

test("an error from the device points at the source", async ({ app, site }) => {
  site.corruptShaders("777u", "oops");
  await app.open(scale(2));
  await app.write(scale(777));
  await expect(app.results).toContainText("oops");
  await expect(app.button("Line 6")).toBeVisible();
});

test("a call that is inserted by name and Enter works on the program's data", async ({ app, page }) => {
  const insert = async (query: string): Promise<void> => {
    await app.press("Library");
    await page.keyboard.type(query);
    await page.keyboard.press("Enter");
    await expect(app.editor).toContainText("run {");
    await app.press("Run");
  };
  await app.open('in text: bytes = "The quick brown fox jumps over the lazy dog";\n');
  await insert("hash.crc32");
  await expect(app.results.locator("[data-index]")).toHaveText("1095738169");
  await page.goto("about:blank");
  await app.open("in xs: u32[] = [3, 1, 2];\n");
  await insert("sort");
  await app.shows("sorted", [1, 2, 3]);
});
