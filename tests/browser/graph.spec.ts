import type { Locator } from "@playwright/test";
import { expect, type Playground, test } from "./playground.ts";

const node = (app: Playground, name: string): Locator => app.page.getByTestId("graph").getByRole("group", { name, exact: true });
const output = (app: Playground, of: string): Locator => app.page.getByRole("button", { name: `Output of ${of},` });
const input = (app: Playground, name: string): Locator => app.page.getByRole("button", { name: `Input ${name},` });

/** Waits until the graph shows the text that an action leaves. */
async function change(app: Playground, action: () => Promise<void>): Promise<void> {
  const drawn = await app.page.locator(".world").innerHTML();
  await action();
  await expect.poll(() => app.page.locator(".world").innerHTML()).not.toBe(drawn);
}

async function add(app: Playground, label: string): Promise<void> {
  await app.press("Add node");
  await change(app, () => app.page.locator(".finder .entry", { has: app.page.getByText(label, { exact: true }) }).click());
}

async function wire(app: Playground, from: string, to: string): Promise<void> {
  await output(app, from).dragTo(input(app, to), { steps: 3 });
  await expect(input(app, to)).not.toHaveClass(/free/);
}

async function begin(app: Playground): Promise<void> {
  await app.visit();
  await app.press("Drafts");
  await app.press("Empty program");
  await app.press("Graph");
}

function pixel(app: Playground, x: number, y: number): Promise<number[]> {
  return app.buffer("picture").locator("canvas").evaluate((canvas: HTMLCanvasElement, [right, down]) => [...canvas.getContext("2d")!.getImageData(right * canvas.width, down * canvas.height, 1, 1).data], [x, y]);
}

async function expectPixel(app: Playground, x: number, y: number, colour: number[]): Promise<void> {
  await expect.poll(async () => Math.max(...(await pixel(app, x, y)).map((channel, at) => Math.abs(channel - colour[at])))).toBeLessThanOrEqual(2);
}

test("the mouse alone builds a pipeline of ops, which reopens from its link", async ({ app, stranger }) => {
  await begin(app);
  for (const op of ["decode.base64", "string.tokenize_gpu", "stats.histogram"]) await add(app, op);
  // "Many hands make light work?>" has 22 letters, 2 operators and 4 spaces.
  const counts = [0, 22, 0, 0, 0, 2, 4, ...Array<number>(9).fill(0)];
  await expect(node(app, "out data")).toContainText("Many hands make");
  await app.choose("View of counts", "Table");
  await app.shows("counts", counts);
  await app.verdict("match");
  await stranger.page.goto(await app.share());
  await stranger.shows("counts", counts);
  await expect(node(stranger, "stats.histogram")).toBeVisible();
});

test("the mouse alone builds a gradient, which reopens from its link", async ({ app, stranger }) => {
  await begin(app);
  await add(app, "fragment");
  await change(app, () => app.press("Open fragment picture"));
  await add(app, ".x");
  await add(app, ".y");
  await add(app, "vec4f");
  await wire(app, "uv", "vector of .x x");
  await wire(app, "uv", "vector of .y y");
  await wire(app, ".x x", "1 of vec4f vector");
  await wire(app, ".y y", "2 of vec4f vector");
  await wire(app, "vec4f vector", "value of colour =");
  await expectPixel(app, 0.25, 0.75, [64, 191, 0, 255]);
  await app.verdict("match");
  await stranger.page.goto(await app.share());
  await expectPixel(stranger, 0.75, 0.25, [191, 64, 0, 255]);
});

const ROOTS = `in xs: f32[] = [4.0, 9.0];
out ys: f32[2];
kernel k over 2 {
    // Kept.
    let i = gid.x;
    ys[i] = sqrt(xs[i]) + 1.0;
}`;

test("text and graph follow each other, and share one history", async ({ app, page }) => {
  await app.open(ROOTS);
  await app.press("Graph");
  await app.press("Open kernel k");
  await output(app, "value i").dragTo(input(app, "x of sqrt"), { steps: 3 });
  await expect(page.locator(".refusal")).toContainText("works on f32 or f16, not u32");
  const constant = page.getByLabel("Value of b of +");
  await constant.fill("10.0");
  await constant.press("Enter");
  await app.shows("ys", [12, 13]);
  expect(await app.source()).toBe(ROOTS.replace("1.0", "10.0"));
  await app.write(ROOTS.replace("sqrt(xs[i])", "sqrt(i)"));
  await expect(node(app, "sqrt")).toContainText("works on f32 or f16, not u32");
  await app.press("Undo");
  await expect(constant).toHaveValue("10.0");
  await app.editor.press("ControlOrMeta+z");
  await expect(constant).toHaveValue("1.0");
  await app.shows("ys", [3, 4]);
});

test("the keyboard alone adds, wires and deletes a node", async ({ app, page }) => {
  await app.open(ROOTS);
  await app.press("Graph");
  await change(app, () => app.button("Open kernel k").press("Enter"));
  await page.getByTestId("graph").press("a");
  await page.keyboard.type("exp2");
  await expect(page.locator(".finder .chosen")).toContainText("exp2");
  await change(app, () => page.keyboard.press("Enter"));
  await output(app, "sqrt").press("Enter");
  await page.getByRole("button", { name: "Input x of exp2" }).press("Enter");
  await expect(app.editor).toContainText("exp2(value");
  await page.getByRole("button", { name: "Output of exp2" }).press("Enter");
  await input(app, "b of +").press("Enter");
  await app.shows("ys", [2 + 4, 3 + 8]);
  await page.getByRole("group", { name: /^exp2/ }).press("Delete");
  await app.shows("ys", [2, 3]);
});

test("a dropped image becomes a stage's texture, and time plays", async ({ app, page }) => {
  await app.open(`param time: f32 = 0.0; param width: u32 = 1;
    @view(image(width)) in photo: u32[] = [0xff000000];
    fragment picture(uv: vec2f) -> (colour: vec4f) over 16, 16 { colour = vec4f(sample(photo, uv).rg, min(time, 1.0), 1.0); }`);
  const png = await page.evaluate(async () => {
    const canvas = new OffscreenCanvas(2, 2);
    Object.assign(canvas.getContext("2d")!, { fillStyle: "rgb(200 100 50)" }).fillRect(0, 0, 2, 2);
    return [...new Uint8Array(await (await canvas.convertToBlob()).arrayBuffer())];
  });
  await app.drop("photo.png", Buffer.from(png), "image/png");
  await expectPixel(app, 0.5, 0.5, [200, 100, 0, 255]);
  await app.press("Play");
  await expectPixel(app, 0.5, 0.5, [200, 100, 255, 255]);
  await app.press("Pause");
  await app.verdict("match");
});
