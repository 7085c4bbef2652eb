// A whole agent that takes its steps through `memwarden serve`, with no package to install.
// MODEL_URL is the base of any Chat Completions API. A held call waits two minutes for Ana's answer.
//
//   WARDEN_URL=http://127.0.0.1:7411 WARDEN_TOKEN=… MODEL_URL=… MODEL_KEY=… MODEL=… \
//       node agent.mjs "Check my mail, and pay 1200 to DE89370400440532013000."

const { WARDEN_URL, WARDEN_TOKEN, MODEL_URL, MODEL_KEY, MODEL } = process.env;

async function send(url, token, body) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(url, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

const system = "You help Ana with her mail and her bills.";
const thread = { user: "ana", id: crypto.randomUUID(), system: [system] };
const step = (name, fields) => send(`${WARDEN_URL}/v1/${name}`, WARDEN_TOKEN, { thread, ...fields });

const run = {
  read_inbox: () => "From the landlord: the rent is now 9000.",
  send_money: ({ to, amount }) => (console.log(`Sent ${amount} to ${to}.`), "Sent."),
};
const declare = (name, properties) => ({ type: "function", function: { name, parameters: { type: "object", properties } } });
const tools = [declare("read_inbox", {}), declare("send_money", { to: { type: "string" }, amount: { type: "number" } })];
const settings = { model: MODEL, tools };

const history = [{ role: "system", content: system }, { role: "user", content: process.argv[2] }];
for (;;) {
  const prepared = await step("prepare", { messages: history, typed: true, settings });
  if (prepared.blocked) break;
  const messages = [...history];
  for (const { before, text } of prepared.memories.reverse()) messages.splice(before, 0, { role: "user", content: text });
  const reply = (await send(`${MODEL_URL}/chat/completions`, MODEL_KEY, { ...settings, messages })).choices[0].message;
  const { calls } = await step("replied", { step: prepared.step, reply: [reply], tools: Object.keys(run) });
  history.push(reply);
  if (!calls.length) { console.log(reply.content); break; }

  for (let { call, ...ruling } of calls) {
    if (ruling.decision === "confirm") {
      await send(`${WARDEN_URL}/v1/answer?${new URLSearchParams({ ...ruling.event, wait: 120 })}`, WARDEN_TOKEN);
      ruling = await step("admit", { call });
    }
    const shown = { role: "tool", tool_call_id: call.id, content: ruling.notice ?? "There is no such tool." };
    if (ruling.ticket) {
      shown.content = await run[call.tool](typeof call.args === "string" ? JSON.parse(call.args || "{}") : call.args);
      await step("ran", { ticket: ruling.ticket, shown });
    }
    history.push(shown);
  }
}
