import type { Locator } from "@playwright/test";
import { expect, type Playground, test } from "./playground.ts";

const statement = (app: Playground): Locator => app.page.getByTestId("debugger").locator(".statement");

/** Its fourth line stores an expression of `x`. */
const map = (expression: string, xs: string, type = "f32"): string => `in xs: f32[] = [${xs}]; // ü
out ys: ${type}[len(xs)];
kernel k over len(xs) { let x = xs[gid.x];
    ys[gid.x] = ${expression};
}`;

test("the first program is green", async ({ app }) => {
  await app.visit();
  await app.verdict("match");
  await expect(app.results.locator(".problem")).toHaveCount(0);
});

test("green says whether the GPU is equal or within rounding, and the CPU alone compares nothing", async ({ app, site }) => {
  // The next float after 1.25.
  site.corruptShaders("1.25", "1.2500001");
  await app.open(map("x + 1.5", "1, 2"));
  await expect(app.status).toContainText("The GPU equals the CPU, with no data race");
  await app.write(map("1.25 / x", "3, 5"));
  await expect(app.status).toContainText("2 values within rounding");
  await app.verdict("match");
  await app.choose("Where to run", "CPU only");
  await expect(app.status).toContainText("Ran on the CPU alone, with no data race");
});

test("a comparison that rounding may turn is undecided, and leads to its line", async ({ app, site }) => {
  site.corruptShaders("1.25", "1.2500001");
  await app.open(map("u32(1.25 / x > 0.25)", "3, 5", "u32"));
  await app.verdict("undecided");
  await expect(app.status).toContainText("1 value, which line 4 may explain");
  await expect(app.results).toContainText("float rounding may explain");
  await app.press("Line 4");
  expect(await app.page.evaluate(() => String(getSelection()))).toBe("1.25 / x > 0.25");
});

test("a wide bound is advice, and leaves the verdict green", async ({ app }) => {
  await app.open(map("(x + 1000000.0) - 1000000.0", "0.3, 0.7"), "&on=cpu");
  await app.verdict("cpu");
  await expect(app.results.locator(".advice")).toContainText(/wide bound[^]*Line 4/);
  await expect(app.button("Debug this")).toHaveCount(0);
});

test("a note is amber though the GPU agrees, and one on order has nothing to debug", async ({ app }) => {
  await app.open("out last: u32[1];\nkernel k over 64 { atomic_exchange(last[0], gid.x); }", "&on=cpu");
  await app.verdict("noted");
  await expect(app.results).toContainText("depends on order");
  await expect(app.button("Debug this")).toHaveCount(0);
  await app.choose("Where to run", "GPU, checked");
  await app.write(map("7 / u32(x)", "1, 0", "u32"));
  await expect(app.status).toContainText("The GPU equals the CPU, but there is a note on line 4");
  await app.verdict("noted");
});

test("an infinity leads to the turn of the loop that makes it, where floats have bounds", async ({ app }) => {
  await app.open(`in xs: f32[] = [0.5, 2.0];
out ys: f32[2];
kernel k over 2 {
    let third = xs[gid.x] / 3.0;
    for turn in 0..4 {
        ys[gid.x] += third / (xs[gid.x] - f32(turn));
    }
}`, "&on=cpu");
  await app.press("Debug this");
  await expect(statement(app)).toContainText("Invocation 1 is about to run line 6");
  await expect(app.page.getByRole("table", { name: "Locals" })).toContainText(/third\s*0\.6666667 ± \de-7.*turn\s*2/);
});
