// Gets an approval with the official client, whose requests go to each of the URLs in turn.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

const [mode, token, ...urls] = process.argv.slice(2);
let sent = 0;
const transport = new StreamableHTTPClientTransport(new URL(urls[0]), {
  requestInit: { headers: { Authorization: `Bearer ${token}` } },
  fetch: (_, options) => fetch(urls[sent++ % urls.length], options),
});
const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode } });
await client.connect(transport);
await client.listTools(); // With their schemas, it checks each result.

const call = async (name, args) => (await client.callTool({ name, arguments: args })).structuredContent;
let answer = await call("request_approval", { title: "Ship", text: "Ship 42", waitSeconds: 0 });
console.log(JSON.stringify(answer));
while (answer.status === "waiting") answer = await call("get_answer", { id: answer.id });
console.log(JSON.stringify(answer));
await client.close();
