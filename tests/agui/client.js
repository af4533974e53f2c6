// One official HttpAgent. Each line of input is a run, and each line of output what came of it.
import { randomUUID } from "node:crypto";
import { createInterface } from "node:readline";
import { HttpAgent } from "@ag-ui/client";

let agent, complaints;
console.warn = console.error = (...words) => complaints.push(words.join(" "));

for await (const line of createInterface({ input: process.stdin })) {
  const { connect, stream, say, ...parameters } = JSON.parse(line);
  const events = [];
  complaints = [];
  if (stream) {
    const headers = { "Content-Type": "text/event-stream" };
    agent = new HttpAgent({ url: "unused", fetch: async () => new Response(stream, { headers }) });
  }
  agent ??= new HttpAgent(connect);
  if (say) agent.addMessage({ id: randomUUID(), role: "user", content: say });
  await agent
    .runAgent(parameters, { onEvent: ({ event }) => void events.push(event) })
    .catch((error) => complaints.push(String(error)));
  console.log(JSON.stringify({ events, complaints, messages: agent.messages, state: agent.state }));
}
