// A scripted model on loopback, speaking the Anthropic Messages and OpenAI Responses protocols.
import http from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export const bash = (command) => ({ tool: "Bash", input: { command } });

function messagesEvents(step, id, model) {
  const usage = { input_tokens: 1000, output_tokens: 0 };
  const [block, delta] = step.tool
    ? [
        { type: "tool_use", id: `toolu_${id}`, name: step.tool, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(step.input) },
      ]
    : [
        { type: "text", text: "" },
        { type: "text_delta", text: step.text },
      ];
  return [
    {
      type: "message_start",
      message: { id: `msg_${id}`, type: "message", role: "assistant", model, content: [], usage },
    },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    {
      type: "message_delta",
      delta: { stop_reason: step.tool ? "tool_use" : "end_turn" },
      usage: { output_tokens: 100 },
    },
    { type: "message_stop" },
  ];
}

function responsesEvents(step, id) {
  const call = { call_id: `call_${id}`, name: step.tool };
  let item = {
    type: "message",
    role: "assistant",
    id: `msg_${id}`,
    content: [{ type: "output_text", text: step.text }],
  };
  if (typeof step.input === "string") item = { type: "custom_tool_call", ...call, input: step.input };
  else if (step.tool) item = { type: "function_call", ...call, arguments: JSON.stringify(step.input) };
  const usage = { input_tokens: 1000, output_tokens: 100, total_tokens: 1100 };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", item },
    { type: "response.completed", response: { id: `resp_${id}`, status: "completed", output: [item], usage } },
  ];
}

/**
 * `scripts` has a list of steps for each agent, which is known by its briefing. A step is `{tool, input}`, `{text}` or
 * `{status}`, or a function of the conversation so far that gives one. After the last, the model says "done".
 */
export async function scriptedModel(scripts = {}) {
  const turns = [];
  let count = 0;
  const server = http.createServer(async (request, response) => {
    const raw = await text(request);
    const protocol = /\/v1\/(messages|responses)(\?|$)/.exec(request.url)?.[1];
    if (request.method !== "POST" || !protocol) return response.writeHead(404).end("{}");
    const body = JSON.parse(raw);
    let step = { text: "done" };
    // Requests with no tools are for titles and the like.
    if (body.tools?.length || body.input?.some?.(({ type }) => type === "additional_tools")) {
      const seen = JSON.stringify([body.system, body.messages ?? body.input]);
      const agent = /You are @([\w.-]+) in team/.exec(seen)?.[1] ?? "unknown";
      turns.push({ agent, seen, body });
      const next = scripts[agent]?.shift() ?? step;
      step = typeof next === "function" ? await next(seen) : next;
    }
    if (step.status) {
      const error = {
        type: "error",
        error: {
          type: step.status === 401 ? "authentication_error" : "api_error",
          message: step.message ?? "scripted",
        },
      };
      return response
        .writeHead(step.status, { "content-type": "application/json", ...step.headers })
        .end(JSON.stringify(error));
    }
    const events = (protocol === "messages" ? messagesEvents : responsesEvents)(step, ++count, body.model);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    scripts,
    turnsOf: (agent) => turns.filter((turn) => turn.agent === agent),
    /** What each of an agent's tool calls gave, in its latest Messages conversation. */
    results: (agent) =>
      turns
        .findLast((turn) => turn.agent === agent)
        .body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : []))
        .filter(({ type }) => type === "tool_result")
        .map(({ is_error, content }) => ({
          failed: is_error === true,
          text: typeof content === "string" ? content : JSON.stringify(content),
        })),
  };
}
