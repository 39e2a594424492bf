// Loads Heimdall into the real Pi, and times its two handlers for an allowed read. `benches/pi.rs` runs this.

import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import heimdall from "../heimdall.ts";

type Handler = (event: unknown, ctx: ExtensionContext) => Promise<unknown>;

const ROUNDS = 3000;
const TEXT = "def total(items):\n    return sum(item.price for item in items)\n".repeat(64);

export default function timed(pi: ExtensionAPI): void {
  const handlers = new Map<string, Handler>();
  const on = (name: string, handler: Handler): unknown => {
    handlers.set(name, handler);
    return Reflect.apply(pi.on, pi, [name, handler]);
  };
  heimdall({ ...pi, on } as ExtensionAPI);

  pi.on("before_agent_start", async (_event, ctx) => {
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const call = { toolName: "read", input: { path: "src/main.py" } };
      const result = { ...call, content: [{ type: "text", text: TEXT }], structuredContent: TEXT };
      const start = performance.now();
      const refusal = await handlers.get("tool_call")?.(call, ctx);
      const patch = await handlers.get("tool_result")?.(result, ctx);
      times.push(performance.now() - start);
      if (refusal || patch) throw new Error(`the read was not left alone: ${JSON.stringify(refusal ?? patch)}`);
    }
    times.sort((one, other) => one - other);
    const at = (share: number): string | undefined => times[Math.floor(ROUNDS * share)]?.toFixed(3);
    console.error(`median ${at(0.5)} ms, 90th percentile ${at(0.9)} ms, for a read of ${TEXT.length} bytes`);
  });
}
