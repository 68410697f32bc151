import { readdirSync, readFileSync } from "node:fs";
import type { Locator } from "@playwright/test";
import { expect, type Playground, test } from "./playground.ts";
import { ROOT } from "./site.ts";

const panel = (app: Playground): Locator => app.page.getByTestId("debugger");
const statement = (app: Playground): Locator => panel(app).locator(".statement");
const current = (pane: Locator): Locator => pane.locator(".cm-line.current").first();

/** Each invocation adds its neighbour's number, which that may not have put down yet. */
const PAIRS = `in xs: u32[4] = [1, 2, 4, 8];
out sums: u32[4];
shared row: u32[4];
@workgroup(4)
kernel add over 4 {
    let i = lid.x;
    let neighbour = (i + 1) % 4;
    for turn in 0..4 {
        if turn == i {
            row[i] = xs[i];
            // The place for a barrier is after this loop.
        }
        if turn == i {
            sums[i] = xs[i] + row[neighbour];
        }
    }
}`;

test("a wrong sum leads to the racing write, and a barrier mends it", async ({ app }) => {
  await app.open(PAIRS);
  await app.choose("Where to run", "CPU only");
  await app.verdict("race");
  await app.shows("sums", [1, 2, 4, 9]);
  await app.buffer("sums").locator("[data-index] span").first().click({ position: { x: 3, y: 8 } });
  await expect(statement(app)).toContainText("Invocation 0 is about to run line 14");
  await expect(statement(app)).toContainText("row[1] → 0");
  await app.results.locator(".problem.error").getByRole("button", { name: "Debug this" }).click();
  const sides = panel(app).locator(".side");
  await expect(sides).toHaveCount(2);
  await expect(sides.filter({ hasText: "line 14" })).toContainText("row[1] → 0");
  await sides.filter({ hasText: "row[1] ← 2" }).getByRole("button").click();
  await expect(current(app.editor)).toContainText("row[i] = xs[i];");
  await expect(current(app.output)).toContainText("row[");
  await app.press("Back");
  await expect(statement(app)).toContainText("Invocation 1 is about to run line 9");
  await app.write(PAIRS.replace(/ *\/\/.*\n/, "}}\nworkgroup_barrier();\nfor turn in 0..4 { if true {\n"));
  await app.choose("Where to run", "GPU, checked");
  await app.shows("sums", [3, 6, 12, 9]);
  await app.verdict("match");
});

const DOUBLING = `out ys: u32[16];
@view(image(4)) out picture: u32[16];
fn twice(x: u32) -> u32 {
    return 2 * x;
}
@workgroup(16) kernel fill over 16 {
    var total = gid.x;
    for round in 0..5 {
        total = twice(total);
    }
    if gid.x < 4 {
        ys[gid.x] = total;
    }
}
kernel paint over 16 {
    picture[gid.x] = 0xff000000 + ys[gid.x % 4];
}`;

test("stepping, a conditional breakpoint, the profile and a link", async ({ app, page, stranger }) => {
  await app.open(DOUBLING);
  await app.press("Debug");
  await expect(statement(app)).toContainText("line 7");
  await panel(app).getByLabel("gid.x").fill("3");
  await page.keyboard.press("Enter");
  for (const key of ["F10", "F10", "F11"]) await page.keyboard.press(key);
  await expect(statement(app)).toContainText("Invocation 3 is about to run line 4");
  await expect(app.editor.locator(".local")).toHaveAttribute("data-value", "x = 3");
  await app.editor.getByText("total = twice").click();
  await page.keyboard.press("F9");
  await panel(app).getByLabel("Stop at line 9 if").fill("total > 20");
  await page.keyboard.press("Enter");
  await app.press("Continue");
  const locals = (of: Playground): Locator => panel(of).getByRole("table", { name: "Locals" });
  await expect(locals(app)).toContainText(/total\s*24.*round\s*3/);
  await app.press("Profile");
  await expect(page.locator(".counts").getByTitle("Ran 80 times").first()).toBeVisible();
  await stranger.page.goto(await app.share());
  await expect(locals(stranger)).toContainText(/total\s*24.*round\s*3/);
});

test("a pixel leads to its write, and a load on to the pass before", async ({ app }) => {
  await app.open(DOUBLING);
  const canvas = app.buffer("picture").locator("canvas");
  await expect(canvas).toHaveAttribute("width", "4");
  const { width, height } = (await canvas.boundingBox())!;
  await canvas.click({ position: { x: width / 2 + 4, y: height / 2 + 4 } });
  await expect(statement(app)).toContainText("Invocation 10 is about to run line 16");
  await app.press("ys[2] → 64");
  await expect(statement(app)).toContainText("Invocation 2 is about to run line 12");
  await expect(panel(app).locator(".legend")).toContainText("4 active");
});

test("each lesson fails as given, and passes with its solution", async ({ app, page }) => {
  const [lessons, goal] = [readdirSync(`${ROOT}/examples/lessons`), page.getByTestId("lesson")];
  await app.visit(`#example=${lessons[0].replace(".warp", "")}`);
  for (const [number, lesson] of lessons.entries()) {
    await expect(app.editor).toContainText(`Lesson ${number + 1}`);
    await expect(goal).toHaveAttribute("data-state", "unmet");
    await app.write(readFileSync(`${ROOT}/examples/solutions/${lesson}`, "utf8"));
    await expect(goal).toHaveAttribute("data-state", "met");
    if (number < 7) await app.press("Next lesson");
  }
  expect(lessons).toHaveLength(8);
});

test("a lesson's solution leaves the attempt in the drafts", async ({ app, page }) => {
  await app.visit("#example=1_map");
  await app.done();
  await app.write(`${readFileSync(`${ROOT}/examples/lessons/1_map.warp`, "utf8")}// my attempt`);
  await app.press("Show the solution");
  await expect(page.getByTestId("lesson")).toHaveAttribute("data-state", "met");
  await app.visit();
  await expect(app.editor).toContainText("my attempt");
});
