// `aipass monitor --web` for a scratch team.
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";

export async function servePage(t, ...args) {
  const { child } = t.aipass(["monitor", "--web", "--json", ...args], { input: null });
  onTestFinished(() => void child.kill());
  const printed = async () => new URL(JSON.parse(await once(child.stdout, "data")).url);
  const link = await printed();
  /** Not fetch, which won't send another Host. */
  const request = async (method, path, { token, body, ...headers } = {}) => {
    const options = { method, headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers } };
    const [response] = await once(http.request(link.origin + path, options).end(body), "response");
    return { status: response.statusCode, headers: response.headers, text: await text(response) };
  };
  const redeem = (url) => request("POST", "/api/open", { token: url.searchParams.get("code") });
  return {
    child,
    link,
    request,
    redeem,
    nextLink() {
      child.stdin.write("\n");
      return printed();
    },
    /** Uses up the link, and gives the page's calls. */
    async calls() {
      const { token } = JSON.parse((await redeem(link)).text);
      return async (name, input = {}) => {
        const answer = await request("POST", `/api/${name}`, { token, body: JSON.stringify(input) });
        expect(answer.status, answer.text).toBe(200);
        return JSON.parse(answer.text);
      };
    },
  };
}
