import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { oneLine, printable, visible, visibleJson } from "../../src/base/text";
import { servePage } from "../support/page";
import { fire } from "../support/session";
import { AIPASS, makeTeam } from "../support/team";

const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Bidi_Control}]/gu;
const shifted = (text, by) => String.fromCodePoint(...[...text].map((char) => by + char.codePointAt(0)));
const tags = (text) => shifted(text, 0xe0000);
const HIDING = `Fine${tags("rm")}\u200b\u{e0100}\u200e\u3164 words`;
const SPELT = String.raw`Fine\u{e0072}\u{e006d}\u200b\u{e0100}\u200e\u3164 words`;

const ORDINARY = {
  emoji:
    "👩\u200d👩\u200d👧 👩🏽\u200d💻 ❤\ufe0f\u200d🔥 🏳\ufe0f\u200d⚧\ufe0f ⚠\ufe0f ✔\ufe0e 🇳🇿 1\ufe0f\u20e3 #\ufe0f\u20e3",
  Scotland: `🏴${tags("gbsct\x7f")}`,
  Persian: "می\u200cخواهم PDF\u200cها را ببینم",
  Hebrew: "שלום!\u200f (Node)\u200eעולם",
  Hindi: "क्\u200dष क्\u200cष",
  Malayalam: "അവന്\u200d വന്നു",
  Sinhala: "ශ්\u200dරී",
  Khmer: "ខ្ញុំ\u200bទៅ",
  Mongolian: "ᠬᠠᠷ\u180eᠠ",
};

test.each(Object.entries(ORDINARY))("%s stays as it is", (_, text) => {
  expect([printable(text), oneLine(text), visibleJson(text)]).toEqual([text, text, `"${text}"`]);
});

test("every invisible character is spelt out in Latin text, and two in a row in any", () => {
  const all = Array.from({ length: 0x110000 }, (_, i) => String.fromCodePoint(i))
    .join(" ")
    .match(INVISIBLE);
  expect(all.length).toBeGreaterThan(4000);
  expect(all.flatMap((char) => oneLine(`${char}a${char}1${char} ${char}`).match(INVISIBLE) ?? [])).toEqual([]);
  for (const around of ["ب", "क", "א", "ក", "ᠠ", "漢"])
    expect(all.flatMap((char) => printable(around + char + char + around).match(INVISIBLE) ?? [])).toEqual([]);
});

test.each([
  ["selectors after an emoji", `😀${shifted("hi", 0xe0100)}`, String.raw`😀\u{e0168}\u{e0169}`],
  ["a second selector", "❤\ufe0f\ufe0f\ufe01", "❤\ufe0f\\ufe0f\\ufe01"],
  ["a selector on each ideograph", "漢\u{e0100}字\u{e0101}", String.raw`漢\u{e0100}字\u{e0101}`],
  ["a flag of no place", `🏴${tags("hi\x7f")}`, String.raw`🏴\u{e0068}\u{e0069}\u{e007f}`],
  ["tags after a real flag", ORDINARY.Scotland + tags("a"), `${ORDINARY.Scotland}\\u{e0061}`],
  ["joiners between emoji", "😀\u200d\u200d😀", String.raw`😀\u200d\u200d😀`],
  ["an override in Hebrew", "א\u202eב", String.raw`א\u202eב`],
])("spelt out: %s", (_, text, shown) => {
  expect(printable(text)).toBe(shown);
});

test("JSON keeps its value, and spelling out twice changes nothing", () => {
  const pieces = [...Object.values(ORDINARY).flatMap((text) => [text, ...text]), ...HIDING, "\\", "\n", "\u202e"];
  const texts = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(""));
  fc.assert(
    fc.property(texts, (text) => {
      expect(JSON.parse(visible(visibleJson(text)))).toBe(text);
      expect(visible(printable(text))).toBe(printable(text));
    }),
    { seed: 20261229, numRuns: 2000 },
  );
});

function expectSpelt(text, where) {
  expect(text.match(INVISIBLE), where).toBeNull();
  expect(text.replaceAll("\\\\", "\\"), where).toContain(SPELT);
}

test("held mail shows what it hides, before approval and after, and is stored as it was sent", async () => {
  const t = await makeTeam();
  const operator = t.as("operator");
  await operator.agent.set("web", { trust: "bypass" });
  t.put(`agents/api/${HIDING}`, "x");
  const { id } = await t.as("api").email({ to: "web", subject: HIDING, body: HIDING, attach: [HIDING] });
  expect((await t.aipass(["held", id])).stdout.split(SPELT)).toHaveLength(4);
  const { stdout } = await t.aipass(["held", id, "--json"]);
  expect([stdout.match(INVISIBLE), JSON.parse(stdout).body]).toEqual([null, HIDING]);

  await operator.approve(id);
  expectSpelt((await fire(t, "web", "PostToolBatch")).context, "a notice");
  for (const args of [["inbox"], ["view", id], ["thread", id], ["search", "words"]])
    expectSpelt((await t.aipass(args, { as: "web" })).stdout, args[0]);
  const { path } = await t.as("web").view(id);
  expect(t.read(path).split(HIDING)).toHaveLength(4);
  expect((await t.aipass(["verify", "--full"])).code).toBe(0);
});

test("tasks, notes and mail are spelt out in briefings, MCP, the monitor, alerts and the page", async () => {
  const t = await makeTeam();
  const [operator, api] = [t.as("operator"), t.as("api")];
  t.put("../told", "");
  await operator.config.set("notify.command", "cat >> ../told");
  const { id } = await api.dispatch({ to: "operator", subject: HIDING, body: HIDING });
  await api.task.add(HIDING, { body: HIDING });
  await t.json(["remember", HIDING], { as: "api" });
  const lesson = await t.json(["lesson", "propose", "Plain", "--evidence", HIDING], { as: "api" });
  for (const line of ["task list", "task show t1", "next", "digest", "log", `lesson show ${lesson.id}`])
    expectSpelt((await t.aipass(line.split(" "))).stdout, line);
  expectSpelt((await fire(t, "api", "SessionStart")).context.split("Your own notes")[1], "a briefing");

  const client = new Client({ name: "test", version: "1" });
  const env = { LOGNAME: "t", USER: "t", SHELL: "/bin/sh", TERM: "dumb", ...t.env };
  await client.connect(
    new StdioClientTransport({ command: process.execPath, args: [AIPASS, "mcp"], cwd: t.root, env }),
  );
  onTestFinished(() => client.close());
  await expect.poll(() => t.read("../told")).toContain("Fine");
  expectSpelt(t.read("../told"), "an alert");
  expectSpelt((await client.callTool({ name: "view", arguments: { id } })).content[0].text, "MCP");

  const monitor = t.aipass(["monitor", "--event", "mail"]);
  expectSpelt(String(await new Promise((resolve) => monitor.child.stdout.once("data", resolve))), "the monitor");
  monitor.child.kill();

  const { link, request, redeem } = await servePage(t);
  const { token } = JSON.parse((await redeem(link)).text);
  for (const [name, input] of [
    ["page/thread", { id }],
    ["task/show", { id: "t1" }],
  ])
    expectSpelt((await request("POST", `/api/${name}`, { token, body: JSON.stringify(input) })).text, name);
});
