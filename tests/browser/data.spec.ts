import { crc32, deflateSync, inflateSync } from "node:zlib";
import type { Page } from "@playwright/test";
import { expect, fragment, test } from "./playground.ts";
import { scale, scaled, TUNABLE } from "./programs.ts";

const words = (values: number[]): Buffer => Buffer.from(new Uint32Array(values).buffer);

function npy(values: number[]): Buffer {
  const header = `{'descr': '<u4', 'fortran_order': False, 'shape': (${values.length},), }`.padEnd(117) + "\n";
  return Buffer.concat([Buffer.from("\x93NUMPY\x01\x00\x76\x00" + header, "latin1"), words(values)]);
}

/** A PNG whose left half is black, and whose right half is white. */
async function edge(page: Page, width: number, height: number): Promise<Buffer> {
  const url = await page.evaluate((size) => {
    const canvas = Object.assign(document.createElement("canvas"), size);
    const context = canvas.getContext("2d")!;
    context.fillRect(0, 0, size.width, size.height);
    context.fillStyle = "white";
    context.fillRect(size.width / 2, 0, size.width, size.height);
    return canvas.toDataURL();
  }, { width, height });
  return Buffer.from(url.split(",")[1], "base64");
}

/** A PNG of one row of RGBA pixels, with a gamma that a browser would apply. */
function translucent(pixels: Buffer): Buffer {
  const bigEndian = (value: number): Buffer => words([value]).reverse();
  const chunk = (name: string, body: Buffer): Buffer => {
    const named = Buffer.concat([Buffer.from(name), body]);
    return Buffer.concat([bigEndian(body.length), named, bigEndian(crc32(named))]);
  };
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.concat([bigEndian(pixels.length / 4), bigEndian(1), Buffer.from([8, 6, 0, 0, 0])])),
    chunk("gAMA", bigEndian(100_000)),
    chunk("IDAT", deflateSync(Buffer.concat([Buffer.from([0]), pixels]))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}

/** The pixels of an RGBA PNG of one row, above which every filter sees zeros. */
function onlyRow(png: Buffer): Buffer {
  const start = png.indexOf("IDAT") + 4;
  const filtered = inflateSync(png.subarray(start, start + png.readUInt32BE(start - 8)));
  const share = [0, 1, 0, 0.5, 1][filtered[0]];
  const row = filtered.subarray(1);
  for (let at = 4; at < row.length; at++) row[at] += Math.floor(share * row[at - 4]);
  return row;
}

/** The red of each pixel in a PNG's first row. */
function firstRow(page: Page, png: Buffer): Promise<number[]> {
  return page.evaluate(async (bytes) => {
    const image = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const context = new OffscreenCanvas(image.width, image.height).getContext("2d")!;
    context.drawImage(image, 0, 0);
    return [...context.getImageData(0, 0, image.width, 1).data].filter((_, at) => at % 4 === 0);
  }, [...png]);
}

for (const [device, viewport] of Object.entries({ desktop: { width: 1360, height: 860 }, phone: { width: 390, height: 844 } })) {
  test.describe(`on a ${device}`, () => {
    test.use({ viewport });

    test("a CSV column's running total is plotted, downloaded and shared", async ({ app, page, stranger }) => {
      await app.open(scale(2));
      await app.press("Examples");
      await app.dialog.getByRole("button", { name: "Running totals" }).click();
      const rain = Array.from({ length: 300 }, (_, day) => ((day * 7) % 11) / 4);
      await app.load("values", "weather.csv", `day,rain,town\n${rain.map((depth, day) => `${day},${depth},"Ely, Cambs"\n`).join("")}`);
      await app.choose("Column for values", "rain");
      let sum = 0;
      const totals = rain.map((depth) => (sum += depth));
      await expect(app.buffer("totals").locator(".y-axis")).toContainText(String(Number(sum.toPrecision(4))));
      await expect(app.notice).toBeEmpty();
      expect(String(await app.download("totals", "CSV")).trim().split("\n").map(Number)).toEqual(totals);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(viewport.width);

      await stranger.page.goto(await app.share());
      await expect(page.getByText("are left out")).toBeVisible();
      await expect(stranger.notice).toContainText("without the files");
      await stranger.done();
    });

    test("a photo is blurred, downloaded and shared", async ({ app, page, stranger }) => {
      const [width, radius] = [40, 8];
      await app.visit("#example=blur");
      await expect(app.buffer("picture")).toBeVisible();
      await app.drop("photo.png", await edge(page, width, 30), "image/png");
      await expect(app.buffer("picture").locator("canvas")).toHaveAttribute("width", String(width));
      const row = await firstRow(page, await app.download("picture", "PNG"));
      const weights = Array.from({ length: 2 * radius + 1 }, (_, tap) => Math.exp(-2 * (tap / radius - 1) ** 2));
      const light = (x: number): number => weights.reduce((sum, weight, tap) => sum + (x + tap - radius >= width / 2 ? weight : 0), 0);
      expect(row).toHaveLength(width);
      row.forEach((red, x) => expect(Math.abs(red - (255 * light(x)) / light(width))).toBeLessThanOrEqual(1));

      await stranger.page.goto(await app.share());
      await expect(stranger.buffer("picture").locator("canvas")).toHaveAttribute("width", "384");
    });
  });
}

test("a param follows its slider and its field", async ({ app, page }) => {
  await app.open(TUNABLE);
  await page.getByLabel("factor slider").press("ArrowRight");
  await app.shows("ys", scaled(3));
  await page.getByRole("textbox", { name: "factor" }).fill("9");
  await page.keyboard.press("Enter");
  await app.shows("ys", scaled(9));
});

test("a buffer is filled by typing, or by a generator", async ({ app, page }) => {
  await app.open(scale(2));
  await app.press("Fill");
  await page.getByLabel("Values", { exact: true }).fill("7, 8\n9");
  await app.press("Use these values");
  await app.shows("ys", [14, 16, 18]);
  await app.press("Fill");
  await page.getByLabel("How many").fill("4");
  await app.press("0, 1, 2…");
  await app.shows("ys", [0, 2, 4, 6]);
});

test("a buffer is filled from raw bytes, CSV, TSV and NumPy", async ({ app }) => {
  await app.open(scale(2));
  const files = [["a.csv", "1\n2\n3"], ["a.bin", words([1, 2, 3])], ["a.tsv", "xs\tother\n1\t9\n2\t9\n3\t9\n"], ["a.npy", npy([1, 2, 3])]] as const;
  for (const [name, contents] of files) {
    await app.load("xs", name, contents);
    await app.shows("ys", [2, 4, 6]);
    await app.press("Remove");
    await app.shows("ys", scaled(2));
  }
});

test("a text file fills a buffer of bytes", async ({ app }) => {
  await app.open("in text: bytes = \"a\"; out copy: bytes[len(text)]; kernel k over len(text) { copy[gid.x] = text[gid.x]; }");
  await app.drop("note.txt", "naïve café");
  await expect(app.buffer("copy")).toHaveText("naïve café");
});

test("a file that does not fit is refused, with its row and column", async ({ app }) => {
  await app.open(scale(2));
  await app.load("xs", "float.csv", "1\n2.5\n");
  await expect(app.notice).toContainText(/float\.csv.*row 2, column 1/);
  await app.load("xs", "ragged.csv", "a,b\n1,2\n3\n");
  await expect(app.notice).toContainText(/ragged\.csv.*row 3/);
  await app.shows("ys", scaled(2));
});

test("a table with several readings is not read until the user chooses, who may think again", async ({ app, page }) => {
  await app.open(scale(2));
  await app.load("xs", "pandas.csv", ",a,b\n0,5,15\n1,6,16\n2,7,17\n");
  await expect(app.notice).toContainText("several");
  await expect(app.status).toContainText("your file is not read yet");
  await app.choose("Column for xs", "b");
  await app.shows("ys", [30, 32, 34]);
  await app.choose("Column for xs", "a");
  await app.shows("ys", [10, 12, 14]);
  await expect(page.locator(".file")).toContainText("3 elements of u32, from column a");
  await app.verdict("match");
});

test("a file that is removed, replaced or left behind while it is read stays away", async ({ app, page, site }) => {
  const isHeld = `await new Promise((resolve) => setTimeout(resolve, this.name === "slow.csv" ? 1500 : 0))`;
  site.prepend("glue.js", `{ const read = Blob.prototype.arrayBuffer; Blob.prototype.arrayBuffer = async function () { ${isHeld}; return read.call(this); }; }`);
  await app.open(scale(2));
  const changes: [() => Promise<void>, number[]][] = [
    [() => app.press("Remove"), scaled(2)],
    [() => app.drop("quick.csv", "7\n8\n"), [14, 16]],
    [() => app.visit(fragment(scale(3))), scaled(3)],
  ];
  for (const [change, expected] of changes) {
    await app.drop("slow.csv", "100\n200\n");
    await expect(page.locator(".file")).toContainText("reading…");
    await change();
    await page.waitForTimeout(2500);
    await app.shows("ys", expected);
  }
});

test("translucent pixels come in and go out unchanged", async ({ app }) => {
  const pixels = Buffer.from(Array.from({ length: 600 * 4 }, (_, at) => (at * at + 7 * (at >> 2)) % 251));
  await app.open("param width: u32 = 1; in xs: u32[] = [0]; @view(image(width)) out ys: u32[len(xs)]; kernel k over len(xs) { ys[gid.x] = xs[gid.x]; }");
  await app.drop("glass.png", translucent(pixels), "image/png");
  await expect(app.buffer("ys").locator("canvas")).toHaveAttribute("width", "600");
  expect(await app.download("ys", "Raw bytes")).toEqual(pixels);
  expect(onlyRow(await app.download("ys", "PNG"))).toEqual(pixels);
});

test("a result downloads as text, JSON, TSV, NumPy and raw bytes", async ({ app }) => {
  await app.open(scale(2));
  expect(String(await app.download("ys", "Text")).trim().split("\n").map(Number)).toEqual(scaled(2));
  expect(JSON.parse(String(await app.download("ys", "JSON")))).toEqual(scaled(2));
  expect(String(await app.download("ys", "TSV")).trim().split("\n").map(Number)).toEqual(scaled(2));
  expect(await app.download("ys", "Raw bytes")).toEqual(words(scaled(2)));
  const file = await app.download("ys", "NumPy");
  expect(file.toString("latin1")).toMatch(/^\x93NUMPY[^]*'<u4'.*\(5, ?\)/);
  expect(file.subarray(10 + file.readUInt16LE(8))).toEqual(words(scaled(2)));
});

test("a buffer shows in each view, starting with the one that the program names", async ({ app, page }) => {
  await app.open("@view(histogram) out ys: u32[64]; kernel k over 64 { ys[gid.x] = 0x41424300 + 64 + gid.x; }");
  const ys = app.buffer("ys");
  await expect(ys.locator(".bars svg > path")).toBeVisible();
  await app.choose("View of ys", "Hex");
  await expect(ys).toContainText(/41424340|40 43 42 41/);
  await app.choose("View of ys", "Text");
  await expect(ys).toContainText("@CBAACBABCBA");
  for (const view of ["Heat map", "Image"]) {
    await app.choose("View of ys", view);
    await expect(ys.locator("canvas")).toHaveAttribute("width", "8");
  }
  expect(await ys.locator("canvas").evaluate((canvas: HTMLCanvasElement) => canvas.getContext("2d")!.getImageData(0, 0, 1, 1).data[3])).toBe(0x41);
  await app.choose("View of ys", "Plot");
  await expect(ys.locator(".x-axis span").first()).toHaveText("0");
  const { width } = (await ys.locator(".area").boundingBox())!;
  await ys.locator(".area").dragTo(ys.locator(".area"), { sourcePosition: { x: width * 0.51, y: 50 }, targetPosition: { x: width * 0.75, y: 50 } });
  await expect(ys.locator(".x-axis span").first()).toHaveText("32");
  await page.getByRole("button", { name: "Show all" }).click();
  await expect(ys.locator(".x-axis span").first()).toHaveText("0");
});

test("a table of 16 million elements scrolls to its end", async ({ app }) => {
  await app.visit(fragment("out ys: u32[16000000]; kernel k over len(ys) { ys[gid.x] = gid.x; }"));
  await app.choose("Where to run", "GPU only");
  await app.press("Run");
  await expect.poll(async () => (await app.numbers("ys")).slice(0, 3)).toEqual([0, 1, 2]);
  await app.page.getByRole("group", { name: "Values of ys" }).press("End");
  await expect(app.buffer("ys").getByText("15999999")).toBeInViewport();
});

test("a CSV fills structs by name, and their fields are columns", async ({ app, page }) => {
  await app.open(`
    struct Body { id: u32, pos: vec3f, heat: f16 }
    struct Push { by: vec3f, heat: f16 }
    param push: Push = Push(vec3f(0, 0, 1), 0);
    in bodies: Body[1] = [Body()];
    out moved: Body[len(bodies)];
    kernel step over len(bodies) {
      let body = bodies[gid.x];
      moved[gid.x] = Body(body.id, body.pos + push.by, body.heat + push.heat);
    }`);
  await app.load("bodies", "moons.csv", "Heat,name,pos_x,pos_y,pos_z,ID\n0.5,Io,1,2,3,7\n-1.25,Rhea,-4.5,50,6.25,8\n");
  await app.shows("moved", [7, 1, 2, 4, 0.5, 8, -4.5, 50, 7.25, -1.25]);
  await expect(app.buffer("moved").locator(".headings b")).toHaveText(["id", "pos.x", "pos.y", "pos.z", "heat"]);
  await expect(page.getByText("by name, ignoring name")).toBeVisible();

  await app.press("Pin");
  for (const [field, value] of [["push.by", "(1, 0, 0)"], ["push.heat", "0.25"]]) {
    await page.getByRole("textbox", { name: field }).fill(value);
    await page.keyboard.press("Enter");
  }
  await app.shows("moved", [7, 2, 2, 3, 0.75, 8, -3.5, 50, 6.25, -1]);
  await expect(app.results).toContainText("differs in 2 of 2 elements");
  expect(String(await app.download("moved", "CSV"))).toBe("id,pos.x,pos.y,pos.z,heat\n7,2.0,2.0,3.0,0.75\n8,-3.5,50.0,6.25,-1.0\n");

  await app.choose("View of moved", "Plot");
  await app.choose("Field of moved", "heat");
  await expect(app.buffer("moved").locator(".y-axis span")).toHaveText(["0.75", "-1"]);
});
