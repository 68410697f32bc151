type Bytes = Uint8Array<ArrayBuffer>;

export function drawPixels(canvas: HTMLCanvasElement, pixels: Bytes, width: number, step: number, row: number): void {
  [canvas.width, canvas.height] = [width, pixels.length / 4 / width];
  // For the debugger, which works out the element under a click. The last is the style sheet's padding.
  canvas.dataset.cells = [width, canvas.height, step, row, 8].join(" ");
  // A small picture is enlarged, and should keep its edges. A large one is reduced, and should not alias.
  canvas.style.imageRendering = canvas.height <= 200 ? "pixelated" : "auto";
  if (pixels.length > 0) canvas.getContext("2d")?.putImageData(new ImageData(new Uint8ClampedArray(pixels.buffer), width), 0, 0);
}

/** Says that the page's module has panicked, after which it can draw nothing itself. */
export function reportCrash(message: string): void {
  const textContent = `Warpline has a fault, and needs a reload. Your drafts are safe. Please report this: ${message}`;
  document.querySelector("[role=alert]")?.append(Object.assign(document.createElement("div"), { className: "notice grave", textContent }));
  console.error(message);
}

export function download(name: string, bytes: Bytes): void {
  const href = URL.createObjectURL(new Blob([bytes]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export async function copyText(text: string): Promise<void> {
  await navigator.clipboard.writeText(text);
}

/** Reports an element's width whenever it changes, for as long as the element lives. */
export function observeWidth(element: Element, report: (width: number) => void): void {
  new ResizeObserver(() => report(element.clientWidth)).observe(element);
}

/** Installs the offline copy. When a newer one is ready, offers a function that switches to it. */
export async function watchUpdates(offer: (update: () => void) => void): Promise<void> {
  const workers = navigator.serviceWorker;
  const registration = await workers?.register("./offline.js").catch(() => undefined);
  if (!registration || !workers.controller) return;
  let wanted = false;
  const check = (): void => {
    const waiting = registration.waiting;
    if (waiting) offer(() => ((wanted = true), waiting.postMessage("activate")));
  };
  // Another tab may be the one that switched.
  workers.addEventListener("controllerchange", () => (wanted ? location.reload() : offer(() => location.reload())));
  registration.addEventListener("updatefound", () => registration.installing?.addEventListener("statechange", check));
  registration.installing?.addEventListener("statechange", check);
  check();
}
