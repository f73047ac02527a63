// @ts-check
// The peer of peer.js, on the 0.3 release of the official JavaScript SDK.
import { DefaultRequestHandler, InMemoryTaskStore } from 'a2a-js-v03/server';
import { UserBuilder, agentCardHandler, jsonRpcHandler } from 'a2a-js-v03/server/express';

import { Script, cardFields, listen } from './peer-script.js';

/**
 * @param {import('a2a-js-v03/server').ExecutionEventBus} bus
 * @param {{taskId: string, contextId: string}} ids
 * @returns {import('./peer-script.js').Stage}
 */
function stage(bus, ids) {
  /** @type {(text: string) => import('a2a-js-v03').Message} */
  const says = (text) => ({
    kind: 'message', messageId: crypto.randomUUID(), role: 'agent', parts: [{ kind: 'text', text }], contextId: ids.contextId,
  });
  return {
    reply: (text) => bus.publish(says(text)),
    status: (state, text) => bus.publish({ kind: 'status-update', ...ids, final: true, status: { state, message: text ? says(text) : undefined } }),
    text: (text, append) => bus.publish({ kind: 'artifact-update', ...ids, append, artifact: { artifactId: 'out', parts: [{ kind: 'text', text }] } }),
    finish: () => bus.finished(),
  };
}

const script = new Script();

/** @type {import('a2a-js-v03/server').AgentExecutor} */
const executor = {
  async execute({ taskId, contextId, userMessage, task }, bus) {
    const ids = { taskId, contextId };
    const { parts, metadata } = userMessage;
    await script.play(stage(bus, ids), {
      taskId,
      prompt: parts[0].kind === 'text' ? parts[0].text : '',
      followUp: task !== undefined,
      open() {
        if (!task) bus.publish({ kind: 'task', id: taskId, contextId, status: { state: 'working' }, history: [userMessage] });
      },
      copy: () => bus.publish({ kind: 'artifact-update', ...ids, artifact: { artifactId: 'copy', parts, metadata } }),
    });
  },
  async cancelTask(taskId) {
    script.cancel(taskId);
  },
};

listen((app, url) => {
  const card = { ...cardFields, url: `${url}/rpc`, protocolVersion: '0.3.0' };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use('/.well-known/agent-card.json', agentCardHandler({ agentCardProvider: requestHandler }));
  app.use('/rpc', jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
});
