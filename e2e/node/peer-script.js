// @ts-check
// What the JavaScript peers of both protocol versions share.
import express from 'express';

/**
 * @typedef {object} Stage Publishes one task's events in a version's spelling.
 * @property {(text: string) => void} reply
 * @property {(state: 'completed' | 'input-required' | 'canceled', text?: string) => void} status
 * @property {(text: string, append: boolean) => void} text
 * @property {() => void} finish
 */

/**
 * @typedef {object} Cue One incoming message.
 * @property {string} taskId
 * @property {string} prompt
 * @property {boolean} followUp
 * @property {() => void} open Publishes the task.
 * @property {() => void} copy Publishes the message's parts and metadata as an artifact.
 */

export const cardFields = {
  name: 'peer',
  description: 'A scripted peer.',
  version: '1',
  capabilities: { streaming: true },
  defaultInputModes: ['text/plain', 'image/*', 'application/octet-stream'],
  defaultOutputModes: ['text/plain'],
  skills: [{ id: 'count', name: 'Count', description: 'Counts to three.', tags: ['test'] }],
};

export class Script {
  /** @type {Map<string, () => void>} */
  #held = new Map();

  /**
   * @param {Stage} stage
   * @param {Cue} cue
   */
  async play(stage, cue) {
    if (cue.prompt === 'message') {
      stage.reply('a message');
      return stage.finish();
    }
    cue.open();
    if (cue.prompt === 'ask') {
      stage.status('input-required', 'Which city?');
    } else if (cue.prompt.startsWith('hold')) {
      stage.text('one ', false);
      console.log(`holding ${cue.prompt}`);
      await new Promise((resolve) => this.#held.set(cue.taskId, () => resolve(undefined)));
      console.log(`canceled ${cue.prompt}`);
      stage.status('canceled');
    } else {
      if (cue.followUp) stage.text(`Sunny in ${cue.prompt}`, false);
      else if (cue.prompt === 'copy') cue.copy();
      else ['one ', 'two ', 'three'].forEach((word, index) => stage.text(word, index > 0));
      stage.status('completed');
    }
    stage.finish();
  }

  /** @param {string} taskId */
  cancel(taskId) {
    this.#held.get(taskId)?.();
  }
}

/**
 * Serves on a free loopback port until standard input closes, and prints the URL.
 * @param {(app: import('express').Express, url: string) => void} mount
 */
export function listen(mount) {
  const app = express();
  const server = app.listen(0, '127.0.0.1', () => {
    const url = `http://127.0.0.1:${/** @type {import('node:net').AddressInfo} */ (server.address()).port}`;
    mount(app, url);
    console.log(url);
  });
  process.stdin.on('end', () => process.exit()).resume();
}
