// Starts the page's own wasm module again, in a worker.

// wgpu asks for every limit that it knows, and a browser refuses a device if it does not know one of them.
if ("GPUAdapter" in globalThis) {
  const request = GPUAdapter.prototype.requestDevice;
  GPUAdapter.prototype.requestDevice = function (wanted?: GPUDeviceDescriptor): Promise<GPUDevice> {
    const known = Object.entries(wanted?.requiredLimits ?? {}).filter(([name]) => name in this.limits);
    return request.call(this, { ...wanted, requiredLimits: Object.fromEntries(known) });
  };
}

addEventListener(
  "message",
  async ({ data: [script, module] }: MessageEvent<[string, WebAssembly.Module]>) => {
    await import(script).then(({ default: start }) => start({ module_or_path: module })).catch(reportError);
  },
  { once: true },
);
