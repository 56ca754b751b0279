// An npm registry on loopback, with one package.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import fs from "node:fs";
import http from "node:http";
import { onTestFinished } from "vitest";
import { scratch } from "./team";

export async function listening(server) {
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections?.());
  return server.address().port;
}

export async function npmRegistry(name = "tiny") {
  const dir = scratch();
  fs.mkdirSync(`${dir}/package`);
  fs.writeFileSync(`${dir}/package/package.json`, JSON.stringify({ name, version: "1.0.0" }));
  fs.writeFileSync(`${dir}/package/index.js`, "module.exports = 42;");
  const tarball = execFileSync("tar", ["-cz", "package"], { cwd: dir });
  const server = http.createServer((request, response) => {
    if (request.url.endsWith(".tgz")) return response.end(tarball);
    if (request.url !== `/${name}`) return response.writeHead(404).end("{}");
    const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
    const version = { name, version: "1.0.0", dist: { tarball: `${url}/${name}/-/${name}-1.0.0.tgz`, integrity } };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ name, "dist-tags": { latest: "1.0.0" }, versions: { "1.0.0": version } }));
  });
  const url = `http://127.0.0.1:${await listening(server)}`;
  return url;
}
