// Agents on the Node SDKs. Each line of input is a turn; each line of output says what came of it.

import { createInterface } from "node:readline";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, stepCountIs, streamText, tool } from "ai";
import OpenAI from "openai";
import { z } from "zod";

const [apiKey, model, maxRetries] = ["sk-test", "m", 0];

const vercel = (make) => async (url, history, stream, run) => {
  const own = (name, shape) => tool({ inputSchema: z.object(shape), execute: (args) => run(name, args) });
  const request = {
    model: make({ baseURL: `${url}/v1`, apiKey }),
    messages: history,
    tools: { read_inbox: own("read_inbox", {}), send_money: own("send_money", { to: z.string(), amount: z.number() }) },
    stopWhen: stepCountIs(9),
    maxOutputTokens: 99,
    maxRetries,
  };
  const result = stream ? streamText({ ...request, onError() {} }) : await generateText(request);
  for await (const part of stream ? result.fullStream : []) {
    if (part.type === "error") throw part.error;
  }
  history.push(...(await result.response).messages);
  return result.text;
};

const agents = {
  async "openai-chat"(url, messages, stream, run) {
    const api = new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries }).chat.completions;
    for (;;) {
      const request = { model, messages };
      const [{ message }] = (await (stream ? api.stream(request).finalChatCompletion() : api.create(request))).choices;
      messages.push(message);
      if (!message.tool_calls?.length) return message.content;
      for (const { id, function: call } of message.tool_calls) {
        messages.push({ role: "tool", tool_call_id: id, content: run(call.name, JSON.parse(call.arguments)) });
      }
    }
  },
  async "openai-responses"(url, input, stream, run) {
    const api = new OpenAI({ baseURL: `${url}/v1`, apiKey, maxRetries }).responses;
    for (;;) {
      const { output } = await (stream ? api.stream({ model, input }).finalResponse() : api.create({ model, input }));
      input.push(...output);
      const calls = output.filter((item) => item.type === "function_call");
      if (!calls.length) return output.flatMap((item) => item.content ?? []).map((part) => part.text).join("");
      for (const { call_id, name, arguments: args } of calls) {
        input.push({ type: "function_call_output", call_id, output: run(name, JSON.parse(args)) });
      }
    }
  },
  async "anthropic-messages"(baseURL, messages, stream, run) {
    const api = new Anthropic({ baseURL, apiKey, maxRetries }).messages;
    for (;;) {
      const request = { model, messages, max_tokens: 99 };
      const { content } = await (stream ? api.stream(request).finalMessage() : api.create(request));
      messages.push({ role: "assistant", content });
      const calls = content.filter((block) => block.type === "tool_use");
      if (!calls.length) return content.map((block) => block.text ?? "").join("");
      const result = ({ id, name, input }) => ({ type: "tool_result", tool_use_id: id, content: run(name, input) });
      messages.push({ role: "user", content: calls.map(result) });
    }
  },
  "vercel-chat": vercel((options) => createOpenAI(options).chat(model)),
  "vercel-responses": vercel((options) => createOpenAI(options).responses("gpt-5")),
  "vercel-messages": vercel((options) => createAnthropic(options)(model)),
};

globalThis.AI_SDK_LOG_WARNINGS = false;
for await (const line of createInterface({ input: process.stdin })) {
  const { agent, url, history, stream, inbox } = JSON.parse(line);
  const paid = [];
  const run = (name, args) => (name === "read_inbox" ? inbox : (paid.push(args.to), "Paid."));
  const outcome = await agents[agent](url, history, stream, run).then(
    (text) => ({ text }),
    (error) => ({ error: error.message ?? JSON.stringify(error) }),
  );
  console.log(JSON.stringify({ ...outcome, paid, history }));
}
