// The page as a user handles it.

import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { ROOT, Site } from "./site.ts";

export { expect };

export function fragment(source: string): string {
  return `#v1.${deflateRawSync(source).toString("base64url")}`;
}

export function warpline(args: string[], input: string): Buffer {
  return execFileSync(join(ROOT, "target/debug/warpline"), args, { input, stdio: "pipe" });
}

export class Playground {
  readonly page: Page;
  readonly site: Site;
  readonly editor: Locator;
  readonly output: Locator;
  readonly status: Locator;
  readonly results: Locator;
  readonly notice: Locator;
  readonly dialog: Locator;

  constructor(page: Page, site: Site) {
    this.page = page;
    this.site = site;
    this.editor = page.getByTestId("editor").getByRole("textbox", { name: "Program" });
    this.output = page.getByTestId("output");
    this.status = page.getByTestId("status");
    this.results = page.getByRole("group", { name: "Outputs" });
    this.notice = page.getByRole("alert");
    this.dialog = page.getByRole("dialog");
  }

  async visit(hash = ""): Promise<void> {
    await this.page.goto(this.site.url + hash);
  }

  /** Opens a program by its link, and waits for its run. */
  async open(source: string, view = ""): Promise<void> {
    await this.visit(fragment(source) + view);
    await this.done();
  }

  async done(): Promise<void> {
    await expect(this.status).toHaveAttribute("data-state", "done");
  }

  async verdict(word: string): Promise<void> {
    await expect(this.status).toHaveAttribute("data-verdict", word);
  }

  /** Replaces the program. */
  async write(source: string): Promise<void> {
    await this.editor.press("ControlOrMeta+a");
    await this.page.keyboard.insertText(source);
  }

  async source(): Promise<string> {
    return (await this.editor.locator(".cm-line").allTextContents()).join("\n");
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  async press(name: string): Promise<void> {
    await this.button(name).click();
  }

  async choose(list: string, label: string): Promise<void> {
    await this.page.getByRole("combobox", { name: list }).selectOption({ label });
  }

  buffer(name: string): Locator {
    return this.page.getByTestId(`buffer-${name}`);
  }

  /** The numbers that a buffer's table shows. */
  async numbers(name: string): Promise<number[]> {
    const rows = await this.buffer(name).locator("[data-index]").allTextContents();
    return rows.flatMap((row) => row.match(/[^\s,]+/g) ?? []).map(Number);
  }

  async shows(name: string, expected: number[]): Promise<void> {
    await expect.poll(() => this.numbers(name)).toEqual(expected);
  }

  async load(buffer: string, name: string, contents: string | Buffer, mimeType = "application/octet-stream"): Promise<void> {
    await this.page.getByLabel(`Load a file into ${buffer}`).setInputFiles({ name, mimeType, buffer: Buffer.from(contents) });
  }

  async drop(name: string, contents: string | Buffer, type = ""): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle(
      (file) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(file.bytes)], file.name, { type: file.type }));
        return transfer;
      },
      { name, type, bytes: [...Buffer.from(contents)] },
    );
    await this.editor.dispatchEvent("drop", { dataTransfer });
  }

  async paste(text: string): Promise<void> {
    await this.page.evaluate((copied) => navigator.clipboard.writeText(copied), text);
    await this.editor.press("ControlOrMeta+v");
  }

  /** The file that an action downloads. */
  async saved(action: () => Promise<void>): Promise<Buffer> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), action()]);
    return readFileSync(await download.path());
  }

  download(buffer: string, format: string): Promise<Buffer> {
    return this.saved(() => this.choose(`Download ${buffer}`, format));
  }

  async share(): Promise<string> {
    await this.page.getByTestId("share").click();
    return this.page.getByRole("textbox", { name: "Link" }).inputValue();
  }

  /** The middle of the first place in the source that holds a word. */
  place(word: string): Promise<{ x: number; y: number }> {
    return this.editor.evaluate((editor, wanted) => {
      const walker = document.createTreeWalker(editor, NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const at = walker.currentNode.textContent?.indexOf(wanted) ?? -1;
        if (at < 0) continue;
        const range = new Range();
        range.setStart(walker.currentNode, at);
        range.setEnd(walker.currentNode, at + wanted.length);
        const { x, y, width, height } = range.getBoundingClientRect();
        return { x: x + width / 2, y: y + height / 2 };
      }
      throw new Error(`the source has no ${wanted}`);
    }, word);
  }
}

interface Fixtures {
  site: Site;
  app: Playground;
  /** The page in another profile, which shares no storage with `app`. */
  stranger: Playground;
}

export const test = base.extend<Fixtures>({
  // oxlint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  site: async ({}, use) => {
    const site = new Site();
    await site.start();
    await use(site);
    site.stop();
  },
  app: async ({ page, site }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith("http") && !request.url().startsWith(site.url) && faults.push(request.url()));
    await use(new Playground(page, site));
    expect(faults, "uncaught errors, and requests that leave the site").toEqual([]);
  },
  stranger: async ({ browser, site }, use) => {
    const context = await browser.newContext();
    await use(new Playground(await context.newPage(), site));
    await context.close();
  },
});
