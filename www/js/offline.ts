// The service worker. Each build has a cache of its own, so a page never mixes the files of two.

declare const self: ServiceWorkerGlobalScope;
/** Given when the site is built. */
declare const FILES: string;
declare const VERSION: string;

const PREFIX = `warpline ${self.registration.scope} `;
const CACHE = PREFIX + VERSION;

async function install(): Promise<void> {
  const requests = FILES.split(" ").map((file) => new Request(file, { cache: "no-cache" }));
  await (await caches.open(CACHE)).addAll(requests);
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
