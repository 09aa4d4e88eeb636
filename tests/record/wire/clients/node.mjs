#!/usr/bin/env node
// Holds one conversation in each of the named ways: fetch, https or http2.
import http2 from "node:http2";
import https from "node:https";
import { json } from "node:stream/consumers";

const url = new URL(`${process.env.OPENAI_BASE_URL}/chat/completions`);

const ways = {
  fetch: async (body) => (await fetch(url, { method: "POST", body })).json(),
  https: (body) =>
    new Promise((resolve) => https.request(url, { method: "POST" }, (reply) => resolve(json(reply))).end(body)),
  http2: async (body) => {
    const session = http2.connect(url.origin);
    const reply = await json(session.request({ ":method": "POST", ":path": url.pathname }).end(body));
    session.close();
    return reply;
  },
};

for (const way of process.argv.slice(2)) {
  const messages = [{ role: "user", content: `Task ${way}` }];
  const tools = [{ type: "function", function: { name: "bash" } }];
  for (let turn = 0; turn < 2; turn++) {
    const { message } = (await ways[way](JSON.stringify({ model: "m", messages, tools }))).choices[0];
    const content = "x".repeat(200_000);
    messages.push(message, ...(message.tool_calls ?? []).map(({ id }) => ({ role: "tool", tool_call_id: id, content })));
  }
}
