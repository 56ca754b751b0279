// Tells a relay that says no from one that doesn't answer, and gives the way out.
// It knows the NATS client's errors by name, since only dist/relay.js holds that client.

import { messageOf } from "../../base/errors";
import { oneLine } from "../../base/text";

const REFUSED = "the link was refused";
const AGAIN = "Repeat `aipass machine home` or `aipass machine join`";

/** Each is matched against the error's name and message. The first that fits counts. */
const WAYS_OUT: [RegExp, string][] = [
  [/^PermissionViolation/, "Let this NATS user publish and subscribe to aipass.>, _INBOX.> and $JS.>"],
  [
    /^Authorization|authentication (expired|revoked)|parse credentials/i,
    `${AGAIN} with a valid --creds, --token-file or --user`,
  ],
  [/^JetStreamNotEnabled/, "Start the server with -js, and enable JetStream for this account"],
  [
    /alert (bad certificate|certificate \w+|unknown ca)/i,
    `${AGAIN} with a --cert and --cert-key that the server trusts`,
  ],
  [/certificate/i, `${AGAIN} with a --url that the server's certificate names, and its authority as --ca`],
  [/does not support '?tls/i, "Turn on TLS at the server, or use a nats:// address and no --ca"],
  [/maximum number of streams/, "Remove a stream from the account, or raise its limit: a team needs one"],
  [/maximum consumers/, "Raise the limit of consumers: each machine needs one"],
  [
    /maximum (bytes|messages)/,
    "The stream is full until the other machines take their mail. To make room, raise its limits with `nats stream edit`",
  ],
  [
    /insufficient \w* ?resources|resource limits|max stream bytes/,
    "Free some of the account's file storage, or raise its limit",
  ],
  [/^ProtocolError.*(connections|subscriptions)/, "Close other clients of the account, or raise that limit"],
  [/^JetStreamApiError|^ProtocolError (?!stale)|exceeded max/i, "Ask whoever runs the server to allow that"],
];

/** What was said, and what to do about it. None if the error is no refusal. */
export function refusalOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const [, wayOut] = WAYS_OUT.find(([pattern]) => pattern.test(`${error.name} ${error.message}`)) ?? [];
  return wayOut ? `${oneLine(error.message, 200).replace(/\.$/, "")}. ${wayOut}` : refusalOf(error.cause);
}

/** Why there is no link, as the machine board keeps it. */
export function whyDown(error: unknown): string {
  const refusal = refusalOf(error);
  return refusal ? `${REFUSED}: ${refusal}` : oneLine(messageOf(error), 200);
}

/** For a sender, who may be an agent that can't mend it. */
export function downReason(down: string): string {
  return down.startsWith(REFUSED) ? "the link to the relay was refused" : "the relay can't be reached";
}

/** Follows the words "The relay". */
export function downText(down: string): string {
  return down.startsWith(REFUSED) ? `answers, but ${down}` : `can't be reached (${down})`;
}
