// Bundles the canvas into dist/, with the licence notices of the libraries inside it.
import { mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const options = {
  bundle: true,
  minify: true,
  write: false,
  target: ["chrome111", "firefox117", "safari16.5"],
};

const styles = await build({ ...options, entryPoints: ["src/styles/index.css"] });
const script = await build({
  ...options,
  entryPoints: ["src/index.tsx"],
  format: "esm",
  tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "vue" } },
  // The page brings Vue, but not its few lines of JSX support.
  external: ["vue"],
  alias: { "vue/jsx-runtime": "./node_modules/vue/jsx-runtime/index.mjs" },
  define: { STYLES: JSON.stringify(styles.outputFiles[0].text), "process.env.NODE_ENV": '"production"' },
});

// Vue Flow's own bundle already holds its dependencies, so their notices are taken by name.
const notices = Object.entries(JSON.parse(readFileSync("package-lock.json", "utf8")).packages)
  .filter(
    ([folder]) =>
      /node_modules\/(@vue-flow\/|@vueuse\/|d3-|vue$)/.test(folder) && !folder.endsWith("vue-demi"),
  )
  .map(([folder, { version }]) => {
    const licence = readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    return `${folder.split("node_modules/").pop()} ${version}\n\n${readFileSync(`${folder}/${licence}`, "utf8")}`;
  });

rmSync("dist", { recursive: true, force: true });
mkdirSync("dist");
writeFileSync("dist/studio_canvas.js", script.outputFiles[0].contents);
writeFileSync("dist/LICENSES.txt", notices.join(`\n${"-".repeat(80)}\n\n`));
