// Starts the page's own wasm module again, in a worker.

addEventListener(
  "message",
  async ({ data: [script, module] }: MessageEvent<[string, WebAssembly.Module]>) => {
    await import(script).then(({ default: start }) => start({ module_or_path: module })).catch(reportError);
  },
  { once: true },
);
