import { verbs as errors } from "./errors";

export const watchVerbs = [...errors];
