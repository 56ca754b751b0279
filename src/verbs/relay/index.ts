import { lines } from "../../base/text";
import { ask } from "../../client/link";
import type { revokeRule } from "../../features/relay/machine-list";
import { normalName } from "../../team/names";
import * as field from "../fields";
import { defineGroup, defineVerb, withNameAsId } from "../verb";
import { type AccessOptions, accessFields, approveMachine, join, listMachines, makeHomeMachine } from "./machines";
import { machinesText, troubleLines } from "./text";

const name = field.text("<name>");

export const relayVerbs = [
  defineGroup({
    name: "machine",
    section: "setup",
    about: "put the team on several machines, over NATS",
    examples: ["machine list"],
  }),
  defineVerb({
    name: "machine home",
    access: "operator",
    about: "name this machine, which holds the team key, and the relay",
    examples: ["machine home laptop --url tls://build.example:4222 --token-file token"],
    input: {
      name,
      url: field.text("--url <url>", "the NATS server, as nats://HOST:PORT or tls://HOST:PORT"),
      ...accessFields,
    },
    run: (operator, { name, ...options }) => makeHomeMachine(operator, name, options),
    text: (done) =>
      lines(
        `${done.name} is the home machine.`,
        "Bring .aipass/team.json to a clone on each other machine, and there run: aipass machine join NAME",
        troubleLines(done),
      ),
    json: (made) => withNameAsId(made),
    method: (name: string, options?: AccessOptions & { url?: string }) => ({ ...options, name }),
  }),
  defineVerb({
    name: "machine join",
    access: "operator",
    about: "set up this clone as another machine, and print its request",
    examples: ["machine join build"],
    input: { name, ...accessFields },
    run: ({ cwd, env }, { name, ...options }) => join({ cwd, env }, name, options),
    text: (done) =>
      lines(
        `${done.name} has its own keys (${done.fingerprint}). On ${done.home}, run:`,
        `  aipass machine approve ${done.request}`,
        troubleLines(done),
      ),
    json: (made) => withNameAsId(made),
    method: (name: string, options?: AccessOptions) => ({ ...options, name }),
  }),
  defineVerb({
    name: "machine approve",
    access: "operator",
    about: "on the home machine: certify a machine that asks to join",
    examples: ["machine approve shop:build:AAAAC3Nz…"],
    input: { request: field.text("<request>") },
    run: (operator, { request }) => approveMachine(operator, request),
    text: ({ name, fingerprint }) =>
      `${name} is approved (${fingerprint}). To put an agent there: aipass agent add NAME --host ${name}`,
    json: (made) => withNameAsId(made),
    method: (request: string) => ({ request }),
  }),
  defineVerb({
    name: "machine revoke",
    access: "operator",
    about: "on the home machine: believe a machine no more, and send it nothing",
    examples: ["machine revoke build"],
    input: { name },
    run: (operator, { name }) => ask<typeof revokeRule>(operator, "machine-revoke", { name: normalName(name) }),
    text: ({ name }) => `${name} is revoked. Each other machine hears when it is next online.`,
    json: (made) => withNameAsId(made),
    method: (name: string) => ({ name }),
  }),
  defineVerb({
    name: "machine list",
    access: "anyone",
    about: "show each machine, its link and its backlog",
    examples: ["machine list"],
    run: ({ team }) => listMachines(team),
    text: (machines) => machinesText(machines) || "This team is on one machine.",
    method: true,
  }),
];
