// A coordinator, a developer and a reviewer take one task to its merge. Shell scripts stand in for the models; the
// writer starts each of their runs.
import { expect, test } from "vitest";
import { emptyProject } from "../support/project";
import { makeTeam, run } from "../support/team";
import { atRest } from "../support/waking";

const LESSON = "Names can hold several dots, or start with one: test both.";

const SCRIPTS = {
  coordinator: `
    if aipass task show t1; then exec aipass reply $AIPASS_MESSAGES "t1 waits for your merge"; fi
    aipass task add "stem() loses dots" "stem('a.b.ts') gives a; it should give a.b" --owner @dev --link $AIPASS_MESSAGES
    aipass reply $AIPASS_MESSAGES "It is t1, with dev"`,
  dev: `
    case "$(aipass next | head -n 1)" in
      *"Task t1"*)
        aipass task claim t1
        echo 'exports.stem = (name) => name.replace(/[.][^.]*$/, "");' > stem.js
        git commit -qam "Keep inner dots"
        printf '%s\\n' '## Change' 'Only the last dot counts: \`$(stem)\`.' > "$TMPDIR/request.md"
        aipass task review t1 @reviewer --body-file "$TMPDIR/request.md" ;;
      *"is waiting for your reply"*)
        aipass reply $AIPASS_MESSAGES "A dot-file has no extension" ;;
      *"Changes needed in t1"*)
        echo 'exports.stem = (name) => name.replace(/(?<=.)[.][^.]*$/, "");' > stem.js
        git commit -qam "Keep a leading dot"
        aipass lesson propose "${LESSON}" --evidence "Round one of t1" --for developer
        aipass task review t1 "Now .env is kept" ;;
    esac`,
  reviewer: `
    aipass task checkout t1
    if node check.js; then
      aipass task approve t1 "$(git rev-parse HEAD)" "check.js passes"
    else
      answer=$(aipass ask @dev "What should .env give?" --json | node -p 'JSON.parse(fs.readFileSync(0)).body')
      aipass task reject t1 "You say: $answer. But .env gives nothing."
    fi`,
};

test("one task goes from the coordinator through two rounds of review to its merge, and leaves a lesson", async () => {
  const project = emptyProject({
    "stem.js": 'exports.stem = (name) => name.split(".")[0];\n',
    "check.js": 'require("assert").deepEqual(["a.b.ts", ".env"].map(require("./stem").stem), ["a.b", ".env"]);\n',
  });
  const t = await makeTeam([], project);
  const operator = t.as("operator");
  for (const [name, script] of Object.entries(SCRIPTS)) {
    t.put(`../${name}.sh`, script);
    const place = name === "coordinator" ? { manager: true } : { worktree: true };
    await operator.agent.add(name, {
      ...place,
      role: name === "dev" ? "developer" : name,
      command: `sh -e "$AIPASS_TEAM/../${name}.sh"`,
    });
  }
  const check = async () => (await run("node", ["check.js"], { cwd: t.root, env: t.env })).code;

  const wish = await operator.dispatch({ to: "coordinator", subject: "Dotted names break" });
  await atRest(t);
  expect(await check()).toBe(1);
  expect((await t.aipass(["next"])).stdout).toBe('- t1 "stem() loses dots", approved: aipass task merge t1\n');

  const merged = await t.json(["task", "merge", "t1"]);
  expect(merged).toMatchObject({ state: "done", owner: "dev", link: wish.id, review: { round: 2 } });
  expect(t.git("rev-parse", "HEAD").trim()).toBe(t.git("-C", t.dirOf("reviewer"), "rev-parse", "HEAD").trim());
  expect(await check()).toBe(0);
  expect(merged.history.map(({ by, step, text }) => [by, step, text])).toEqual([
    ["dev", "claim", undefined],
    ["dev", "review", "## Change\nOnly the last dot counts: `$(stem)`.\n"],
    ["reviewer", "reject", "You say: A dot-file has no extension. But .env gives nothing."],
    ["dev", "review", "Now .env is kept"],
    ["reviewer", "approve", "check.js passes"],
    ["operator", "merge", undefined],
  ]);

  const [lesson] = await t.json(["lesson", "list", "--all"]);
  await expect(t.as("dev").lesson.accept(lesson.id, "Mine")).rejects.toThrow();
  await t.json(["lesson", "accept", lesson.id, "It cost a round"], { as: "reviewer" });
  const start = JSON.stringify({ hook_event_name: "SessionStart", session_id: "s" });
  expect((await t.aipass(["hook", "--agent", "dev", "--team", t.root], { input: start })).stdout).toContain(LESSON);

  // Each run had work to do, and left nothing owed.
  await atRest(t);
  const runs = (await operator.runs()).reverse();
  expect(runs.map(({ agent, outcome }) => `${agent} ${outcome}`)).toEqual(
    ["coordinator", "dev", "reviewer", "dev", "dev", "reviewer", "coordinator"].map((agent) => `${agent} done`),
  );
  for (const name of Object.keys(SCRIPTS)) expect((await t.as(name).next()).items).toEqual([]);
  expect((await operator.verify()).ok).toBe(true);
}, 180_000);
