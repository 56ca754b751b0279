// Finds secrets in text from anywhere. Every pattern starts at a fixed word or is bounded, to stay linear.
import { holdsPrivateKey, looksEncoded, matchesIn, PLACEHOLDER } from "./private-keys";

const MASK = "[masked]";

/** A kind, its prefix, and what follows in a real one. */
const TOKENS: [kind: string, prefix: string, body: string][] = [
  ["a GitHub token", "gh[pousr]_", "[A-Za-z0-9]{36}"],
  ["a GitHub token", "github_pat_", "[A-Za-z0-9]{22}_[A-Za-z0-9]{59}"],
  ["a GitLab token", "glpat-", "[\\w-]{20,80}"],
  ["an AWS access key", "A[KS]IA", "[A-Z2-7]{16}"],
  ["an Anthropic key", "sk-ant-", "[a-z]{3,5}\\d\\d-[\\w-]{80,200}"],
  ["an OpenAI key", "sk-", "(?:(?:proj|svcacct|admin)-[\\w-]{80,200}|[A-Za-z0-9]{20}T3BlbkFJ[A-Za-z0-9]{20})"],
  ["a Slack token", "xox[abeprs]-", "(?:\\d{8,14}-){2,3}[A-Za-z0-9]{24,64}"],
  ["a Stripe key", "[sr]k_live_", "[A-Za-z0-9]{24,200}"],
  ["a Google API key", "AIza", "[\\w-]{35}"],
  ["an npm token", "npm_(?![a-z]+_)", "[A-Za-z0-9]{36}"],
  ["a PyPI token", "pypi-AgE", "[\\w-]{50,400}"],
  ["a Hugging Face token", "hf_(?![a-z]+_)", "[A-Za-z]{34}"],
  ["a SendGrid key", "SG\\.", "[\\w-]{22}\\.[\\w-]{43}"],
  ["a private key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}"],
];
/** Not the end of a longer name. `grep -n -C` puts `-12-` or `12-` before a line. */
const EXACT = new RegExp(
  `\\b(?<![A-Za-z_]\\d{0,20}-)(?:${TOKENS.map(([, prefix, body]) => `${prefix}(${body})`).join("|")})(?![\\w-])`,
  "g",
);

const KEY_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----";

const UTF_16 = /^(?:\xff\xfe|\xfe\xff|[^\0]\0[^\0]\0)/;
/** What colours a line, and how JSON, URLs, XML and syslog spell the characters that keys and their markers hold. */
const SPELLINGS: [spelt: RegExp, plain: string][] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: colour codes begin with ESC
  [/(?:\x1b|\\u001b)\[[\d;]{0,20}[mK]/g, ""],
  [/\\[nrt]|%0[AD]|&#(?:1[03]|x[AD]);|#01[25]/g, "\n"],
  [/\\\/|%2F/g, "/"],
  [/\\u002[Bb]|%2B/g, "+"],
  [/%20/g, " "],
];

const SECRET_NAME =
  "(?:pass(?:word|wd|phrase)|(?<![a-z])(?:pass|pwd|auth|sig)|secret|token|credentials?|signature|session[_-]?id|" +
  '(?:api|access|secret|private|signing|account|encryption)[_-]?key|(?<![a-z])(?<=[_?&"-])key)(?:[_-](?:base|value|hash))?';
const VALUE = String.raw`\\"[^"\n]*"?|"(?:[^"\\\n]|\\.){0,4096}"?|'[^'\n]*'?`;

/** Group 1 is kept, and the rest masked. */
const MASKS: RegExp[] = [
  new RegExp(`()-----BEGIN ${KEY_LABEL}[^]*?(?:-----END ${KEY_LABEL}|$)`, "g"),
  // Escaped line breaks and colour codes leave a letter before a token.
  new RegExp(
    String.raw`(\b|\\[nrt]|\[\d{1,2}m)(?:${TOKENS.map(([, prefix]) => prefix).join("|")}|[sr]k_test_|xapp-|whsec_|ya29\.)[\w-]{12}[\w-]*(?:\.[\w-]+){0,2}`,
    "g",
  ),
  /()(?<![\w-])eyJ[\w-]{8}[\w-]*\.[\w.-]+/g,
  /(hooks\.slack\.com\/services\/|discord\.com\/api\/webhooks\/)[\w/-]+/g,
  /(:\/\/[^\s:/@]{0,200}:)[^\s/]{1,500}(?=@)/g,
  /(\bBearer )[\w.~+/=-]{8}[\w.~+/=-]*/gi,
];
const NAMED: RegExp[] = [
  new RegExp(
    String.raw`((?:authorization|cookie)\\?["']?[ \t]{0,9}[:=][ \t]{0,9}(?:\[(?="))?)(${VALUE}|[^\r\n]+)`,
    "gi",
  ),
  new RegExp(
    String.raw`(${SECRET_NAME}\\?["']?[ \t]{0,9}(?:=>|[:=])[ \t]{0,9}|--(?:password|token|secret|api-key) )(${VALUE}|[^\s&"']+)`,
    "gi",
  ),
];

function plain(text: string): string {
  const narrow = UTF_16.test(text) ? text.replace(/\0+/g, "") : text;
  return SPELLINGS.reduce((result, [spelt, char]) => result.replace(spelt, char), narrow);
}

/** The body of a key whose first line was cut off. */
function maskKeyEnds(text: string): string {
  const parts = text.split(new RegExp(`-----END ${KEY_LABEL}`));
  const beforeBody = (part: string): string => {
    let end = part.length;
    while (end > 0 && /[\w+/=\\\s>]/.test(part.charAt(end - 1))) end--;
    const body = part.slice(end).search(/[A-Za-z0-9+/]{20}/);
    return body < 0 ? part : part.slice(0, end + body);
  };
  return parts.map((part, i) => (i < parts.length - 1 ? beforeBody(part) : part)).join(MASK);
}

/** Generous: masking a harmless value costs little. */
export function maskSecrets(text: string): string {
  let masked = text;
  for (const pattern of MASKS) masked = masked.replace(pattern, `$1${MASK}`);
  for (const pattern of NAMED) {
    masked = masked.replace(pattern, (_: string, name: string, value: string): string => {
      const quote = /^\\?["']/.exec(value)?.[0] ?? "";
      return `${name}${quote}${MASK}${quote}`;
    });
  }
  masked = maskKeyEnds(masked);
  if (!holdsPrivateKey(plain(text))) return masked;
  return masked.replace(/[A-Za-z0-9+/]{20}[A-Za-z0-9+/]*/g, (run: string): string =>
    run.length >= 60 || looksEncoded(run) ? MASK : run,
  );
}

function looksReal(body: string): boolean {
  return !PLACEHOLDER.test(body) && new Set(body).size >= 8;
}

/** The kind of secret that `text` plainly holds. Strict, since mail is refused for it. */
export function evidentSecret(text: string): string | undefined {
  const read = plain(text);
  if (holdsPrivateKey(read)) return "a private key";
  for (const [, ...bodies] of matchesIn(read, EXACT)) {
    const found = bodies.findIndex(Boolean);
    if (looksReal(bodies[found] ?? "")) return TOKENS[found]?.[0];
  }
  return undefined;
}
