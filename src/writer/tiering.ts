// Must run before SQLite's WebAssembly is compiled. V8 would optimise it at once, which takes three times the processor
// time of the rest of a start. With this budget it does so only under a lasting load.
import { setFlagsFromString } from "node:v8";

setFlagsFromString("--wasm-tiering-budget=2000000000");
