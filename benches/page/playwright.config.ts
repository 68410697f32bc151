import { defineConfig } from "@playwright/test";
import tests from "../../tests/browser/playwright.config.ts";

export default defineConfig({ ...tests, timeout: 600_000 });
