import fs from "node:fs";
import path from "node:path";

export const INSTALL = ".aipass/audit/.git/aipass/install.json";

export function script(file, text) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `${text}\n`, { mode: 0o755 });
}

/** Stand-ins for the three programs of Windows that are used. The pid in the file `spared` can't be killed. */
function windowsTools(dir) {
  const tool = (name, text) => script(path.join(dir, "System32", name), `#!/bin/bash\nPATH=/usr/bin:/bin\n${text}`);
  tool(
    "WindowsPowerShell\\v1.0\\powershell.exe",
    `[[ $4 =~ ProcessId=([0-9]+) ]] && which="-p \${BASH_REMATCH[1]}" || which=-A
ps $which -o pid=,ppid=,state=,lstart= | while read -r pid parent state started; do
  [ $state = Z ] || printf '%s %s 0 R %s000\\r\\n' $pid $parent $(( $(date -d "$started" +%s) - 1 ))
done`,
  );
  tool(
    "taskkill.exe",
    `tree() { echo $1; for it in $(pgrep -P $1); do tree $it; done; }
[ "$1 $3 $4" = "/PID /T /F" ] && kill -9 $(tree $2 | grep -vx "$(cat ${dir}/spared)")`,
  );
  // With no #! line, which cross-spawn would obey.
  script(
    path.join(dir, "System32/cmd.exe"),
    'line=$(printf %s "$4" | /bin/sed \'s/^"//; s/"$//\'); eval "$line"; exit',
  );
}

/** Makes a team's writer, runs and command line believe that they are on another platform. */
export async function fakePlatform(t, platform) {
  await t.json(["writer", "stop"]);
  const env = {
    FAKE_PLATFORM: platform,
    NODE_OPTIONS: `--require ${path.join(import.meta.dirname, "fake.cjs")}`,
    SYSTEMROOT: t.at("../windows"),
  };
  windowsTools(env.SYSTEMROOT);
  const install = JSON.parse(t.read(INSTALL));
  t.put(INSTALL, JSON.stringify({ ...install, env: { ...install.env, ...env } }));
  Object.assign(t.env, env);
}
