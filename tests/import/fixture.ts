// An invented AIPass install, in its present formats and its older ones.
import fs from "node:fs";
import path from "node:path";

export const TOKEN = ["ghp", "R8kQz3vTn6WbYc1LmP5xJd9HsF2gAe7UoK4i"].join("_");
const HEAD = "⚡ DISPATCH TASK - READ THIS FIRST\n\nReply when you are done.\n---\n\n";
const FOOT = "\n\n---\n⚠️ TASK CHECKLIST (before marking complete):\n□ Update memories\n---";

export function put(root, files) {
  for (const [name, content] of Object.entries(files)) {
    const file = path.join(root, name);
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }
  return root;
}

export const mail = (id, from, subject, minute, more = {}) => ({
  id,
  from,
  subject,
  message: `About ${subject}`,
  timestamp: `2026-10-01 14:${String(minute).padStart(2, "0")}:00`,
  ...more,
});

export const registry = (...names) => ({
  metadata: { id: "project-1" },
  branches: names.map((name) => ({ name: name.toUpperCase(), path: name, email: `@${name}` })),
});

export function writeInstall(root) {
  const totals = { message: `${HEAD}Repro: 3 x 0.10\n---\nSee the log.${FOOT}` };
  const closed = mail("c0000001", "@search", "RE: RE: Totals", 3, { sent_id: "50000003", status: "opened" });
  return put(root, {
    "NOTES_REGISTRY.json": { plans: [] },
    "old_registry.json": registry("ghost"),
    "SHOP_REGISTRY.json": {
      metadata: { id: "project-1" },
      branches: [
        { name: "BILLING", path: "src/billing", email: "@Billing", status: "active", owner: true },
        { name: "Search", path: path.join(root, "src/search"), email: "@search" },
        { name: "flight_deck", path: "/home/gone/shop/src/deck", description: "Launches" },
        { name: "ATTIC", path: "src/attic", email: "@attic", status: "archived" },
        { name: "AIPASS", path: "src/aipass", email: "@aipass" },
        { name: "LOST", path: "src/lost", email: "@lost" },
      ],
    },
    "src/aipass/.trinity/passport.json": {},
    "src/billing/.claude/settings.local.json": { hooks: {} },
    "src/billing/.aipass/aipass_local_prompt.md": "Money is counted in cents.\n",
    "src/billing/.trinity/passport.json": {
      identity: {
        citizen_class: "specialist",
        role: "invoicing",
        purpose: "Owns invoices",
        what_i_do: ["Issue invoices"],
        what_i_dont_do: ["Touch auth"],
        traits: [],
        principles: ["Round once"],
      },
    },
    "src/billing/.trinity/local.json": {
      todos_meta: "Newest first",
      todos: [{ number: "4", date: "2026-10-01", task: "Check VAT", priority: "high", status: "open" }],
      key_learnings: [
        { number: 9, date: "2026-09-30", key: "rounding", value: "Round at the total only." },
        { number: 8, key: "login", value: `Use ${TOKEN}` },
        { number: 7, key: "zones", learning: "Invoices are dated in UTC." },
      ],
      sessions: [{ number: 12, date: "2026-10-01", summary: "Fixed cent drift.", status: "completed", tags: [] }],
    },
    "src/billing/.trinity/observations.json": {
      guidelines: { purpose: "How we work" },
      observations: [{ number: 2, date: "2026-09-28", note: ["Prefers small diffs", "Dislikes emoji"] }],
    },
    "src/billing/.ai_mail.local/inbox.json": {
      messages: [
        mail("b0000005", "@operator", "Wire the money", 9, { status: "new", priority: "urgent" }),
        mail("b0000004", "@search", "Credentials", 8, { status: "new", message: TOKEN }),
        mail("b0000003", "@flight", "Freeze", 7, { status: "new", sent_id: "f0000001" }),
        mail("b0000002", "@search", "Reindex", 6, { status: "new", auto_execute: true }),
        closed,
      ],
    },
    "src/billing/.ai_mail.local/deleted/one.json": { ...closed, archived_at: "2026-10-01 15:00:00" },
    "src/billing/.ai_mail.local/deleted/two.json": mail("b0000001", "@search", "Totals", 1, {
      ...totals,
      sent_id: "50000001",
      status: "new",
      read: true,
      auto_execute: true,
    }),
    "src/billing/.ai_mail.local/sent/50000002.json": mail("50000002", "@billing", "RE: Totals", 2, {
      to: "@search",
      in_reply_to: "b0000001",
    }),
    "src/billing/.ai_mail.local/sent/20261001_141000_Purged.json": mail("50000009", "@billing", "Purged", 10, {
      to: "@search",
    }),
    "src/billing/.ai_mail.local/sent/refused.json": mail("5000000a", "@billing", "Nope", 11, {
      to: "@search",
      status: "refused",
    }),
    "src/billing/.ai_mail.local/sent/attic.json": mail("5000000b", "@billing", "Dust", 12, { to: "@attic" }),
    "src/search/.trinity/passport.json": { identity: { citizen_class: "manager" }, principles: ["Index first"] },
    "src/search/.trinity/local.json": {
      document_metadata: { schema_version: "2.0.0" },
      key_learnings: { key_learnings_meta: "x", stemming: "Off for names." },
      moods: ["Calm"],
    },
    "src/search/.ai_mail.local/session.json": { provider: "codex" },
    "src/deck/.ai_mail.local/session.json": { provider: "opencode" },
    "src/attic/.ai_mail.local/session.json": { provider: "codex" },
    ".aipass/hooks.json": {},
    "src/search/.ai_mail.local/inbox.json": [
      mail("a0000002", "@flight", "Freeze", 7, { read: false, sent_id: "f0000001" }),
      mail("a0000001", "@billing", "RE: Totals", 2, { read: true }),
    ],
    "src/search/.ai_mail.local/sent/first.json": mail("50000001", "@search", "Totals", 1, {
      ...totals,
      to: "@billing",
    }),
    "src/search/.ai_mail.local/sent/50000003.json": mail("50000003", "@search", "RE: RE: Totals", 3, {
      to: "@billing",
      in_reply_to: "a0000001",
    }),
    "src/deck/.trinity/local.json": '{"todos": [',
    "src/deck/.ai_mail.local/inbox.json": {
      inbox: [mail("d0000002", "@trigger", "Disk", 0, { timestamp: "2026-10-02T08:00:00Z", kind: "medic" })],
    },
    "src/deck/.ai_mail.local/deleted.json": { messages: [mail("d0000001", "@billing", "Old", 0)] },
    "src/deck/.ai_mail.local/sent/all.json": mail("f0000001", "@flight", "Freeze", 7, { to: "@all" }),
    "src/attic/.aipass/passport.seed.json": { identity: { role: "storage" } },
    "src/attic/.ai_mail.local/inbox.json": "",
  });
}

/** Every file below a folder, with its content and time. */
export function snapshot(root) {
  const names = fs.readdirSync(root, { recursive: true }).sort();
  return names.map((name) => {
    const stats = fs.lstatSync(path.join(root, name));
    return [name, stats.mtimeMs, stats.isFile() && fs.readFileSync(path.join(root, name), "utf8")];
  });
}
