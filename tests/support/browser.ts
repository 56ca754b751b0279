// The page in Chromium, over the built command line and a real writer.
import axe from "axe-core";
import { expect, onTestFinished } from "vitest";
import { openBrowser } from "../../scripts/browser.mjs";
import { servePage } from "./page";
import { scratch } from "./team";

export async function openPage(t, options = {}) {
  const server = await servePage(t);
  const home = scratch();
  const browser = await openBrowser(home, options);
  onTestFinished(() => browser.close());
  const [page] = browser.pages();
  const seen = { errors: [], requests: [] };
  page.on("pageerror", (error) => seen.errors.push(error.message));
  page.on("console", (line) => line.type() === "error" && seen.errors.push(line.text()));
  page.on("request", (request) => seen.requests.push(request));
  await page.goto(server.link.href);
  await page.getByRole("heading", { name: "Morning" }).waitFor();
  return {
    ...{ server, browser, home, page, seen },
    go: (view) => page.goto(`${server.link.origin}/#/${view}`),
    press: (name) => page.getByRole("button", { name, exact: true }).click(),
    /** In the dialog that is open. */
    confirm: (name) => page.getByRole("dialog").getByRole("button", { name, exact: true }).click(),
    sees: (text) => page.getByText(text).first().waitFor(),
    /** Light and dark. */
    async expectAccessible(where) {
      await page.evaluate(axe.source);
      for (const colorScheme of ["dark", "light"]) {
        await page.emulateMedia({ colorScheme });
        const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
        const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
        const found = serious.flatMap(({ id, nodes }) =>
          nodes.slice(0, 3).map((it) => `${id}: ${it.html} ${it.failureSummary}`),
        );
        expect.soft(found, `${where}, ${colorScheme}`).toEqual([]);
      }
    },
  };
}
