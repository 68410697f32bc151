import { inflateRawSync } from "node:zlib";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, fragment, Playground, test, warpline } from "./playground.ts";
import { ROOT } from "./site.ts";
import { scale, scaled, TUNABLE } from "./programs.ts";

test("a link gives the same program, view and numbers in another profile", async ({ app, stranger }) => {
  await app.open(scale(1));
  await app.write(TUNABLE);
  await app.page.getByLabel("factor slider").fill("7");
  await app.press("HLSL");
  await app.press("O2");
  await app.choose("View of ys", "Hex");
  const link = await app.share();
  expect(inflateRawSync(Buffer.from(/#v1\.([\w-]+)/.exec(link)![1], "base64url")).toString()).toBe(TUNABLE);
  await expect.poll(() => app.page.evaluate(() => navigator.clipboard.readText())).toBe(link);

  await stranger.page.goto(link);
  await expect(stranger.output).toContainText("ByteAddressBuffer");
  await expect(stranger.button("O2")).toHaveAttribute("aria-pressed", "true");
  await expect(stranger.page.getByLabel("View of ys")).toHaveValue("Hex");
  await stranger.choose("View of ys", "Table");
  await stranger.shows("ys", scaled(7));
});

test("a cut-off link gives a message, and keeps the draft", async ({ app }) => {
  await app.open(scale(1));
  await app.write(scale(41));
  await app.page.goto("about:blank");
  await app.visit(fragment(TUNABLE).slice(0, -20));
  await expect(app.notice).toContainText("cut off");
  await app.shows("ys", scaled(41));
  expect(await app.source()).toBe(scale(41));
});

test("a pasted link opens", async ({ app, site }) => {
  await app.open(scale(1));
  await app.paste(site.url + fragment(scale(9)));
  await app.shows("ys", scaled(9));
});

test("a vyre file opens when dropped, or pasted as hex or base64", async ({ app }) => {
  const file = (factor: number): Buffer => warpline(["emit", "--to", "vir0", "-"], scale(factor));
  await app.open(scale(1));
  await app.drop("scale.vir", file(101));
  await expect(app.output).toContainText("101u");
  await app.load("xs", "xs.csv", "1\n2\n3\n4\n5");
  await app.shows("ys", [101, 202, 303, 404, 505]);
  await app.paste(file(102).toString("hex"));
  await expect(app.output).toContainText("102u");
  await app.paste(file(103).toString("base64"));
  await expect(app.output).toContainText("103u");
  await app.drop("cut.vir", file(104).subarray(0, 30));
  await expect(app.notice).toContainText(/\w/);
  await expect(app.output).toContainText("103u");
});

test("exported HTML gives the same numbers, with no request", async ({ app, site, stranger }) => {
  await app.open(TUNABLE, "&set.factor=6");
  await app.shows("ys", scaled(6));
  await app.share();
  site.files.set("export.html", await app.saved(() => app.press("Export HTML")));
  const requests: string[] = [];
  stranger.page.on("request", (request) => requests.push(request.url()));
  await stranger.visit("export.html");
  await expect(stranger.buffer("ys")).toHaveText(scaled(6).join(", "));
  expect(requests).toEqual([`${site.url}export.html`]);
});

test("exported HTML reports the earliest lines and failure of many", async ({ app, site, stranger }) => {
  await app.visit(fragment(`kernel k over 100000 { print("{}", gid.x); if gid.x >= 70 { fail("at {}", gid.x); } }`));
  await expect(app.results).toContainText("at 70");
  await app.share();
  site.files.set("export.html", await app.saved(() => app.press("Export HTML")));
  await stranger.visit("export.html");
  await expect(stranger.page.getByRole("status")).toHaveText("at 70");
  expect(await stranger.page.getByTestId("log").textContent()).toBe(Array.from({ length: 4096 }, (_, k) => k).join("\n"));
});

test("exported HTML follows conditions on buffers, and shows structs and halves", async ({ app, site, stranger }) => {
  await app.visit(fragment(`
    struct Ball { bounces: u32, pos: vec3f, height: f16 }
    inout balls: Ball[] = [Ball(0, vec3f(1, 2, 3), 1.6)];
    out heights: f16[3];
    kernel bounce over 1 {
      if gid.x > 0 { return; }
      balls[0].bounces += 1;
      balls[0].height *= 0.5;
      print("{}", balls[0].height);
    }
    kernel last over 3 { heights[gid.x] = balls[0].height - f16(gid.x); }
    run {
      while balls[0].bounces < 20 && balls[0].height > 0.15 { bounce(); }
      last();
    }`));
  await app.done();
  await app.share();
  site.files.set("export.html", await app.saved(() => app.press("Export HTML")));
  await stranger.visit("export.html");
  await expect(stranger.page.getByRole("status")).toHaveText("Done.");
  await expect(stranger.buffer("balls")).toHaveText("Ball(bounces: 4, pos: (1, 2, 3), height: 0.1)");
  await expect(stranger.buffer("heights")).toHaveText("0.1, -0.9, -1.9");
  await expect(stranger.page.getByTestId("log")).toHaveText("0.8 0.4 0.2 0.1");
});

test("the embed code gives a frame that runs, without the menus", async ({ app, site, stranger }) => {
  await app.open(scale(11));
  await app.share();
  await app.press("Copy embed code");
  await expect(app.page.getByText("The embed code is copied")).toBeVisible();
  site.files.set("blog.html", Buffer.from(await app.page.evaluate(() => navigator.clipboard.readText())));
  await stranger.visit("blog.html");
  const frame = stranger.page.frameLocator("iframe");
  await expect(frame.getByTestId("buffer-ys")).toContainText("55");
  await expect(frame.getByRole("button", { name: "Open in Warpline" })).toBeVisible();
  await expect(frame.getByRole("button", { name: "Examples" })).toBeHidden();
});

test("a named draft outlasts a reload and an example, until it is deleted", async ({ app, page }) => {
  await app.open(scale(1));
  await app.write(scale(12));
  await page.getByLabel("Name of the program").fill("Dozens");
  await page.keyboard.press("Enter");
  await page.reload();
  await app.shows("ys", scaled(12));
  await app.visit("#example=hello");
  await expect(page.getByTestId("log")).toContainText("8 squared is 64");
  await app.press("Drafts");
  await app.dialog.getByRole("button", { name: "Dozens" }).click();
  await app.shows("ys", scaled(12));
  await app.press("Drafts");
  page.once("dialog", (question) => question.accept());
  await app.press("Delete");
  await expect(app.dialog).not.toContainText("Dozens");
});

test("two tabs that edit one draft keep both versions", async ({ app, context, site }) => {
  await app.open(scale(1));
  await app.write(scale(2));
  const other = new Playground(await context.newPage(), site);
  await other.visit();
  await other.shows("ys", scaled(2));
  await other.write(scale(3));
  await other.shows("ys", scaled(3));
  await app.write(scale(4));
  await app.shows("ys", scaled(4));
  for (const [tab, factor] of [[app, 4], [other, 3]] as const) {
    await tab.page.reload();
    await tab.shows("ys", scaled(factor));
  }
});

test("with storage full, the page says so, runs, and offers a download", async ({ app, page }) => {
  await app.open(scale(1));
  await page.evaluate(() => {
    for (let [size, key] = [1 << 22, 0]; size >= 1; key++) {
      try {
        localStorage.setItem(String(key), "x".repeat(size));
      } catch {
        size >>= 1;
      }
    }
  });
  await app.write(scale(5));
  await expect(app.notice).toContainText("storage is full");
  await app.shows("ys", scaled(5));
  expect(String(await app.saved(() => app.press("Download")))).toBe(scale(5));
  await page.evaluate(() => localStorage.clear());
  await app.write(scale(6));
  await expect(app.notice).toBeEmpty();
});

test("markup in names and strings stays text", async ({ app, site, stranger }) => {
  const markup = "</script><img src=x id=injected>";
  await app.open(`// ${markup}
in text: bytes = "${markup}";
out copy: bytes[len(text)];
kernel main over len(text) {
    copy[gid.x] = text[gid.x];
    if gid.x == 0 { print("${markup}"); }
}`, `&title=${encodeURIComponent(markup)}&without=${encodeURIComponent(markup)}`);
  for (const place of [app.buffer("copy"), app.page.getByTestId("log"), app.notice]) await expect(place).toContainText(markup);
  await app.share();
  site.files.set("export.html", await app.saved(() => app.press("Export HTML")));
  await stranger.visit("export.html");
  await expect(stranger.buffer("copy")).toHaveText(markup);
  await app.load("text", `${markup}.txt`, "a");
  await expect(app.page.locator(".file")).toContainText("<img src=x id=injected>");
  await app.editor.press("Space");
  await app.press("Drafts");
  await expect(app.dialog).toContainText(markup);
  for (const { page } of [app, stranger]) await expect(page.locator("#injected")).toHaveCount(0);
});

test.describe("with a service worker", () => {
  test.use({ serviceWorkers: "allow" });
  test.beforeEach(async ({ app, page }) => {
    await app.open(scale(2));
    await page.waitForFunction(() => navigator.serviceWorker.controller);
  });

  test("the whole site works offline after one visit", async ({ app, page, site }) => {
    site.stop();
    await page.reload();
    await app.shows("ys", scaled(2));
    await app.press("GLSL");
    await expect(app.output).toContainText("#version");
    await app.visit("#example=prefix_sum");
    await expect(app.buffer("totals").locator("svg > path")).toBeVisible();
  });

  test("a new version is offered, and replaces the old", async ({ app, page, site }) => {
    await app.write(scale(8));
    await app.shows("ys", scaled(8));
    site.files.set("index.html", Buffer.from(String(site.files.get("index.html")).replace("<html", "<html data-new")));
    site.files.set("offline.js", Buffer.from(String(site.files.get("offline.js")).replace(/\d+ \d+/, "new")));
    await page.reload();
    await expect(app.notice).toContainText("A new version");
    await expect(page.locator("html[data-new]")).toHaveCount(0);
    await app.press("Reload");
    await expect(page.locator("html[data-new]")).toHaveCount(1);
    await app.shows("ys", scaled(8));
    expect(await page.evaluate(() => caches.keys())).toHaveLength(1);
  });
});

test.describe("behind a host that redirects index.html", () => {
  test.use({ serviceWorkers: "allow" });
  test.beforeEach(({ site }) => void (site.redirectsIndex = true));

  test("a second visit finds the draft", async ({ app, page }) => {
    await app.open(scale(2));
    await app.write(scale(8));
    await page.waitForFunction(() => navigator.serviceWorker.controller);
    await page.goto("about:blank");
    await app.visit();
    await app.shows("ys", scaled(8));
  });

  test("a browser recovers from a worker that stored the redirect", async ({ app, page, site }) => {
    const sound = site.files.get("offline.js")!;
    const broken = `
      addEventListener("install", (event) => event.waitUntil(caches.open("warpline " + registration.scope + " 0").then((cache) => cache.add("index.html"))));
      addEventListener("activate", (event) => event.waitUntil(clients.claim()));
      addEventListener("fetch", (event) => event.request.mode === "navigate" && event.respondWith(caches.match("index.html")));`;
    site.files.set("offline.js", Buffer.from(broken));
    await app.open(scale(2));
    await app.write(scale(8));
    await page.waitForFunction(() => navigator.serviceWorker.controller);
    const second = new Playground(await page.context().newPage(), site);
    await expect(second.visit()).rejects.toThrow("ERR_FAILED");
    site.files.set("offline.js", sound);
    await expect(() => second.visit()).toPass({ timeout: 60_000, intervals: [3000] });
    await second.shows("ys", scaled(8));
  });
});

test("a link and a draft of the first release open whole", async ({ app, page }) => {
  const stored = (name: string): string => readFileSync(join(ROOT, "tests/stored/9c20c79", name), "utf8");
  const counts = [0, 1, 2, 3].map((bin) => Buffer.from("the quick brown fox").filter((letter) => letter % 4 === bin).length);
  await app.visit(new URL(stored("tally.link")).hash + "&title=Shared%20tally&set.scale=2&view.counts=table");
  await app.shows("counts", counts);
  await app.shows("scaled", counts.toReversed().map((count) => 2 * count));
  await expect(page.getByLabel("Name of the program")).toHaveValue("Shared tally");

  await page.evaluate((source) => localStorage.setItem("warpline.draft.1.1767225600000123456789", `1767225600000\nMy tally\n${source}`), stored("tally.warp"));
  await page.goto("about:blank");
  await app.visit();
  await expect(page.getByLabel("Name of the program")).toHaveValue("My tally");
  await app.shows("scaled", counts.toReversed().map((count) => 1.5 * count));
  expect(String(await app.saved(() => page.keyboard.press("ControlOrMeta+s")))).toBe(stored("tally.warp"));
});
