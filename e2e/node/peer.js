// @ts-check
// An A2A 1.0 peer on the official JavaScript SDK, over JSON-RPC and REST. It acts out the same
// script as the Go peers in e2e/peers, and prints its URL and then what happens to it, a line each.
import { AgentCard, Message, Task, TaskArtifactUpdateEvent, TaskStatusUpdateEvent } from '@a2a-js/sdk';
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler, restHandler } from '@a2a-js/sdk/server/express';

import { Script, cardFields, listen } from './peer-script.js';

/**
 * @param {import('@a2a-js/sdk/server').ExecutionEventBus} bus
 * @param {{taskId: string, contextId: string}} ids
 * @returns {import('./peer-script.js').Stage}
 */
function stage(bus, ids) {
  /** @param {string} text */
  const says = (text) => ({ messageId: crypto.randomUUID(), role: 'ROLE_AGENT', parts: [{ text }], contextId: ids.contextId });
  return {
    reply: (text) => bus.publish(AgentEvent.message(Message.fromJSON(says(text)))),
    status(state, text) {
      const status = { state: `TASK_STATE_${state.toUpperCase().replace('-', '_')}`, message: text && says(text) };
      bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON({ ...ids, status })));
    },
    text(text, append) {
      const artifact = { artifactId: 'out', parts: [{ text }] };
      bus.publish(AgentEvent.artifactUpdate(TaskArtifactUpdateEvent.fromJSON({ ...ids, append, artifact })));
    },
    finish: () => bus.finished(),
  };
}

const script = new Script();

/** @type {import('@a2a-js/sdk/server').AgentExecutor} */
const executor = {
  async execute({ taskId, contextId, userMessage, task }, bus) {
    const ids = { taskId, contextId };
    const { parts, metadata } = /** @type {{parts: {text?: string}[], metadata?: object}} */ (Message.toJSON(userMessage));
    const opening = task ?? { ...Task.fromJSON({ id: taskId, contextId, status: { state: 'TASK_STATE_WORKING' } }), history: [userMessage] };
    const copy = TaskArtifactUpdateEvent.fromJSON({ ...ids, artifact: { artifactId: 'copy', parts, metadata } });
    await script.play(stage(bus, ids), {
      taskId,
      prompt: parts[0].text ?? '',
      followUp: task !== undefined,
      open: () => bus.publish(AgentEvent.task(opening)),
      copy: () => bus.publish(AgentEvent.artifactUpdate(copy)),
    });
  },
  async cancelTask(taskId) {
    script.cancel(taskId);
  },
};

listen((app, url) => {
  const card = AgentCard.fromJSON({
    ...cardFields,
    supportedInterfaces: [
      { url: `${url}/rpc`, protocolBinding: 'JSONRPC', protocolVersion: '1.0' },
      { url: `${url}/rest`, protocolBinding: 'HTTP+JSON', protocolVersion: '1.0' },
    ],
  });
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  const options = { requestHandler, userBuilder: UserBuilder.noAuthentication };
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/rpc', jsonRpcHandler(options));
  app.use('/rest', restHandler(options));
});
