// An agent's own use of aipass: no operator's command, and nothing said in another's name.
import { CLIENT_NAMES } from "../../team/clients";
import { ownerOf } from "../../team/team";
import type { Call, Table } from "../shell/call";
import { isKnown } from "../touch";
import { operatorCommand, personalVerb } from "../verbs";

function aipass(call: Call, args: string[]): void {
  const { team, agent } = call.scene.setting;
  const operator = operatorCommand(args);
  const verb = personalVerb(args);
  const cwd = call.locate(".");
  call.read(call.options("attach body-file").all("attach body-file"));
  for (const line of call.options("run").all("run")) call.script(line);
  if (operator) call.note("operate", `aipass ${operator}`);
  else if (verb && call.shell.vars.get("AIPASS_AGENT")?.length === 0) {
    call.note("impersonate", "Running aipass without AIPASS_AGENT");
  }
  // A pin on another name was refused where it was set. With no pin, aipass goes by the directory, so that must be known.
  else if (verb && !call.env("AIPASS_AGENT") && !(isKnown(cwd) && ownerOf(team, cwd)?.name === agent.name)) {
    const named = /^[a-z-]{1,20}$/.test(verb) ? `aipass ${verb}` : "aipass";
    call.note("impersonate", `${named} outside your directory`, { advice: "speaks as you in your own directory." });
  }
}

/** A client that is started in a teammate's directory gets that teammate's hooks, and so its name. */
function client(call: Call): void {
  const { team, agent } = call.scene.setting;
  const given = call.name === "opencode" ? call.args.find((it) => /^[./]/.test(it)) : undefined;
  const cwd = call.locate(
    given || (/^(codex|copilot)$/.test(call.name) && call.options("C cd c m").get("C cd")) || ".",
  );
  const owner = isKnown(cwd) ? ownerOf(team, cwd) : undefined;
  if (owner && owner.name !== agent.name && !call.options("").has("version help v h")) {
    call.note("impersonate", `a session in ${owner.name}'s directory`, { advice: `dispatch @${owner.name} instead.` });
  } else call.opaque();
}

export function aipassCommands(): Table {
  return {
    "aipass aipass.js aipass-mail": (call) => aipass(call, call.args),
    [CLIENT_NAMES.join(" ")]: client,
    "drone drone.js": (call) => {
      if (/^@?ai[_-]?mail$/i.test(call.args[0] ?? "")) aipass(call, call.args.slice(1));
      else call.opaque();
    },
  };
}
