import { verbs as landing } from "../landing/verbs";
import { verbs as board } from "./board";
import { verbs as locks } from "./locks";
import { verbs as reviewing } from "./reviewing";

export const tasksVerbs = [...board, ...reviewing, ...landing, ...locks];
