// The conformance runner imports fs.globSync, which Node.js 20 lacks, for a command that is not used here.
import fs from "node:fs";
import { register } from "node:module";

const withGlob = `data:text/javascript,export * from "node:fs"; export { default } from "node:fs"; export const globSync = null;`;
const hook = `export const resolve = (name, context, next) => next(name === "fs" ? ${JSON.stringify(withGlob)} : name, context);`;
if (!fs.globSync) register(`data:text/javascript,${encodeURIComponent(hook)}`);
