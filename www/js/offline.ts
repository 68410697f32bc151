// The service worker. Each build has a cache of its own, so a page never mixes the files of two.

declare const self: ServiceWorkerGlobalScope;
/** Given when the site is built. */
declare const FILES: string;
declare const VERSION: string;

const PREFIX = `warpline ${self.registration.scope} `;
const CACHE = PREFIX + VERSION;

async function install(): Promise<void> {
  const cache = await caches.open(CACHE);
  const store = async (file: string): Promise<void> => {
    const response = await fetch(file, { cache: "no-cache" });
    if (!response.ok) throw new Error(`${file}: ${response.status}`);
    // Some hosts redirect `index.html` to its folder, and a browser shows no page from a response that says so.
    await cache.put(file, new Response(response.body, response));
  };
  await Promise.all(FILES.split(" ").map(store));
  // A worker that holds such a response can show no page, and so can never offer this update.
  if ((await caches.match("index.html"))?.redirected) await self.skipWaiting();
}

async function activate(): Promise<void> {
  const old = (await caches.keys()).filter((name) => name.startsWith(PREFIX) && name !== CACHE);
  await Promise.all(old.map((name) => caches.delete(name)));
  await self.clients.claim();
}

async function respond(request: Request): Promise<Response> {
  const isHome = new URL(request.url).pathname === new URL(self.registration.scope).pathname;
  return (await caches.match(isHome ? "index.html" : request, { cacheName: CACHE, ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

self.addEventListener("install", (event) => event.waitUntil(install()));
self.addEventListener("activate", (event) => event.waitUntil(activate()));
self.addEventListener("message", () => void self.skipWaiting());
self.addEventListener("fetch", (event) => event.respondWith(respond(event.request)));

export type {};
