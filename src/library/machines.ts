import { teamAt } from "../client/caller";
import type { Machine } from "../team/machines";
import * as machines from "../verbs/relay/machines";
import type { Callers } from "./callers";

export interface MachineVerbs {
  machine: {
    home(name: string, options?: machines.AccessOptions & { url?: string }): Promise<machines.SetUp>;
    join(name: string, options?: machines.AccessOptions): Promise<machines.Joined>;
    approve(request: string): Promise<{ name: string; fingerprint: string }>;
    revoke(name: string): Promise<{ name: string }>;
    list(): Promise<Machine[]>;
  };
}

export function machineVerbs({ place, operator }: Callers): MachineVerbs {
  return {
    machine: {
      home: async (name, options = {}) => machines.makeHomeMachine(operator(), name, options),
      join: async (name, options = {}) => machines.join(place, name, options),
      approve: async (request) => machines.approveMachine(operator(), request),
      revoke: async (name) => machines.revokeMachine(operator(), name),
      list: async () => machines.listMachines(teamAt(place)),
    },
  };
}
