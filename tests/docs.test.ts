import fs from "node:fs";
import path from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { REPO } from "./support/team";

const read = (file) => fs.readFileSync(path.join(REPO, file), "utf8");
const tokensOf = (page) => new MarkdownIt().parse(read(page), {});
const pagesIn = (dir, recursive) =>
  fs
    .readdirSync(path.join(REPO, dir), { recursive })
    .filter((file) => file.endsWith(".md"))
    .map((file) => path.join(dir, file));

/** As GitHub makes them from headings. */
function anchorsOf(page) {
  const headings = tokensOf(page).filter((_, i, all) => all[i - 1]?.type === "heading_open");
  return headings.map(({ content }) =>
    content
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}

function linksOf(page) {
  return tokensOf(page)
    .flatMap(({ children }) => children ?? [])
    .flatMap((token) => token.attrGet("href") ?? token.attrGet("src") ?? [])
    .filter((link) => !/^[a-z]+:/.test(link));
}

function resolves(page, link) {
  const [file, anchor] = link.split("#");
  const target = file ? path.join(path.dirname(page), file) : page;
  return fs.existsSync(path.join(REPO, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("every relative link and anchor in the Markdown resolves", () => {
  const tried = ["team.md#worktrees", "#limits", "team.md#nowhere", "nowhere.md"];
  expect(tried.map((link) => resolves("docs/mail.md", link))).toEqual([true, true, false, false]);

  const pages = [...pagesIn(".", false), ...pagesIn("docs", true), ...pagesIn("templates", true)];
  const links = pages.flatMap((page) => linksOf(page).map((link) => [page, link]));
  expect(links.length).toBeGreaterThan(100);
  expect(links.filter(([page, link]) => !resolves(page, link))).toEqual([]);
});

test("the README links every page", () => {
  const linked = linksOf("README.md").map((link) => path.normalize(link));
  expect(pagesIn("docs", true).filter((page) => !linked.includes(page))).toEqual([]);
});
