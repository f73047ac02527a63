// Verifies the signature of the card at a URL, with the public key in PEM form on standard input.
import { createPublicKey } from "node:crypto";
import { readFileSync } from "node:fs";
import { verifyAgentCardSignature } from "@a2a-js/sdk";

const key = createPublicKey(readFileSync(0, "utf8"));
const response = await fetch(process.argv[2] ?? "");
const card = /** @type {import("@a2a-js/sdk").AgentCard} */ (await response.json());
await verifyAgentCardSignature(async () => key)(card);
