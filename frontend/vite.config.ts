import { defineConfig } from "vite";

const server = process.env.TIDEWAY_SERVER ?? "http://127.0.0.1:7878";

export default defineConfig({
  build: {
    // The Content-Security-Policy admits no data: addresses.
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 600,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  server: { proxy: { "/api": { target: server }, "/temporal": { target: server } } },
});
