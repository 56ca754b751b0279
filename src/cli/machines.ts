import type { Command } from "commander";
import { yellow } from "../base/terminal";
import { printable } from "../base/text";
import { here, teamAt } from "../client/caller";
import * as machines from "../verbs/relay/machines";
import { action, operator, verb } from "./command";
import { machinesText } from "./looking";

function withAccess(command: Command): Command {
  return command
    .option("--creds <file>", "NATS credentials")
    .option("--token-file <file>", "holds a NATS token")
    .option("--user <name>", "a NATS user")
    .option("--password-file <file>", "holds that user's password")
    .option("--ca <file>", "the authority for the server's TLS certificate")
    .option("--cert <file>", "this machine's TLS certificate")
    .option("--cert-key <file>", "its private key");
}

function troubleLines({ down, problems }: machines.SetUp): string[] {
  const link = down ? [`The relay can't be reached (${down}). The writer keeps trying.`] : [];
  return [...link, ...problems].map((problem) => yellow(`Problem: ${printable(problem)}`));
}

export function machineCommands(program: Command): void {
  const machine = verb(program, "machine", "put the team on several machines, over NATS", "machine list");
  action<machines.AccessOptions & { url?: string }>(
    withAccess(
      verb(
        machine,
        "home <name>",
        "name this machine, which holds the team key, and the relay",
        "machine home laptop --url tls://build.example:4222 --token-file token",
      ).option("--url <url>", "the NATS server, as nats://HOST:PORT or tls://HOST:PORT"),
    ),
    async ([name = ""], options) => {
      const done = await machines.makeHomeMachine(operator(), name, options);
      const next = "Bring .aipass/team.json to a clone on each other machine, and there run: aipass machine join NAME";
      return {
        json: { id: done.name, ...done },
        text: [`${done.name} is the home machine.`, next, ...troubleLines(done)].join("\n"),
      };
    },
  );
  action<machines.AccessOptions>(
    withAccess(
      verb(machine, "join <name>", "set up this clone as another machine, and print its request", "machine join build"),
    ),
    async ([name = ""], options) => {
      const done = await machines.join(here(), name, options);
      const lines = [
        `${done.name} has its own keys (${done.fingerprint}). On ${done.home}, run:`,
        `  aipass machine approve ${done.request}`,
      ];
      return { json: { id: done.name, ...done }, text: [...lines, ...troubleLines(done)].join("\n") };
    },
  );
  action(
    verb(
      machine,
      "approve <request>",
      "on the home machine: certify a machine that asks to join",
      "machine approve shop:build:AAAAC3Nz…",
    ),
    async ([request = ""]) => {
      const done = await machines.approveMachine(operator(), request);
      const next = `To put an agent there: aipass agent add NAME --host ${done.name}`;
      return { json: { id: done.name, ...done }, text: `${done.name} is approved (${done.fingerprint}). ${next}` };
    },
  );
  action(
    verb(
      machine,
      "revoke <name>",
      "on the home machine: believe a machine no more, and send it nothing",
      "machine revoke build",
    ),
    async ([name = ""]) => {
      const done = await machines.revokeMachine(operator(), name);
      return {
        json: { id: done.name, ...done },
        text: `${done.name} is revoked. Each other machine hears when it is next online.`,
      };
    },
  );
  action(verb(machine, "list", "show each machine, its link and its backlog", "machine list"), () => {
    const list = machines.listMachines(teamAt(here()));
    return { json: list, text: list.length ? machinesText(list) : "This team is on one machine." };
  });
}
