openapi: 3.0.3
info:
  title: Aura Gateway
  version: "1.0"
  description: |
    The HTTP surface of aura-web-server. The A2A routes and the console need `--enable-a2a`, and
    `/v1/usage` needs `--tenants`. A trailing slash is accepted everywhere. Request bodies are shown in
    their canonical spelling; ProtoJSON's others (snake_case, numeric enums, quoted integers) are read too.
    The gRPC service `lf.a2a.v1.A2AService` is described by the A2A specification's proto file.
servers:
  - url: /
security:
  - bearer: []
  - apiKey: []
  - {}
tags:
  - {name: rest, description: A2A 1.0 over HTTP+JSON}
  - {name: jsonrpc, description: A2A 1.0 and 0.3 over JSON-RPC 2.0}
  - {name: cards, description: Agent cards}
  - {name: chat, description: The OpenAI-compatible endpoint}
  - {name: mcp, description: "Agents as MCP tools, with `--enable-mcp`"}
  - {name: triggers, description: Tasks from any JSON body}
  - {name: admin, description: "Operators' routes. Each needs an operator's credential, even on an open server, and that credential gets 403 from the routes of callers"}
  - {name: operations, description: "Health, usage, metrics and files"}

paths:
  /a2a/v1/message:send:
    servers: &anyAgent
      - {url: /, description: The agent is chosen by x-aura-model}
      - url: /agents/{agent}
        description: One agent's own URL, where a send waits by default
        variables: {agent: {default: demo}}
    post: &send
      tags: [rest]
      summary: Send a message
      description: With no `configuration` the working task comes back at once. With one, the reply waits for the turn unless `returnImmediately` is true.
      parameters: [$ref: "#/components/parameters/model"]
      requestBody: {$ref: "#/components/requestBodies/Send"}
      responses:
        "200":
          description: The task
          content:
            application/json: &sent
              schema: {type: object, additionalProperties: false, required: [task], properties: {task: {$ref: "#/components/schemas/Task"}}}
            application/a2a+json: *sent
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/message:stream:
    servers: *anyAgent
    post: &stream
      tags: [rest]
      summary: Send a message and stream its turn
      parameters: [$ref: "#/components/parameters/model", $ref: "#/components/parameters/lastEventId"]
      requestBody: {$ref: "#/components/requestBodies/Send"}
      responses: &events
        "200":
          description: Server-sent events, each holding a StreamResponse. A stream that fails ends with an event named `error`, holding an Error.
          content: {text/event-stream: {schema: {type: string}}}
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/tasks:
    servers: *anyAgent
    get: &list
      tags: [rest]
      summary: List the caller's tasks, newest status first
      parameters:
        - {name: contextId, in: query, schema: {type: string}}
        - {name: status, in: query, schema: {$ref: "#/components/schemas/State"}}
        - {name: statusTimestampAfter, in: query, description: Inclusive, schema: {type: string, format: date-time}}
        - {name: pageSize, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
        - {name: pageToken, in: query, schema: {type: string}}
        - {name: includeArtifacts, in: query, schema: {type: boolean, default: false}}
        - $ref: "#/components/parameters/historyLength"
      responses:
        "200":
          description: One page
          content:
            application/json: &page {schema: {$ref: "#/components/schemas/TaskPage"}}
            application/a2a+json: *page
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/tasks/{id}:
    servers: *anyAgent
    parameters: &task [$ref: "#/components/parameters/id"]
    get: &get
      tags: [rest]
      summary: Get a task
      parameters: [$ref: "#/components/parameters/historyLength"]
      responses: &taskOrError
        "200":
          description: The task
          content:
            application/json: &bareTask {schema: {$ref: "#/components/schemas/Task"}}
            application/a2a+json: *bareTask
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/tasks/{id}:cancel:
    servers: *anyAgent
    parameters: *task
    post: &cancel
      tags: [rest]
      summary: Cancel a task
      responses: *taskOrError
  /a2a/v1/tasks/{id}:subscribe:
    servers: *anyAgent
    parameters: *task
    get: &subscribe
      tags: [rest]
      summary: Stream a task until it finishes
      parameters: [$ref: "#/components/parameters/lastEventId"]
      responses: *events
    post: *subscribe
  /a2a/v1/tasks/{id}/pushNotificationConfigs:
    servers: *anyAgent
    parameters: *task
    post: &createPush
      tags: [rest]
      summary: Add or replace a webhook
      requestBody:
        required: true
        content: &pushConfig
          application/json: &bareConfig {schema: {$ref: "#/components/schemas/PushConfig"}}
          application/a2a+json: *bareConfig
      responses: &configOrError
        "200": {description: The webhook without its token and credentials, content: *pushConfig}
        default: {$ref: "#/components/responses/Error"}
    get: &listPush
      tags: [rest]
      summary: List a task's webhooks
      responses:
        "200":
          description: All of them
          content:
            application/json: &configs
              schema:
                type: object
                additionalProperties: false
                required: [configs, nextPageToken]
                properties: {configs: {type: array, items: {$ref: "#/components/schemas/PushConfig"}}, nextPageToken: {type: string}}
            application/a2a+json: *configs
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/tasks/{id}/pushNotificationConfigs/{config}:
    servers: *anyAgent
    parameters: [$ref: "#/components/parameters/id", $ref: "#/components/parameters/config"]
    get: &getPush {tags: [rest], summary: Get a webhook, responses: *configOrError}
    delete: &deletePush
      tags: [rest]
      summary: Remove a webhook
      responses:
        "200":
          description: It is gone
          content:
            application/json: &empty {schema: {type: object, additionalProperties: false}}
            application/a2a+json: *empty
        default: {$ref: "#/components/responses/Error"}
  /a2a/v1/extendedAgentCard:
    servers: *anyAgent
    get: &extendedCard
      tags: [cards]
      summary: Get the card whose skills are the agents that the caller may use
      responses:
        "200":
          description: The card
          content:
            application/json: &bareCard {schema: {$ref: "#/components/schemas/Card"}}
            application/a2a+json: *bareCard
        default: {$ref: "#/components/responses/Error"}

  # The same operations by their legacy paths, and under the tenant that the credential belongs to.
  /a2a/v1/tasks/{id}/cancel: {servers: *anyAgent, parameters: *task, post: *cancel}
  /a2a/v1/tasks/{id}/subscribe: {servers: *anyAgent, parameters: *task, get: *subscribe, post: *subscribe}
  /a2a/v1/{tenant}/message:send: {servers: *anyAgent, parameters: &tenant [$ref: "#/components/parameters/tenant"], post: *send}
  /a2a/v1/{tenant}/message:stream: {servers: *anyAgent, parameters: *tenant, post: *stream}
  /a2a/v1/{tenant}/extendedAgentCard: {servers: *anyAgent, parameters: *tenant, get: *extendedCard}
  /a2a/v1/{tenant}/tasks: {servers: *anyAgent, parameters: *tenant, get: *list}
  /a2a/v1/{tenant}/tasks/{id}:
    servers: *anyAgent
    parameters: &tenantTask [$ref: "#/components/parameters/tenant", $ref: "#/components/parameters/id"]
    get: *get
  /a2a/v1/{tenant}/tasks/{id}:cancel: {servers: *anyAgent, parameters: *tenantTask, post: *cancel}
  /a2a/v1/{tenant}/tasks/{id}/cancel: {servers: *anyAgent, parameters: *tenantTask, post: *cancel}
  /a2a/v1/{tenant}/tasks/{id}:subscribe: {servers: *anyAgent, parameters: *tenantTask, get: *subscribe, post: *subscribe}
  /a2a/v1/{tenant}/tasks/{id}/subscribe: {servers: *anyAgent, parameters: *tenantTask, get: *subscribe, post: *subscribe}
  /a2a/v1/{tenant}/tasks/{id}/pushNotificationConfigs: {servers: *anyAgent, parameters: *tenantTask, post: *createPush, get: *listPush}
  /a2a/v1/{tenant}/tasks/{id}/pushNotificationConfigs/{config}:
    servers: *anyAgent
    parameters: [$ref: "#/components/parameters/tenant", $ref: "#/components/parameters/id", $ref: "#/components/parameters/config"]
    get: *getPush
    delete: *deletePush

  /a2a/v1/rpc:
    servers: *anyAgent
    post:
      tags: [jsonrpc]
      summary: Call an A2A 1.0 method
      description: SendMessage, SendStreamingMessage, GetTask, ListTasks, CancelTask, SubscribeToTask, GetExtendedAgentCard and the four push configuration methods. Parameters and results are those of the REST operations.
      parameters:
        - $ref: "#/components/parameters/model"
        - $ref: "#/components/parameters/lastEventId"
        - {name: A2A-Version, in: header, description: "1.0 if absent", schema: {type: string}}
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses: &rpcResponses
        "200":
          description: A result, a protocol error, or a stream whose events each hold one of those
          content:
            application/json: &rpcResponse {schema: {$ref: "#/components/schemas/RPCResponse"}}
            text/event-stream: {schema: {type: string}}
        default:
          description: 401, 403, 413, 429 or 503, or under /agents 404 for an unknown agent and 400 for a body that is not JSON-RPC
          content: {application/json: *rpcResponse}
  /:
    post:
      tags: [jsonrpc]
      summary: Call an A2A 0.3 method
      description: message/send, message/stream, tasks/get, tasks/cancel and tasks/resubscribe, and with `--push-allow` tasks/pushNotificationConfig/set, get, list and delete.
      parameters: [$ref: "#/components/parameters/model", $ref: "#/components/parameters/lastEventId"]
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses: *rpcResponses
  /agents/{agent}:
    post:
      tags: [jsonrpc]
      summary: Call a method of either version on one agent
      parameters: [{name: agent, in: path, required: true, schema: {type: string}}, $ref: "#/components/parameters/lastEventId"]
      requestBody: {$ref: "#/components/requestBodies/Call"}
      responses: *rpcResponses

  /.well-known/agent-card.json: &card
    servers: *anyAgent
    get:
      tags: [cards]
      summary: Get the card, in both versions' spellings
      description: Public, except for an agent's own card on a server with a tenants file.
      responses:
        "200": {description: The card, headers: {ETag: {required: true, schema: {type: string}}}, content: {application/json: *bareCard}}
        "304": {description: It matches If-None-Match}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/agent.json: *card

  /v1/models:
    get:
      tags: [chat]
      summary: List the agents that the caller may use
      responses:
        "200":
          description: The agents
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [object, data]
                properties:
                  object: {type: string, enum: [list]}
                  data: {type: array, items: {$ref: "#/components/schemas/Model"}}
        default: {$ref: "#/components/responses/ChatError"}
  /v1/models/{model}:
    get:
      tags: [chat]
      summary: Describe one agent that the caller may use
      parameters: [{name: model, in: path, required: true, schema: {type: string}}]
      responses:
        "200":
          description: The agent
          content: {application/json: {schema: {$ref: "#/components/schemas/Model"}}}
        default: {$ref: "#/components/responses/ChatError"}
  /v1/chat/completions:
    post:
      tags: [chat]
      summary: Run one turn, with the history that the client keeps
      parameters: [{name: X-Chat-Session-Id, in: header, schema: {type: string}}]
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ChatRequest"}}}}
      responses:
        "200":
          description: The completion, or its chunks ending in `[DONE]`. A stream that fails ends with an error object.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Completion"}}
            text/event-stream: {schema: {type: string}}
        default: {$ref: "#/components/responses/ChatError"}

  /v1/me:
    get:
      tags: [operations]
      summary: Learn whom the credential stands for
      responses:
        "200":
          description: The caller or operator
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tenant, user, groups, operators, keep_alive_secs]
                properties:
                  tenant: {type: string, description: Empty for somebody who is only an operator}
                  user: {type: string}
                  groups: {type: array, items: {type: string}}
                  operators: {type: array, items: {type: string}}
                  default_agent: {type: string, description: "The agent that a send would reach, if there is one"}
                  keep_alive_secs: {type: number, description: The longest that a live stream is silent}
        default: {$ref: "#/components/responses/Error"}
  /v1/usage:
    get:
      tags: [operations]
      summary: Read the quotas of the caller and of their tenant, and the caller's own usage
      parameters:
        - &usageFrom {name: from, in: query, description: "The first day, in UTC. By default, the first of the month of `to`", schema: {type: string, format: date}}
        - &usageTo {name: to, in: query, description: "The last day, which is included. By default, today", schema: {type: string, format: date}}
        - {name: by, in: query, description: "Any of tenant, user, agent, model and day, with commas between them", schema: {type: string, default: "agent,model"}}
        - &usageFormat {name: format, in: query, description: CSV has only the rows, schema: {type: string, enum: [json, csv], default: json}}
      responses:
        "200":
          description: Each quota's use, and its limit if it has one. Those at the top are the tenant's
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tenant, requests_per_minute, max_concurrent_tasks, tokens_per_day, usd_per_day, usd_per_month, user, from, to, rows]
                properties:
                  tenant: {type: string}
                  requests_per_minute: &meter {type: object, required: [used], properties: {used: {type: integer}, limit: {type: integer}}}
                  max_concurrent_tasks: *meter
                  tokens_per_day: *meter
                  usd_per_day: &dollarMeter {type: object, required: [used], properties: {used: {type: number}, limit: {type: number}}}
                  usd_per_month: *dollarMeter
                  user:
                    type: object
                    description: The caller's own. Turns are counted only for a user who has a limit on them
                    additionalProperties: false
                    required: [name, tokens_per_day, usd_per_day, usd_per_month]
                    properties:
                      name: {type: string}
                      requests_per_minute: *meter
                      max_concurrent_tasks: *meter
                      tokens_per_day: *meter
                      usd_per_day: *dollarMeter
                      usd_per_month: *dollarMeter
                  from: {type: string, format: date}
                  to: {type: string, format: date}
                  rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/usage:
    get:
      tags: [admin]
      summary: Report what the operator's tenants have used in the last 400 days
      security: [bearer: [], apiKey: []]
      parameters:
        - *usageFrom
        - *usageTo
        - {name: by, in: query, description: "Any of tenant, user, agent, model and day, with commas between them", schema: {type: string, default: tenant}}
        - {name: tenant, in: query, description: Only this tenant, schema: {type: string}}
        - *usageFormat
      responses:
        "200":
          description: At most 200,000 rows, sorted by day, tenant, user, agent and model. What had no use has no row
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [from, to, rows]
                properties:
                  from: {type: string, format: date}
                  to: {type: string, format: date}
                  rows: {type: array, items: {$ref: "#/components/schemas/UsageRow"}}
            text/csv: {schema: {type: string}}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals:
    get:
      tags: [operations]
      summary: List the tool calls that the caller may approve, oldest first
      parameters:
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 500, default: 100}}
        - {name: after, in: query, description: The `next` of the previous page, schema: {type: string}}
      responses:
        "200":
          description: One page. It is empty for somebody who is in no approver group.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [approvals]
                properties:
                  approvals:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [id, task_id, user, agent, tool, args, asked_at, expires_at]
                      properties:
                        id: {type: string, description: Stands for this one call with exactly these arguments}
                        task_id: {type: string, description: The task that makes the call. It may be a child or a chat turn.}
                        user: {type: string, description: Who sent the task. It is empty for a tenant's own key.}
                        agent: {type: string}
                        tool: {type: string}
                        args: {type: object}
                        asked_at: {type: string, format: date-time}
                        expires_at: {type: string, format: date-time}
                  next: {type: string, description: Present if there are more}
        default: {$ref: "#/components/responses/Error"}
  /v1/approvals/{id}:
    post:
      tags: [operations]
      summary: Approve or deny one tool call
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [approved]
              properties:
                approved: {type: boolean}
                reason: {type: string, nullable: true, maxLength: 4096, description: Goes to the audit log. The model is told that of a denial.}
      responses:
        "204": {description: The decision is stored}
        "404": {$ref: "#/components/responses/Error"}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tenants:
    get:
      tags: [admin]
      summary: List the tenants that the operator manages, with their named users
      security: &operator [bearer: [], apiKey: []]
      responses:
        "200":
          description: The tenants
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tenants]
                properties:
                  tenants:
                    type: array
                    items:
                      type: object
                      additionalProperties: false
                      required: [name, users]
                      properties:
                        name: {type: string}
                        users:
                          type: array
                          items:
                            type: object
                            additionalProperties: false
                            required: [name, groups]
                            properties: {name: {type: string}, groups: {$ref: "#/components/schemas/Strings"}}
        default: {$ref: "#/components/responses/Error"}
  /agents/{agent}/triggers/{trigger}:
    post:
      tags: [triggers]
      summary: Start a task from any JSON body
      description: The same body again gives the same task. Anything that starts or finds no task is not 2xx.
      parameters:
        - {name: agent, in: path, required: true, schema: {type: string}}
        - {name: trigger, in: path, required: true, description: "The NAME of a `[triggers.NAME]` table", schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {nullable: true}}}}
      responses:
        "202": {description: The task, content: {application/json: *sent}}
        default: {$ref: "#/components/responses/Error"}
  /mcp:
    post:
      tags: [mcp]
      summary: Send one MCP message, by Streamable HTTP
      description: The MCP specification describes the messages. An `Origin` that is neither the server's nor in `--cors-allow` gets 403.
      requestBody: {required: true, content: {application/json: {schema: {type: object}}}}
      responses:
        "200":
          description: The JSON-RPC response, or events that end with it
          content: {application/json: {schema: {type: object}}, text/event-stream: {schema: {type: string}}}
        "202": {description: A notification or a response was taken}
        default: &mcpRefusal
          description: A refusal
          content: {application/json: {schema: {type: object}}, text/plain: {schema: {type: string}}}
    get: &postOnly
      tags: [mcp]
      summary: Not served, since the server keeps no session and sends nothing unasked
      responses: {"405": *mcpRefusal, default: *mcpRefusal}
    delete: *postOnly
  /.well-known/oauth-protected-resource: &resourceMetadata
    get:
      tags: [mcp]
      summary: Where MCP clients get a token (RFC 9728), or 404 without OIDC
      security: []
      responses:
        "200":
          description: The metadata
          content:
            application/json:
              schema:
                type: object
                required: [resource, authorization_servers]
                properties: {resource: {type: string}, authorization_servers: {$ref: "#/components/schemas/Strings"}}
        default: {$ref: "#/components/responses/Error"}
  /.well-known/oauth-protected-resource/mcp: *resourceMetadata
  /admin/v1/tenants/{tenant}:
    parameters: [&managed {name: tenant, in: path, required: true, description: A tenant that the operator manages, schema: {type: string}}]
    delete:
      tags: [admin]
      summary: Cancel and erase all of a tenant's conversations
      description: It answers when the work is done. After a failure, a repeat erases what is left. It also ends running chat completions, and fails if new tasks keep arriving.
      security: *operator
      responses: &erased
        "200":
          description: How many conversations were erased, which is 0 for an unknown name
          content:
            application/json:
              schema: {type: object, additionalProperties: false, required: [conversations], properties: {conversations: {type: integer}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tenants/{tenant}/users/{user}:
    parameters: [*managed, {name: user, in: path, required: true, description: The user's name as lists show it, schema: {type: string}}]
    delete: {tags: [admin], summary: Cancel and erase all of a user's conversations, security: *operator, responses: *erased}
  /v1/conversations/{contextId}:
    parameters: [{name: contextId, in: path, required: true, schema: {type: string}}]
    delete: {tags: [operations], summary: Cancel and erase one of the caller's conversations, responses: *erased}
  /admin/v1/tasks:
    get:
      tags: [admin]
      summary: List the tasks of the operator's tenants, newest status first and without children
      security: *operator
      parameters:
        - {name: tenant, in: query, schema: {type: string}}
        - {name: user, in: query, schema: {type: string}}
        - {name: agent, in: query, schema: {type: string}}
        - {name: state, in: query, description: "A State, or its short name, such as `input-required`", schema: {type: string}}
        - {name: page_size, in: query, schema: {type: integer, minimum: 1, maximum: 100, default: 50}}
        - {name: page_token, in: query, schema: {type: string}}
      responses:
        "200":
          description: A page, which may be short. Only the last has no token.
          content:
            application/json:
              schema:
                type: object
                additionalProperties: false
                required: [tasks]
                properties:
                  tasks: {type: array, items: {$ref: "#/components/schemas/TaskSummary"}}
                  next_page_token: {type: string}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tasks/{id}:
    parameters: *task
    get:
      tags: [admin]
      summary: Read a task or a child, with its steps, results and children
      security: *operator
      responses: &inspected
        "200": {description: The task, content: {application/json: {schema: {$ref: "#/components/schemas/InspectedTask"}}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tasks/{id}:cancel:
    parameters: *task
    post: {tags: [admin], summary: Cancel a task for its caller, security: *operator, responses: *inspected}
  /admin/v1/tasks/{id}/results/{blob}:
    parameters: [$ref: "#/components/parameters/id", {name: blob, in: path, required: true, description: The result's `blob`, schema: {type: string}}]
    get:
      tags: [admin]
      summary: Read a tool result that was too large to show with its task
      security: *operator
      responses:
        "200": {description: The whole result, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /health:
    get:
      tags: [operations]
      summary: Liveness, which is 200 whatever the store does and whether or not a reload failed
      security: []
      responses:
        "200": {description: The server's state, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Error"}
  /ready:
    get:
      tags: [operations]
      summary: Readiness
      security: []
      responses:
        "200":
          description: The replica takes new turns
          content: &readiness
            application/json: {schema: {type: object, required: [status], properties: {status: {type: string, enum: [ready, draining, store_unavailable]}}}}
        "503": {description: It drains or cannot reach the store, content: *readiness}
        default: {$ref: "#/components/responses/Error"}
  /metrics:
    get:
      tags: [operations]
      summary: Prometheus metrics, unless `--metrics-addr` moves them. With a tenants file, only the caller's own
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Error"}
  /openapi.yaml:
    get:
      tags: [operations]
      summary: This description
      responses:
        "200": {description: YAML, content: {application/yaml: {}}}
        default: {$ref: "#/components/responses/Error"}
  /console:
    get: &file
      tags: [operations]
      summary: The web console and its files
      security: []
      responses:
        "200": {description: The file, content: {"*/*": {}}}
        "304": {description: It matches If-None-Match}
        default: {$ref: "#/components/responses/Error"}
  /console/{file}: &namedFile
    parameters: [{name: file, in: path, required: true, schema: {type: string}}]
    get: *file
  /console/third_party/{file}: *namedFile

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: "The server's token, a tenant's key or an OIDC token"}
    apiKey: {type: apiKey, in: header, name: X-API-Key}
  parameters:
    id: {name: id, in: path, required: true, description: The task's id, schema: {type: string}}
    config: {name: config, in: path, required: true, description: The webhook's id, schema: {type: string}}
    tenant: {name: tenant, in: path, required: true, description: Must be the credential's tenant, schema: {type: string}}
    model: {name: x-aura-model, in: header, description: The agent's alias or name, schema: {type: string}}
    lastEventId: {name: Last-Event-ID, in: header, description: Resume after this event, schema: {type: string}}
    historyLength: {name: historyLength, in: query, schema: {type: integer, minimum: 0}}
  requestBodies:
    Send:
      required: true
      content:
        application/json: &sendRequest {schema: {$ref: "#/components/schemas/SendRequest"}}
        application/a2a+json: *sendRequest
    Call:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [jsonrpc, method]
            properties:
              jsonrpc: {type: string, enum: ["2.0"]}
              id: {description: A string or a number, nullable: true}
              method: {type: string}
              params: {type: object}
  responses:
    Error:
      description: A refusal. 401 has WWW-Authenticate, and 429 and 503 have Retry-After.
      content:
        application/json: &error {schema: {$ref: "#/components/schemas/Error"}}
        application/a2a+json: *error
    ChatError:
      description: A refusal, or with 502 or 504 a turn that failed or timed out
      content:
        application/json:
          schema:
            type: object
            additionalProperties: false
            required: [error]
            properties:
              error:
                type: object
                additionalProperties: false
                required: [message, type, code, param]
                properties: {message: {type: string}, type: {type: string}, code: {type: string}, param: {type: string, nullable: true}}
  schemas:
    UsageRow:
      type: object
      description: A sum of model calls, with a name for each column in `by`
      additionalProperties: false
      required: [calls, input_tokens, cached_input_tokens, output_tokens, usd]
      properties:
        day: {type: string, format: date}
        tenant: {type: string}
        user: {type: string, description: Empty for callers with no user and for erased users}
        agent: {type: string}
        model: {type: string}
        calls: {type: integer}
        input_tokens: {type: integer, description: Includes cached_input_tokens}
        cached_input_tokens: {type: integer}
        output_tokens: {type: integer}
        usd: {type: number, description: 0 for a model with no price}
    Metadata: {type: object, additionalProperties: true}
    Strings: {type: array, items: {type: string}}
    State:
      type: string
      enum: [TASK_STATE_SUBMITTED, TASK_STATE_WORKING, TASK_STATE_INPUT_REQUIRED, TASK_STATE_AUTH_REQUIRED,
        TASK_STATE_COMPLETED, TASK_STATE_FAILED, TASK_STATE_CANCELED, TASK_STATE_REJECTED]
    Part:
      type: object
      oneOf: [required: [text], required: [raw], required: [url], required: [data]]
      properties:
        text: {type: string}
        raw: {type: string, format: byte}
        url: {type: string}
        data: {description: Any JSON value, nullable: true}
        filename: {type: string}
        mediaType: {type: string}
        metadata: {$ref: "#/components/schemas/Metadata"}
    Message:
      type: object
      description: "With `aura_text_decides: false` in its metadata, its text is never taken for the answer to a request for approval."
      required: [messageId, role, parts]
      properties:
        messageId: {type: string, minLength: 1, description: At most 256 bytes. Sending it again in its conversation is a retry.}
        contextId: {type: string, description: At most 256 bytes of the client's choice. The server makes one if it is absent.}
        taskId: {type: string, description: A task that is waiting for input}
        role: {type: string, enum: [ROLE_USER, ROLE_AGENT]}
        parts: {type: array, minItems: 1, items: {$ref: "#/components/schemas/Part"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
        extensions: {$ref: "#/components/schemas/Strings"}
        referenceTaskIds: {$ref: "#/components/schemas/Strings"}
    Artifact:
      type: object
      additionalProperties: false
      required: [artifactId, parts]
      properties:
        artifactId: {type: string, description: "`response`, `final` or `tool_call_<id>` from a model agent"}
        name: {type: string}
        description: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
        extensions: {$ref: "#/components/schemas/Strings"}
    Status:
      type: object
      additionalProperties: false
      required: [state, timestamp]
      properties:
        state: {$ref: "#/components/schemas/State"}
        message: {$ref: "#/components/schemas/Message"}
        timestamp: {type: string, format: date-time}
    Task:
      type: object
      additionalProperties: false
      required: [id, contextId, status]
      properties:
        id: {type: string}
        contextId: {type: string}
        status: {$ref: "#/components/schemas/Status"}
        artifacts: {type: array, items: {$ref: "#/components/schemas/Artifact"}}
        history: {type: array, description: The caller's messages, items: {$ref: "#/components/schemas/Message"}}
        metadata: {$ref: "#/components/schemas/Metadata"}
    TaskSummary:
      type: object
      required: [id, tenant, user, agent, state, updated_at]
      properties:
        id: {type: string}
        tenant: {type: string}
        user: {type: string, description: Empty for a tenant's own key}
        agent: {type: string}
        state: {$ref: "#/components/schemas/State"}
        updated_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time, description: Absent while the turn is queued}
    InspectedTask:
      allOf:
        - $ref: "#/components/schemas/TaskSummary"
        - type: object
          required: [task, steps, children]
          properties:
            task: {$ref: "#/components/schemas/Task"}
            steps:
              type: array
              items:
                type: object
                description: One member names the step's kind. docs/stored-format.md lists them all.
                properties:
                  at: {type: integer, description: Unix milliseconds}
                  turn: {type: integer}
                  reply: {type: object, description: "The model's `message`, whose `calls` have an `id`, a `name` and `arguments`"}
                  result:
                    type: object
                    required: [call]
                    properties:
                      call: {type: integer, description: An index into the calls of the latest reply}
                      text: {type: string}
                      isError: {type: boolean}
                      size: {type: integer}
                      blob: {type: string, description: Present if the text is not the whole result}
            children:
              type: array
              items:
                type: object
                additionalProperties: false
                required: [id, key, agent]
                properties: {id: {type: string}, key: {type: string}, agent: {type: string}, state: {$ref: "#/components/schemas/State"}}
    TaskPage:
      type: object
      additionalProperties: false
      required: [tasks, nextPageToken, pageSize, totalSize]
      properties:
        tasks: {type: array, items: {$ref: "#/components/schemas/Task"}}
        nextPageToken: {type: string, description: Empty on the last page}
        pageSize: {type: integer}
        totalSize: {type: integer}
    StreamResponse:
      type: object
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        task: {$ref: "#/components/schemas/Task"}
        statusUpdate:
          type: object
          additionalProperties: false
          required: [taskId, contextId, status]
          properties:
            taskId: {type: string}
            contextId: {type: string}
            status: {$ref: "#/components/schemas/Status"}
            metadata: {$ref: "#/components/schemas/Metadata"}
        artifactUpdate:
          type: object
          additionalProperties: false
          required: [taskId, contextId, artifact]
          properties:
            taskId: {type: string}
            contextId: {type: string}
            artifact: {$ref: "#/components/schemas/Artifact"}
            append: {type: boolean, description: "If absent, the artifact replaces any with its id"}
            lastChunk: {type: boolean}
            metadata: {$ref: "#/components/schemas/Metadata"}
    SendRequest:
      type: object
      required: [message]
      properties:
        tenant: {type: string}
        message: {$ref: "#/components/schemas/Message"}
        metadata: {$ref: "#/components/schemas/Metadata"}
        configuration:
          type: object
          properties:
            returnImmediately: {type: boolean}
            historyLength: {type: integer, minimum: 0}
            acceptedOutputModes: {$ref: "#/components/schemas/Strings"}
            taskPushNotificationConfig: {$ref: "#/components/schemas/PushConfig"}
    PushConfig:
      type: object
      required: [url]
      properties:
        id: {type: string, description: Derived from the URL if absent}
        taskId: {type: string}
        url: {type: string}
        token: {type: string, writeOnly: true}
        authentication:
          type: object
          required: [scheme]
          properties: {scheme: {type: string}, credentials: {type: string, writeOnly: true}}
    Card:
      type: object
      required: [name, description, version, supportedInterfaces, capabilities, defaultInputModes, defaultOutputModes, skills, url, preferredTransport, protocolVersion]
      properties:
        name: {type: string}
        description: {type: string}
        version: {type: string}
        supportedInterfaces:
          type: array
          items:
            type: object
            required: [url, protocolBinding, protocolVersion]
            properties: {url: {type: string}, protocolBinding: {type: string, enum: [HTTP+JSON, JSONRPC, GRPC]}, protocolVersion: {type: string}}
        capabilities: {type: object, additionalProperties: {type: boolean}}
        defaultInputModes: {$ref: "#/components/schemas/Strings"}
        defaultOutputModes: {$ref: "#/components/schemas/Strings"}
        skills:
          type: array
          items:
            type: object
            required: [id, name, description, tags]
            properties: {id: {type: string}, name: {type: string}, description: {type: string}, tags: {$ref: "#/components/schemas/Strings"}}
        securitySchemes: {type: object}
        securityRequirements: {type: array, items: {type: object}}
        signatures: {type: array, items: {type: object, required: [protected, signature]}}
        url: {type: string, description: The 0.3 endpoint}
        preferredTransport: {type: string, enum: [JSONRPC]}
        protocolVersion: {type: string, enum: [0.3.0]}
        security: {type: array, description: 0.3's securityRequirements, items: {type: object}}
    Details:
      type: array
      items:
        type: object
        required: ["@type", reason, domain]
        properties: {"@type": {type: string}, reason: {type: string}, domain: {type: string}}
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error:
          type: object
          additionalProperties: false
          required: [code, status, message, details]
          properties:
            code: {type: integer, description: The HTTP status}
            status: {type: string, description: The gRPC code's name}
            message: {type: string}
            details: {$ref: "#/components/schemas/Details"}
    RPCResponse:
      type: object
      additionalProperties: false
      required: [jsonrpc, id]
      oneOf: [required: [result], required: [error]]
      properties:
        jsonrpc: {type: string, enum: ["2.0"]}
        id: {description: The request's id byte for byte, nullable: true}
        result: {nullable: true}
        error:
          type: object
          additionalProperties: false
          required: [code, message]
          properties: {code: {type: integer}, message: {type: string}, data: {$ref: "#/components/schemas/Details"}}
    Model:
      type: object
      additionalProperties: false
      required: [id, object, created, owned_by]
      properties:
        id: {type: string}
        object: {type: string, enum: [model]}
        created: {type: integer}
        owned_by: {type: string}
        description: {type: string}
    ChatRequest:
      type: object
      description: Every other member of OpenAI's request is honoured, is refused with 400, or cannot change the answer. The reply's metadata names what was ignored.
      required: [messages]
      properties:
        model: {type: string, description: The agent's id}
        messages:
          type: array
          minItems: 1
          description: The last cannot be the assistant's. System and developer messages rank below the agent's own prompt.
          items:
            type: object
            required: [role]
            properties:
              role: {type: string, enum: [user, assistant, system, developer, tool]}
              tool_calls: &toolCalls
                type: array
                items:
                  type: object
                  required: [id, function]
                  properties:
                    id: {type: string}
                    function: {type: object, required: [name], properties: {name: {type: string}, arguments: {type: string}}}
              tool_call_id: {type: string}
              content: {description: "A string, or an array of text, image_url and file parts. Files are data URLs of the types in the agent's input_modes.", nullable: true}
        response_format:
          type: object
          description: Asks a model agent for an answer that is JSON.
          required: [type]
          properties:
            type: {type: string, enum: [text, json_object, json_schema]}
            json_schema: {type: object, properties: {schema: {type: object}}}
        tools: {type: array, maxItems: 128, items: {type: object}, description: Functions that the client runs. The agent needs enable_client_tools.}
        tool_choice: {description: "auto, none, required, a function or allowed_tools"}
        parallel_tool_calls: {type: boolean}
        temperature: {type: number, minimum: 0, maximum: 2}
        top_p: {type: number, minimum: 0, maximum: 1}
        max_tokens: {type: integer, minimum: 1}
        max_completion_tokens: {type: integer, minimum: 1}
        stop: {description: "A string, or up to 16"}
        stream: {type: boolean}
        stream_options: {type: object, properties: {include_usage: {type: boolean}}}
        metadata: {type: object, properties: {chat_session_id: {type: string}}}
    Completion:
      type: object
      additionalProperties: false
      required: [id, object, created, model, choices, usage]
      properties:
        id: {type: string}
        object: {type: string, enum: [chat.completion]}
        created: {type: integer}
        model: {type: string}
        choices:
          type: array
          items:
            type: object
            required: [index, message, finish_reason]
            properties:
              index: {type: integer}
              message: {type: object, required: [role, content], properties: {role: {type: string}, content: {type: string, nullable: true}, tool_calls: *toolCalls}}
              finish_reason: {type: string, enum: [stop, length, tool_calls]}
        usage: {type: object, required: [prompt_tokens, completion_tokens, total_tokens], additionalProperties: {type: integer}}
        metadata: {type: object, properties: {chat_session_id: {type: string}, ignored: {type: string}, tools_unavailable: {type: string}}}
    Health:
      type: object
      additionalProperties: false
      required: [status, timestamp, aura_version, a2a_server, session_store, reload]
      properties:
        status: {type: string, enum: [healthy, degraded]}
        timestamp: {type: string, format: date-time}
        aura_version: {type: string}
        a2a_server: {type: object, properties: {version: {type: string}}}
        reload:
          type: object
          required: [ok]
          properties:
            ok: {type: boolean}
            failed: {type: array, items: {type: string, enum: [agents, tenants, certificate]}}
        session_store:
          type: object
          required: [backend, ping]
          properties:
            backend: {type: string, enum: [memory, file, redis]}
            ping: {type: object, required: [ok], properties: {ok: {type: boolean}, latency_ms: {type: integer}, error: {type: string}}}
