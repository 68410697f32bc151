import type { Page } from "@playwright/test";
import axe from "axe-core";
import { expect, test } from "./playground.ts";
import { scale, scaled, SUM, TUNABLE } from "./programs.ts";

async function expectNoSeriousFault(page: Page): Promise<void> {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate<axe.AxeResults>("axe.run()");
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect.soft(serious.flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html} ${node.failureSummary}`))).toEqual([]);
}

for (const [colorScheme, width] of [["light", 1360], ["dark", 1360], ["light", 390]] as const) {
  test(`axe finds no serious fault, ${colorScheme} and ${width} pixels wide`, async ({ app, page }) => {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" });
    await page.setViewportSize({ width, height: 860 });
    await app.open(TUNABLE);
    await app.share();
    await expectNoSeriousFault(page);
    await page.keyboard.press("Escape");
    await app.write(SUM.replace("barrier();", ""));
    await app.verdict("race");
    await expectNoSeriousFault(page);
    await app.button("Debug this").first().click();
    await app.press("Graph");
    await expect(page.locator(".side")).toHaveCount(2);
    await expect(page.locator(".node").first()).toBeVisible();
    await expectNoSeriousFault(page);
    for (const dialog of ["Examples", "Library", "Drafts"]) {
      await app.press(dialog);
      await expect(app.dialog.locator(".entry").first()).toBeVisible();
      await expectNoSeriousFault(page);
      await page.keyboard.press("Escape");
    }
  });
}

test("the keyboard alone edits, leaves the editor, and resizes the panes", async ({ app, page }) => {
  await app.open(scale(2));
  for (let presses = 0; presses < 20 && !(await app.editor.evaluate((editor) => editor === document.activeElement)); presses++) {
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("ControlOrMeta+a");
  await page.keyboard.insertText(scale(3));
  await app.shows("ys", scaled(3));
  await page.keyboard.press("Escape");
  await page.keyboard.press("Tab");
  await expect(page.getByRole("separator", { name: "Width of the source" })).toBeFocused();
  const before = (await app.editor.boundingBox())!.width;
  await page.keyboard.press("ArrowRight");
  await expect.poll(async () => (await app.editor.boundingBox())!.width).toBeGreaterThan(before);
});

test("a pane is resized by dragging", async ({ app, page }) => {
  await app.open(scale(2));
  await page.getByRole("separator", { name: "Width of the source" }).hover();
  await page.mouse.down();
  await page.mouse.move(400, 300);
  await page.mouse.up();
  await expect.poll(async () => (await app.editor.boundingBox())!.width).toBeLessThan(400);
});
