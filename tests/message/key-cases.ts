// Private keys from the real tools, the ways in which they end up in mail, and mail that only talks about keys.
import { execFileSync } from "node:child_process";
import path from "node:path";

export const shellIn = (dir) => (line, input) =>
  execFileSync("sh", ["-ec", line], {
    cwd: dir,
    env: { PATH: "/usr/bin:/bin", HOME: dir, LC_ALL: "C" },
    encoding: "latin1",
    stdio: "pipe",
    input,
  });

/** Each writes a new key to the file `k`. */
const MAKERS = {
  "OpenSSH Ed25519": "ssh-keygen -q -t ed25519 -N '' -f k",
  "OpenSSH RSA, locked": "ssh-keygen -q -t rsa -b 2048 -a 1 -N secret -f k",
  "PKCS #1": "ssh-keygen -q -t rsa -b 2048 -m PEM -N '' -f k",
  "PKCS #1, locked": "ssh-keygen -q -t rsa -b 2048 -m PEM -N secret -f k",
  "PKCS #8 RSA": "openssl genpkey -algorithm RSA -out k",
  "PKCS #8 Ed25519": "openssl genpkey -algorithm ed25519 -out k",
  "PKCS #8, locked": "openssl genpkey -algorithm ed25519 -aes128 -pass pass:secret -out k",
  "SEC 1": "openssl ecparam -name prime256v1 -genkey -noout -out k",
};

const eachLine = (change) => (key) => key.trimEnd().split("\n").map(change).join("\n");

/** A shell line in a repository whose last commit replaced the key `k`, or a function of the key. */
export const FORMS = {
  "as it is": "cat k",
  "git diff that removes it": "git diff HEAD $(git hash-object -t tree /dev/null)",
  "git show that adds it": "git show HEAD^",
  "git diff that replaces it": "git diff HEAD^",
  "git diff in colour": "git diff --color HEAD^",
  "git diff --word-diff": "git diff --word-diff HEAD^",
  "git grep -n": "git grep -n ''",
  "git blame": "git blame k",
  "grep with context, in colour": "grep -Hn -A99 --color=always PRIVATE k",
  "diff context": "(cat k; echo more) | diff -U99 k - || true",
  "cat -n": "cat -n k",
  "cat -A": "cat -A k",
  "cut short": "head -n 6 k",
  "its end only": "tail -n 3 k | cat -n",
  "on one line": "echo $(cat k)",
  "without line breaks": "tr -d '\\n' < k",
  "in base64": "base64 < k",
  "in UTF-16": "iconv -t UTF-16 k",
  "# comment": eachLine((line) => `# ${line}`),
  "// comment": eachLine((line) => `//${line}`),
  "quoted twice, with CRLF": eachLine((line) => `> > ${line}\r`),
  "a log": eachLine(
    (line, i) => `2026-12-25T09:14:03.${100 + i}Z INFO [web-1] req=${(i * 7919 + 9e5).toString(36)} ${line}`,
  ),
  "a JSON log": eachLine((msg, time) => JSON.stringify({ level: "info", msg, time })),
  "source code": eachLine((line) => `  pem.append("${line}\\n");`),
  HTML: eachLine((line) => `<span>${line}</span><br>`),
  JSON: (key) => JSON.stringify({ private_key: key }),
  "JSON in JSON, with CRLF": (key) => JSON.stringify(JSON.stringify(key.replaceAll("\n", "\r\n"))),
  "JSON with escaped slashes": (key) => JSON.stringify(key).replaceAll("/", "\\/").replaceAll("+", "\\u002B"),
  "a diff in JSON": (key) => JSON.stringify(key.replace(/^/gm, "-")),
  "a URL": (key) => `https://example.test/?key=${encodeURIComponent(key)}`,
};

export function keyCases(root) {
  return Object.entries(MAKERS).flatMap(([kind, make], i) => {
    shellIn(root)(`git init -q ${i}`);
    const sh = shellIn(path.join(root, String(i)));
    const commit = `rm -f k k.pub; ${make}; git add k; git -c user.name=t -c user.email=t@t commit -qm Key`;
    const key = sh(`${commit}; ${commit}; cat k`);
    return Object.entries(FORMS).map(([form, how]) => ({
      name: `${kind}, ${form}`,
      key,
      text: typeof how === "string" ? sh(how) : how(key),
    }));
  });
}

export function harmlessCases(root) {
  const sh = shellIn(root);
  const ssh = sh("ssh-keygen -q -t ed25519 -N '' -f id; cat id").trimEnd().split("\n");
  const [begin, end] = [ssh[0], ssh.at(-1)];
  const certificate = sh("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=t -keyout tls.key");
  const others = [
    certificate,
    sh("cat id.pub"),
    sh("ssh-keygen -lf id"),
    sh("ssh-keygen -e -f id"),
    sh("openssl pkey -in tls.key -pubout"),
    sh("openssl req -new -key tls.key -subj /CN=t"),
    sh("openssl dgst -sha256 -r id"),
    `commit ${sh("git hash-object id")}`,
    `"integrity": "sha512-${sh("openssl dgst -sha512 -binary id | openssl base64 -A")}"`,
    `integrity="sha384-${sh("openssl dgst -sha384 -binary id | openssl base64 -A")}"`,
    "src/main/java/com/acme/security/keystore/PemPrivateKeyLoaderImpl.java",
  ];
  return [
    ...others.map((other) => `The file must start with ${begin}, but I got:\n${other}\nand there was no ${end}.`),
    ...["...", "<your key here>", "MIIEvQIBADANBgkqhkiG9w0BAQEFAASC...", "X".repeat(64), "[masked]"].flatMap((body) => [
      `${begin}\n${body}\n${end}\n${certificate}`,
      `-${begin}\n-${body}\n-${end}\n`,
    ]),
    `if (!pem.startsWith("${begin}") || !pem.endsWith("${end}")) throw new Error("not a key");`,
    `Every such key starts with ${ssh[1]}, which only names its type.`,
    certificate.replace(/^-.*\n/gm, ""),
    sh("base64", certificate),
    sh("openssl x509 -outform DER", certificate),
  ];
}
