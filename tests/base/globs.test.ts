import path from "node:path";
import { expect, test } from "vitest";
import { covers } from "../../src/base/globs";
import { findLogs } from "../../src/features/watch/log-files";
import { emptyFolder } from "../support/team";

test.each([
  ["app/(a,b)/*", ["app/(a,b)/x", "app/(a,b)/x/y"], ["other/(b)/x", "app/a/x", "app/(a,b)"]],
  ["app/[id]/*.ts", ["app/[id]/a.ts"], ["app/i/a.ts"]],
  ["{src,lib/{a,b}}/*.ts", ["src/x.ts", "lib/b/.x.ts"], ["lib/c/x.ts", "lib/x.ts", "b/x.ts"]],
  ["a}b{", ["a}b{", "a}b{/x"], ["ab"]],
  ["pk/**/dist", ["pk/dist/x", "pk/a/b/dist"], ["pk/a/distant", "pk"]],
  ["src/**.ts", ["src/a.ts", "src/a/b.ts"], ["src/a.js"]],
  ["docs/{,api}", ["docs/api/a"], ["docs/other.md"]],
  ["{.,a,b/..,/q}", ["a"], ["b", "q"]],
  ["src/{a}/{1..3}", ["src/a/1..3"], ["src/a/2"]],
  ["src/a**b", ["src/ab", "src/a/x/b"], ["src/x/b"]],
  ["gen/**", ["gen/a", "gen/.a/b"], ["gen", "../gen/a"]],
  ["!*/@(x)+", ["!a/@(x)+"], ["a/x", "b"]],
  ["*", ["a"], ["../a"]],
  ["../shared/*", ["../shared/a"], ["shared/a"]],
  ["/var/*/log", ["/var/a/log/x"], ["var/a/log"]],
])("the grant %s", (grant, covered, others) => {
  const found = [...covered, ...others].filter((it) => covers("/team", grant, path.resolve("/team", it)));
  expect(found).toEqual(covered);
});

test("braces in a glob of logs may hold whole paths", () => {
  const t = emptyFolder();
  for (const file of ["var/a.log", "tmp/run/b.log", "tmp/c.log"]) t.put(file, "");
  expect(findLogs(t.root, ["{var,tmp/run}/*.log"]).sort()).toEqual([t.at("tmp/run/b.log"), t.at("var/a.log")]);
});
