// Finds secrets in text from anywhere. Every pattern starts at a fixed word or is bounded, to stay linear.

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
];
const EXACT = new RegExp(
  `\\b(?<!\\w-)(?:${TOKENS.map(([, prefix, body]) => `${prefix}(${body})`).join("|")})(?![\\w-])`,
  "g",
);
const PLACEHOLDER = /example|placeholder|redacted|dummy|your[_-]|x{6}|0{8}|12345678|abcdefgh/i;

const KEY_LABEL = "[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----";
const KEY_BEGIN = new RegExp(`-----BEGIN ${KEY_LABEL}`, "g");
/** Headers, then base64; the line breaks may be escaped or quoted. */
const KEY_BODY =
  /^(?:[\s>"',+]|\\[nr])*(?:[\w-]+: [^\n\\]*[\n\\](?:[\s>]|(?<=\\)[nr]|\\n){0,20}){0,3}([A-Za-z0-9+/]{40,})/;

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
  return maskKeyEnds(masked);
}

function looksReal(body: string): boolean {
  return !PLACEHOLDER.test(body) && new Set(body).size >= 8;
}

/** The kind of secret that `text` plainly holds. Strict, since mail is refused for it. */
export function evidentSecret(text: string): string | undefined {
  for (const { index, 0: begin } of text.matchAll(KEY_BEGIN)) {
    const body = KEY_BODY.exec(text.slice(index + begin.length, index + begin.length + 600))?.[1];
    if (body && looksReal(body)) return "a private key";
  }
  for (const [, ...bodies] of text.matchAll(EXACT)) {
    const found = bodies.findIndex(Boolean);
    if (looksReal(bodies[found] ?? "")) return TOKENS[found]?.[0];
  }
  return undefined;
}
