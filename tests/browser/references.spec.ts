import type { Locator } from "@playwright/test";
import { expect, type Playground, test } from "./playground.ts";
import { scale, scaled } from "./programs.ts";

const strip = (app: Playground): Locator => app.page.getByRole("group", { name: "Reference of ys" });
const marks = (app: Playground): Locator => app.buffer("ys").locator("mark");

async function type(app: Playground, values: string): Promise<void> {
  await app.press("Expect");
  await app.dialog.getByLabel("Values", { exact: true }).fill(values);
  await app.press("Use these values");
}

async function load(app: Playground, name: string, contents: string): Promise<void> {
  await app.press("Expect");
  await app.page.getByLabel("Load the expected values of ys").setInputFiles({ name, mimeType: "text/plain", buffer: Buffer.from(contents) });
}

test("a reference is compared after each run, until it is removed or another program opens", async ({ app }) => {
  await app.open(scale(2));
  await type(app, "6 2 9 2 10");
  await app.verdict("mismatch");
  await expect(strip(app)).toContainText("1 of 5 elements, first at index 2");
  await expect(marks(app)).toHaveText(["8 ≠ 9"]);
  await app.press("Remove");
  await app.verdict("match");
  await app.shows("ys", scaled(2));
  await load(app, "ys.json", JSON.stringify(scaled(3)));
  await expect(marks(app)).toHaveCount(5);
  await app.write(scale(3));
  await expect(strip(app)).toContainText("Matches your reference");
  await app.verdict("match");
  await app.open(scale(4));
  await app.shows("ys", scaled(4));
  await app.verdict("match");
  await expect(strip(app)).toHaveCount(0);
});

test("values that do not fit are refused with their cause", async ({ app }) => {
  await app.open(scale(2));
  await type(app, "6 2.5");
  await expect(app.dialog).toContainText("column 2: 2.5 is not a valid u32");
  await app.press("Close");
  await load(app, "ys.json", "[6, 2,");
  await expect(app.notice).toContainText("ys.json: this is not valid JSON");
  await load(app, "ys.csv", "6\n2\n8");
  await expect(strip(app)).toContainText("ys has 5 elements, not 3");
  await load(app, "both.csv", ["a,b", ...scaled(2).map((y) => `0,${y}`)].join("\n"));
  await app.verdict("unchecked");
  await app.choose("Column for ys", "b");
  await expect(strip(app)).toContainText("Matches your reference");
});

test("floats match within the tolerances, and a plot and a heat map mark those that do not", async ({ app }) => {
  await app.open("out ys: f32[4]; kernel k over 4 { ys[gid.x] = f32(gid.x); }");
  await type(app, "0.01, 1, 2.5, 3");
  await expect(marks(app)).toHaveText(["0.0 ≠ 0.01", "2.0 ≠ 2.5"]);
  const set = async (kind: string, value: string): Promise<void> => {
    await strip(app).getByLabel(kind).fill(value);
    await app.page.keyboard.press("Enter");
  };
  await set("absolute", "0.02");
  await expect(marks(app)).toHaveText(["2.0 ≠ 2.5"]);
  await app.choose("View of ys", "Plot");
  // The middle of the third quarter, a sixth of the way down from 3.
  await expect(app.buffer("ys").locator(".expected path")).toHaveAttribute("d", /^M6250 1666h0/);
  await app.choose("View of ys", "Heat map");
  const coloured = (): Promise<boolean[]> =>
    app.buffer("ys").locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
      const { data } = canvas.getContext("2d")!.getImageData(0, 0, 2, 2);
      return [0, 4, 8, 12].map((at) => data[at] !== data[at + 1]);
    });
  await expect.poll(coloured).toEqual([false, false, true, false]);
  await set("relative", "-1");
  await expect(app.notice).toContainText("0 or more");
  await set("relative", "0.25");
  await app.verdict("match");
});

test("a table of structs marks the field that differs", async ({ app }) => {
  await app.open("struct Pair { id: u32, weight: f32 }\nout ys: Pair[2]; kernel k over 2 { ys[gid.x] = Pair(gid.x, 0.5); }");
  await load(app, "ys.csv", "weight,id\n0.5,0\n0.75,1");
  await expect(marks(app)).toHaveText(["0.5 ≠ 0.75"]);
});
