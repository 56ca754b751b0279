import * as v from "valibot";
import { messageOf, quietly, refuse } from "../base/errors";
import { readIfExists } from "../base/files";
import { closest, decodeText, oneLine } from "../base/text";
import { isTree, type Tree } from "../base/tree";
import { CLIENT_NAMES } from "./clients";
import { NAME, NAME_RULE, RESERVED } from "./names";

export const RUNTIMES = [...CLIENT_NAMES, "command", "none"] as const;
export const TRUSTS = ["listed", "sandbox", "bypass"] as const;

/** Set in the bundles. Only the JSON Schema needs the descriptions, and they would slow every hook. */
declare const BUNDLED: true | undefined;

function about<S extends v.GenericSchema>(description: string, schema: S): S {
  return typeof BUNDLED === "undefined" ? (v.pipe(schema, v.description(description)) as v.GenericSchema as S) : schema;
}

const text = v.pipe(v.string(), v.nonEmpty("must not be empty"));
const name = v.pipe(v.string(), v.regex(NAME, `must be ${NAME_RULE}`));
const whole = v.pipe(v.number(), v.integer("must be a whole number"), v.minValue(0, "must not be negative"));
const list = v.optional(v.array(text), []);

// team.json goes into the audit, which can't forget.
const remote = v.pipe(
  text,
  v.regex(
    /^(?!(https?:\/\/[^/]*|\w+:\/\/[^/]*:[^/]*)@)/,
    "must not hold credentials. Use git's credential helper, or SSH",
  ),
);
export const MachineNameSchema = v.pipe(
  v.string(),
  v.regex(/^[a-z][a-z0-9-]{0,31}$/, "must be a lower-case letter, then letters, digits or dashes, 32 at most"),
  v.notValue("constructor", "must not be that reserved word"),
);
export const PublicKeySchema = v.pipe(
  v.string(),
  v.regex(/^ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI[A-P][A-Za-z0-9+/]{42}$/, "must be an Ed25519 public key"),
);
const RelaySchema = v.strictObject({
  url: about(
    "The NATS server that carries the mail: `nats://HOST:PORT`, or `tls://HOST:PORT` to require TLS",
    v.optional(
      v.pipe(
        text,
        v.regex(
          /^(nats|tls):\/\/[\w.:[\]-]+$/,
          "must be nats://HOST:PORT or tls://HOST:PORT. Credentials go in --token-file or --creds",
        ),
      ),
    ),
  ),
  home: about("The home machine, which holds the team key", v.optional(MachineNameSchema)),
  key: about("The team's public key, by which the others know the home machine", v.optional(PublicKeySchema)),
});
const amount = v.pipe(v.number(), v.minValue(0, "must not be negative"));

const AgentLimitsSchema = v.strictObject({
  wakeDepth: about("Wakes in one chain of agents that wake each other", v.optional(whole)),
  wakesPerHour: about(
    "Wakes of one agent in an hour, whether they start a run or reach an idle session",
    v.optional(whole),
  ),
  turnsPerRun: about("Requests to the model in one run", v.optional(whole)),
  minutesPerRun: about("Minutes for one run", v.optional(amount)),
  silentMinutes: about("Minutes for which a run may be silent with no command running", v.optional(amount)),
  dollarsPerDay: about("Dollars for one agent's runs in 24 hours", v.optional(amount)),
  tokensPerDay: about("Tokens for one agent's runs in 24 hours, without those read from a cache", v.optional(whole)),
});

const each = AgentLimitsSchema.entries;
const LimitsSchema = about(
  "0 means no limit",
  v.strictObject({
    mailPerMinute: about(
      "Messages a minute from one sender, and as many task steps, lock steps and reported errors",
      v.optional(whole, 1000),
    ),
    wakeDepth: v.optional(each.wakeDepth, 10),
    wakesPerHour: v.optional(each.wakesPerHour, 20),
    turnsPerRun: v.optional(each.turnsPerRun, 60),
    minutesPerRun: v.optional(each.minutesPerRun, 30),
    silentMinutes: v.optional(each.silentMinutes, 5),
    dollarsPerDay: v.optional(each.dollarsPerDay, 10),
    tokensPerDay: v.optional(each.tokensPerDay, 2_000_000),
    teamDollarsPerDay: about("Dollars for all runs in 24 hours", v.optional(amount, 25)),
    teamTokensPerDay: about("Tokens for all runs in 24 hours", v.optional(whole, 5_000_000)),
    runsAtOnce: about("Runs under way at one time. A run that waits in `ask` is not counted", v.optional(whole, 3)),
    leaseMinutes: about("Minutes without activity after which a claim or a lock runs out", v.optional(amount, 60)),
    retries: about("Further tries after a temporary failure. Here 0 means none", v.optional(whole, 3)),
    retrySeconds: about(
      "Seconds before the first retry. Each later wait is four times as long",
      v.optional(amount, 30),
    ),
  }),
);

const AgentSchema = v.strictObject({
  dir: about(
    "Its directory, from the team root, with no link in the path. The default is `agents/NAME`",
    v.optional(text),
  ),
  role: about("What it is for, in a line", v.optional(v.string(), "")),
  roleName: about("Its role's folder in `.aipass/roles`. It gets that role's skills and lessons", v.optional(name)),
  worktree: about("Whether its directory is a git worktree, with branches of its own", v.optional(v.boolean(), false)),
  host: about("The machine that it is on. The default is the home machine", v.optional(MachineNameSchema)),
  manager: about(
    "Whether it coordinates the others and is in charge of every task. Teammates can't wake a manager",
    v.optional(v.boolean(), false),
  ),
  runtime: about(
    "What runs it. The default is `command` for an agent that has one, and otherwise `claude`",
    v.optional(v.picklist(RUNTIMES)),
  ),
  command: about("The shell line that runs it, for the runtime `command`", v.optional(text)),
  trust: about("What an unattended run may do", v.optional(v.picklist(TRUSTS), "sandbox")),
  commands: about("The commands that a run may use under the trust `listed`, each with any arguments", list),
  model: about(
    "The model for its runs. The default is the client's own",
    v.optional(v.pipe(v.string(), v.regex(/^\w\S*$/, "must be a model's name"))),
  ),
  limits: about("Its own limits, in place of the team's", v.optional(AgentLimitsSchema)),
  logs: about("Globs, from its directory, of the logs that are watched for errors", list),
  accepts: about("Agents whose mail to it is never held", list),
  sandbox: about(
    "Whether the sessions that you open get the sandbox. If you write `true`, they fail on a machine that has none",
    v.optional(v.boolean(), true),
  ),
  domains: about("The domains that its sandboxed commands may reach", list),
  ports: about(
    "The ports of services on this machine that its sandboxed commands may reach",
    v.optional(v.array(v.pipe(whole, v.minValue(1, "must be a port"), v.maxValue(65_535, "must be a port"))), []),
  ),
  reads: about("Credentials that its sandboxed commands may read: paths, or the names of variables", list),
  writes: about("Further paths or globs that it may write, from the team root", list),
});

const ErrorsSchema = v.strictObject({
  minCount: about("How often an error must be seen before its owner is told", v.optional(whole, 1)),
  backoffMinutes: about(
    "Minutes before the first reminder. Each later wait is four times as long",
    v.optional(amount, 60),
  ),
  escalateMinutes: about(
    "Minutes that an error must go on after its owner was told, before it is escalated",
    v.optional(amount, 30),
  ),
  escalateCount: about("How many more times it must be seen before it is escalated", v.optional(whole, 5)),
  stormErrors: about(
    "More new errors than this for one owner are a storm, which sends one summary. 0 means never",
    v.optional(whole, 5),
  ),
  stormMinutes: about(
    "Minutes within which those errors count, and for which a storm holds back dispatches",
    v.optional(amount, 5),
  ),
});

const GuardSchema = v.strictObject({
  strict: about("Whether the guard refuses a write whose target it can't work out", v.optional(v.boolean(), false)),
});

const LandingSchema = v.strictObject({
  setup: about("A shell line that readies a checkout, such as `npm ci`", v.optional(text)),
  check: about("A shell line that must pass before work is reviewed, and before it lands", v.optional(text)),
  base: about(
    "The branch that work starts from and is merged into. The default is the one that the project was on at `init`",
    v.optional(
      v.pipe(v.string(), v.regex(/^(?!-|aipass-landed$)[^\s~^:?*[\\]+$/, "must be the name of one of your branches")),
    ),
  ),
  minutes: about(
    "Minutes for the set-up and the check together",
    v.optional(v.pipe(v.number(), v.gtValue(0, "must be more than 0")), 30),
  ),
  sandbox: about(
    "Whether both lines run in the sandbox. With `false`, they run agents' code as you",
    v.optional(v.boolean(), true),
  ),
});

const PriceSchema = v.strictObject({
  input: about("Dollars for a million tokens of input", amount),
  output: about("Dollars for a million tokens of output", amount),
  cacheRead: about(
    "Dollars for a million tokens that are read from a cache. The default is `input`",
    v.optional(amount),
  ),
  cacheWrite: about(
    "Dollars for a million tokens that are written to a cache. The default is `input`",
    v.optional(amount),
  ),
});

export const ConfigSchema = v.strictObject({
  $schema: v.optional(v.string()),
  version: about("The format of this file", v.literal(1)),
  name: about("The team's name, which is the domain of its addresses in the audit. `init` takes the folder's", name),
  agents: v.optional(v.record(name, AgentSchema), {}),
  shared: about("Paths or globs, from the team root, that every agent outside a worktree may write", list),
  env: about(
    "Names of the environment variables that the writer and its runs get",
    v.optional(v.array(v.pipe(v.string(), v.regex(/^[A-Za-z_]\w*$/, "must be the name of a variable"))), []),
  ),
  audit: v.optional(
    v.strictObject({ mirror: about("A git remote to which the audit is pushed", v.optional(remote)) }),
    {},
  ),
  errors: v.optional(ErrorsSchema, {}),
  guard: v.optional(GuardSchema, {}),
  landing: v.optional(LandingSchema, {}),
  relay: v.optional(RelaySchema),
  notify: v.optional(
    v.strictObject({
      command: about(
        "A shell line that is run when something needs the operator, with that as JSON on stdin",
        v.optional(text),
      ),
    }),
    {},
  ),
  limits: v.optional(LimitsSchema, {}),
  prices: about(
    "Prices by model, for runs whose client reports no dollars",
    v.optional(v.record(text, PriceSchema), {}),
  ),
});

/** team.json as it is written, without defaults. */
export type ConfigFile = v.InferInput<typeof ConfigSchema>;
export type Config = v.InferOutput<typeof ConfigSchema>;
export type Limits = Record<keyof Config["limits"], number>;
export type Trust = (typeof TRUSTS)[number];
export type AgentSettings = v.InferInput<typeof AgentSchema>;
export type AgentConfig = v.InferOutput<typeof AgentSchema>;

interface SchemaNode {
  entries?: Record<string, SchemaNode>;
  wrapped?: SchemaNode;
  value?: SchemaNode;
  type: string;
}

/** The schema of one setting, or of one group of them. */
export function schemaAt(key: string[], node: SchemaNode = ConfigSchema): SchemaNode | undefined {
  if (node.wrapped) return schemaAt(key, node.wrapped);
  const [first, ...rest] = key;
  if (first === undefined) return node;
  const child = node.entries && Object.hasOwn(node.entries, first) ? node.entries[first] : node.value;
  return child && schemaAt(rest, child);
}

export function unknownSetting(key: string[]): string {
  const known = Object.keys(schemaAt(key.slice(0, -1))?.entries ?? {}).filter((entry) => entry !== "$schema");
  const guess = closest(key.at(-1) ?? "", known);
  const help = guess ? `Did you mean ${guess}?` : known.length ? `The settings there: ${known.join(", ")}.` : "";
  return `there is no setting ${oneLine(key.join("."))}. ${help}`.trim();
}

function explain(issue: v.BaseIssue<unknown>): string {
  const key = issue.path?.map((step) => String(step.key)) ?? [];
  const where = oneLine(key.join(".")) || "the whole file";
  if (issue.expected === "never") return `${unknownSetting(key)} If a newer aipass-mail wrote it, upgrade the package.`;
  if (issue.kind !== "schema") return `${where} ${issue.message}.`;
  if (issue.input === undefined) return `${where} is missing.`;
  return `${where} must be ${issue.expected?.replace(/^\(|\)$/g, "").toLowerCase()}, not ${oneLine(issue.received)}.`;
}

/** Comes before any other check, since a later version may have another shape. */
export function checkVersion(file: unknown): void {
  const { version } = (file ?? {}) as { version?: unknown };
  if (typeof version === "number" && version > 1) {
    refuse(`it has version ${version}, which this aipass-mail doesn't know. Upgrade the package.`);
  }
}

/** Validates team.json's content and fills in the defaults. */
export function checkConfig(file: unknown): Config {
  checkVersion(file);
  const { agents } = (file ?? {}) as { agents?: unknown };
  if (Array.isArray(agents)) refuse('agents must be an object keyed by name, such as {"web": {}}.');
  const reserved = Object.keys(agents ?? {}).find((agent) => RESERVED.includes(agent) || agent === "__proto__");
  if (reserved) refuse(`the name ${reserved} is reserved. Choose another.`);
  const result = v.safeParse(ConfigSchema, file, { abortEarly: true });
  return result.success ? result.output : refuse(explain(result.issues[0]));
}

const lineAt = (source: string, position: number): number => source.slice(0, position).split("\n").length;

/** Parses a JSON file that people edit; an error gives the line. */
export function parseJson(bytes: Buffer): unknown {
  const source = decodeText(bytes) ?? refuse("it is not UTF-8 text. Save it as UTF-8.");
  try {
    return JSON.parse(source);
  } catch (error) {
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? ` at line ${lineAt(source, Number(position))}` : "";
    return refuse(`it is not JSON${line} (${oneLine(messageOf(error))}). JSON has no comments or trailing commas.`);
  }
}

/** JSON.parse keeps the last of two keys with one name, as a merge can leave them. `source` is valid JSON. */
function checkNoRepeat(source: string): void {
  const open: Set<string>[] = [];
  for (const { 0: token, 1: key, 2: colon, index } of source.matchAll(/("[^"\\]*(?:\\.[^"\\]*)*")\s*(:?)|[{}]/g)) {
    if (token === "{") open.push(new Set());
    else if (token === "}") open.pop();
    else if (key && colon) {
      const name = JSON.parse(key) as string;
      if (open.at(-1)?.has(name))
        refuse(`it has the key "${oneLine(name)}" twice, again at line ${lineAt(source, index)}. Make them one.`);
      open.at(-1)?.add(name);
    }
  }
}

/** As `parseJson`, for a file of this package's own format. */
export function parseStrictJson(bytes: Buffer): unknown {
  const value = parseJson(bytes);
  checkNoRepeat(decodeText(bytes) ?? "");
  return value;
}

const MAX_CONFIG = 4 * 2 ** 20;

export function checkConfigSize(bytes: number): void {
  if (bytes > MAX_CONFIG) refuse("it is over the limit of 4 MiB. Keep long text in a role or an identity.");
}

export function formatConfig(file: ConfigFile): string {
  return `${JSON.stringify(file, null, 2)}\n`;
}

export function parseSettings(bytes: Buffer | undefined): Tree {
  const settings = bytes?.toString().trim() ? parseJson(bytes) : {};
  return isTree(settings) ? settings : refuse("it must hold an object.");
}

/** A runtime's settings, which count for nothing if they can't be read. */
export function peekSettings(file: string): Tree {
  return quietly(() => parseSettings(readIfExists(file))) ?? {};
}
