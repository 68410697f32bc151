import { defineConfig } from "@playwright/test";

// SwiftShader gives WebGPU on a machine without a GPU.
const WEBGPU = ["--enable-unsafe-webgpu", "--enable-features=Vulkan", "--use-vulkan=swiftshader", "--use-angle=swiftshader"];

export default defineConfig({
  outputDir: "../../target/playwright",
  workers: 1,
  timeout: 120_000,
  expect: { timeout: 30_000 },
  forbidOnly: true,
  reporter: "list",
  projects: [
    { name: "chromium", testIgnore: "firefox.spec.ts" },
    { name: "firefox", testMatch: "firefox.spec.ts" },
  ],
  use: {
    viewport: { width: 1360, height: 860 },
    actionTimeout: 30_000,
    permissions: ["clipboard-read", "clipboard-write"],
    serviceWorkers: "block",
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium", args: [...WEBGPU, "--disable-quic"] },
  },
});
