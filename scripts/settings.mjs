// Makes docs/settings.md from team.json's built schema. scripts/reference.mjs writes it.
import fs from "node:fs";

const INTRO = `# Settings

<!-- Made from the schema by scripts/settings.mjs. Change src/team/config.ts, not this page. -->

A team's settings are in \`.aipass/team.json\`. Change them with these commands, or [edit the file](team.md#editing-teamjson).
The writer follows a change without a restart.

\`\`\`sh
aipass config get limits
aipass config set limits.runsAtOnce 5
aipass config set shared package-lock.json,node_modules    # a list
aipass config unset shared                                 # back to the default
\`\`\``;

/** By the first part of a key. Keys that have no section here go in the first. */
const SECTIONS = {
  "": ["The team"],
  agents: ["Agents", "`aipass agent add` and `aipass agent set` have a flag for most of these."],
  limits: ["Limits", "A limit of 0 means no limit. See [Working overnight](overnight.md#limits-and-costs)."],
  landing: ["Landing", "See [Tasks and landing](tasks.md#landing)."],
  prices: ["Prices", "These price the runs whose client [reports no dollars](overnight.md#limits-and-costs)."],
  errors: ["The error watcher", "See [Errors from logs](errors.md)."],
  relay: ["The relay", "`aipass machine home` sets these for a team on [several machines](machines.md)."],
};

/** What stands for a key that the user chooses. */
const CHOSEN = { agents: "NAME", prices: "MODEL" };

const code = (value) => `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;

function settingsIn(node, key) {
  const name = key.join(".");
  // An agent's limits have the names and meanings of the team's.
  if (name === "agents.NAME.limits") {
    const description = `${node.description}: ${Object.keys(node.properties).map(code).join(", ")}`;
    return [{ key: [...key, "*"], description }];
  }
  if (node.properties) return Object.entries(node.properties).flatMap(([it, inner]) => settingsIn(inner, [...key, it]));
  if (CHOSEN[name]) return settingsIn(node.additionalProperties, [...key, CHOSEN[name]]);
  if (name === "$schema") return [];
  if (!node.description) throw new Error(`The setting ${name} has no description in src/team/config.ts.`);
  return [{ ...node, key }];
}

function row({ key, description, enum: choices, const: only, default: usual = only ?? "" }) {
  const meaning = `${description}.${choices ? ` The choices are ${choices.map(code).join(", ")}.` : ""}`;
  return `| ${code(key.join("."))} | ${usual === "" ? "" : code(usual)} | ${meaning} |`;
}

export function settingsPage() {
  const schema = JSON.parse(fs.readFileSync(new URL("../dist/team.schema.json", import.meta.url), "utf8"));
  const settings = settingsIn(schema, []);
  const sections = Object.entries(SECTIONS).flatMap(([first, [title, ...note]]) => {
    const rows = settings.filter(({ key }) => (SECTIONS[key[0]] ? key[0] : "") === first).map(row);
    return [`## ${title}`, ...note, ["| Setting | Default | Meaning |", "|---|---|---|", ...rows].join("\n")];
  });
  return `${[INTRO, ...sections].join("\n\n")}\n`;
}
