import { expect, test } from "vitest";
import { makeTeam } from "../support/team";

async function guarded() {
  const t = await makeTeam();
  await t.json(["writer", "stop"]);
  t.put("agents/web/w.ts", "foo\n");
  const call = (tool_name, tool_input) =>
    t.aipass(["guard", "--agent", "api", "--team", t.root], {
      input: JSON.stringify({ cwd: t.dirOf("api"), tool_name, tool_input }),
    });
  return { t, call, bash: (command) => call("Bash", { command }) };
}

test("the same verdict by every route", async () => {
  const { t, call, bash } = await guarded();
  const edit = await call("Edit", { file_path: t.at("agents/web/w.ts") });
  expect(edit).toMatchObject({ code: 2, stderr: expect.stringContaining("aipass email @web") });
  for (const line of [
    "sed -i s/foo/bar/ ../web/w.ts",
    "echo bar | tee ../web/w.ts",
    "python3 - <<'E'\nopen('../web/w.ts', 'w').write('bar')\nE",
    "cd ../.. && git apply <<'E'\n--- a/agents/web/w.ts\n+++ b/agents/web/w.ts\n@@ -1 +1 @@\n-foo\n+bar\nE",
  ]) {
    expect(await bash(line), line).toEqual(edit);
  }
});

test("ordinary work passes", async () => {
  const { bash } = await guarded();
  for (const line of [
    'echo "never run: rm -rf ../web > ../web/log"',
    "ls ../web 2>/dev/null",
    "git commit -m \"$(cat <<'E'\nDon't write ../web (or `git stash`)\nE\n)\"",
    'dir=$(mktemp -d) && cp -r ../web "$dir" && rm -rf "$dir"',
  ]) {
    expect(await bash(line), line).toEqual({ code: 0, stdout: "", stderr: "" });
  }
});

test("a shell line that doesn't parse is refused", async () => {
  const { bash } = await guarded();
  expect(await bash("echo 'a")).toMatchObject({ code: 2, stderr: expect.stringContaining("doesn't parse") });
});
