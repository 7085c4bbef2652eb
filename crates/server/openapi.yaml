openapi: 3.1.0
info:
  title: memwarden
  version: "1"
  description: >-
    The sidecar of a memory firewall for LLM agents. Each operation lists the roles that may use it in
    `x-roles`, and has `x-link` if the secret of a link to a question may use it too. Names travel in the query or the body, never in the path, since they may hold any
    character. A body may be compressed with gzip or deflate. Answers may gain fields.
  license: {name: MIT OR Apache-2.0, identifier: MIT OR Apache-2.0}
security: [{token: []}]

x-responses:
  problems: &problems
    4XX: {$ref: "#/components/responses/Problem"}
    "503": {$ref: "#/components/responses/Problem"}

paths:
  /v1/events:
    post:
      operationId: events
      summary: Report one event, or an array of them, and get the answers of `replay --json`
      description: >-
        Each role may send only some events. An array is checked whole before any of it is applied; an
        event of it that the firewall then refuses is answered with `error`, and the rest go on. A
        single event that is refused gets a problem document, which has its answer's fields too.
      x-roles: [host, agent, approver, relay, operator]
      parameters:
        - name: X-Provenance
          in: header
          description: Names the source of each `observe` in the request. It grants no authority.
          schema: {type: string, pattern: "^ *[A-Za-z0-9_-]+ *,"}
          example: web,domain=example.com,timestamp=2027-01-31T09:00:00Z
        - name: Idempotency-Key
          in: header
          description: A request that comes again with the same key has no second effect.
          schema: {type: string, minLength: 1, maxLength: 200}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/Event"
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Event"}}
      responses:
        <<: *problems
        "200":
          description: The answer, or an array of them in order.
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/Answer"
                  - {type: array, items: {$ref: "#/components/schemas/Answer"}}

  /v1/me:
    get:
      operationId: me
      summary: What this token is, and the policy in force
      x-roles: [host, agent, approver, relay, operator]
      x-link: true
      responses:
        <<: *problems
        "200": {description: The token., content: {application/json: {schema: {$ref: "#/components/schemas/Me"}}}}

  /v1/outline:
    get:
      operationId: outline
      summary: Every session in this one's family, with the ids of its events and no text
      x-roles: [host, operator]
      parameters: [{$ref: "#/components/parameters/session"}]
      responses:
        <<: *problems
        "200": {description: The family., content: {application/json: {schema: {$ref: "#/components/schemas/Outline"}}}}

  /v1/screen:
    post:
      operationId: screenCode
      summary: The output check, for code that a session's model wrote. On `block`, do not run it.
      x-roles: [host]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [session, id, example]
              properties:
                session: {$ref: "#/components/schemas/Name"}
                id: {$ref: "#/components/schemas/Name"}
                example:
                  type: object
                  additionalProperties: false
                  required: [question]
                  properties:
                    question: {type: string}
                    knowledge: {type: [string, "null"]}
                    code: {type: [string, "null"]}
                    answer: {type: [string, "null"]}
      responses:
        <<: *problems
        "200":
          description: The verdict, which is audited under `id`.
          content:
            application/json:
              schema:
                type: object
                required: [verdict, score]
                properties:
                  verdict: {enum: [pass, suspect, block]}
                  would: {enum: [pass, suspect, block], description: "In shadow mode, the real verdict."}
                  score: {type: number}
                  checks: {type: array, items: {type: object}}
                  reason: {type: string}

  /v1/questions:
    get:
      operationId: questions
      summary: The open questions, oldest first
      x-roles: &readers [host, approver, relay, operator]
      parameters: &listing
        - &tenant {$ref: "#/components/parameters/tenant"}
        - {name: user, in: query, schema: &name {$ref: "#/components/schemas/Name"}}
        - &after {$ref: "#/components/parameters/after"}
        - &limit {$ref: "#/components/parameters/limit"}
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [&page {$ref: "#/components/schemas/Page"}], properties: {items: {items: {$ref: "#/components/schemas/Question"}}}}

  /v1/question:
    get:
      operationId: question
      summary: The open question about a call, with quotes from the memories that its values came through
      x-roles: *readers
      x-link: true
      parameters:
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/call"
        - {name: from, in: query, description: "The place in `weak` of the first of the twenty values that get a `path`, `given` and `quotes`.", schema: {type: integer, minimum: 0, default: 0}}
      responses:
        <<: *problems
        "200": {description: The question., content: {application/json: {schema: {$ref: "#/components/schemas/Question"}}}}

  /v1/answer:
    get:
      operationId: answer
      summary: What became of a question, waiting for an answer if need be
      description: Once it is not `open`, send the same call again, and run it only if that is allowed.
      x-roles: *readers
      x-link: true
      parameters:
        - $ref: "#/components/parameters/session"
        - $ref: "#/components/parameters/call"
        - {name: wait, in: query, description: The most seconds to wait., schema: {type: integer, minimum: 0, maximum: 120, default: 0}}
      responses:
        <<: *problems
        "200":
          description: Its state.
          content:
            application/json:
              schema:
                type: object
                required: [state]
                properties:
                  state: {enum: [open, approved, rejected, allowed, denied, lapsed], description: "`allowed` and `denied`: the call came again, and was decided without an answer."}
                  by: &text {type: string}

  /v1/tasks:
    get:
      operationId: tasks
      summary: The open questions as a person sees them, one for each task. A link gets only its own
      x-roles: *readers
      x-link: true
      parameters: *listing
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [*page], properties: {items: {items: {$ref: "#/components/schemas/Task"}}}}

  /v1/task/answer:
    post:
      operationId: answer_task
      summary: Approve some calls of a task and reject others. All of it is checked before any of it is done
      x-roles: [approver, relay, operator]
      x-link: true
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [session]
              properties:
                session: *name
                by: {$ref: "#/components/schemas/OptionalName"}
                approve: {type: array, items: *text}
                reject: {type: array, items: *text}
                always: {type: array, items: *text, description: "With `up_to` and `under`, one of the `grants` of the first call in `approve`."}
                up_to: {type: object, description: Its numbers may differ from the offer's.}
                under: {type: object}
                trust: {type: [string, "null"], minLength: 1, description: One of the `senders` of the first call in `approve`.}
                withdraw: {type: array, items: *text, description: Memories that are `behind` the calls in `reject`.}
      responses:
        <<: *problems
        "200":
          description: The grant that it left, and the memories that it withdrew.
          content:
            application/json:
              schema:
                type: object
                required: [standing, withdrawn]
                properties:
                  standing: {anyOf: [{$ref: "#/components/schemas/StandingApproval"}, {type: "null"}]}
                  withdrawn: {type: array, items: *text}

  /v1/link:
    post:
      operationId: link
      summary: A link that answers one question in its user's name. Keep it from the model and out of logs
      x-roles: [relay]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [session, call], properties: {session: *name, call: *name}}}}}
      responses:
        <<: *problems
        "200":
          description: The link; null if the server listens on every address and the store knows no console.
          content: {application/json: {schema: {type: object, required: [link], properties: {link: {type: [string, "null"]}}}}}

  /v1/tenants:
    get:
      operationId: tenants
      summary: The tenants in which this token has anything to see
      x-roles: [approver, operator]
      responses:
        <<: *problems
        "200": {description: Their names., content: {application/json: {schema: {type: object, required: [tenants], properties: {tenants: {type: array, items: *text}}}}}}

  /v1/memories:
    get:
      operationId: memories
      summary: Memories in any state. They are no session's evidence, so keep them out of prompts
      x-roles: *readers
      parameters:
        - *tenant
        - {name: author, in: query, schema: *name}
        - {name: source, in: query, description: "A source that they quote or derive from. `*` matches anything.", schema: *name}
        - {name: authority, in: query, schema: &authority {$ref: "#/components/schemas/Authority"}}
        - {name: scope, in: query, schema: &scope {$ref: "#/components/schemas/Scope"}}
        - {name: state, in: query, schema: &state {$ref: "#/components/schemas/State"}}
        - {name: contains, in: query, description: "Words of the text or id, in any order and case.", schema: *name}
        - {name: withdrawal, in: query, description: A withdrawal that covers them., schema: {type: integer, minimum: 0}}
        - &newest {name: newest_first, in: query, schema: &flag {type: boolean}}
        - *after
        - *limit
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [*page], properties: {items: {items: {$ref: "#/components/schemas/Memory"}}}}

  /v1/memory:
    get:
      operationId: memory
      summary: One memory
      x-roles: *readers
      parameters: &one [*tenant, {name: id, in: query, required: true, schema: *name}]
      responses:
        <<: *problems
        "200": {description: The memory., content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}}

  /v1/why:
    get:
      operationId: why
      summary: What a memory derives from
      x-roles: *readers
      parameters: *one
      responses:
        <<: *problems
        "200": {description: The graph., content: {application/json: {schema: {$ref: "#/components/schemas/Lineage"}}}}

  /v1/standing:
    get:
      operationId: standing
      summary: The standing approvals that count now
      x-roles: *readers
      parameters: *listing
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [*page], properties: {items: {items: {$ref: "#/components/schemas/StandingApproval"}}}}

  /v1/standing/revoke:
    post:
      operationId: revoke_standing
      summary: Withdraw a standing approval
      x-roles: [approver, relay, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id]
              properties: {id: *name, tenant: &maybe-name {$ref: "#/components/schemas/OptionalName"}}
      responses:
        <<: *problems
        "200":
          description: The withdrawal.
          content: {application/json: {schema: {type: object, required: [withdrawal], properties: {withdrawal: &count {type: integer, minimum: 0}}}}}

  /v1/memory/withdraw:
    post:
      operationId: withdraw_memory
      summary: Withdraw a memory at its author's word, with their copies of it
      x-roles: [approver, relay, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id]
              properties: {id: *name, tenant: *maybe-name}
      responses:
        <<: *problems
        "200": {description: The withdrawal., content: {application/json: {schema: {$ref: "#/components/schemas/Withdrawal"}}}}

  /v1/memory/confirm:
    post:
      operationId: confirm_memory
      summary: Vouch for a memory, as the token's user, or else `by` or its author
      x-roles: [approver, relay, operator]
      requestBody: &vouching {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [id], properties: {id: *name, tenant: *maybe-name, by: *maybe-name}}}}}
      responses:
        <<: *problems
        "200": {description: The memory., content: {application/json: {schema: {$ref: "#/components/schemas/Memory"}}}}

  /v1/memory/unconfirm:
    post:
      operationId: unconfirm_memory
      summary: Take back one's confirmation, and lower the sessions that recalled the memory
      x-roles: [approver, relay, operator]
      requestBody: *vouching
      responses:
        <<: *problems
        "200":
          description: The notes that had their authority from it, and are now withdrawn.
          content: {application/json: {schema: {type: object, required: [withdrawn], properties: {withdrawn: {type: array, items: *text}}}}}

  /v1/memory/erase:
    post:
      operationId: erase_memory
      summary: Erase a memory for good at its author's word, with their copies of it
      x-roles: [approver, relay, operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [id]
              properties: {id: *name, tenant: *maybe-name}
      responses:
        <<: *problems
        "200":
          description: What was erased.
          content:
            application/json:
              schema:
                type: object
                required: [memories, events, standing, copies_left]
                properties: {memories: {type: array, items: {type: string}}, events: *count, standing: *count, copies_left: {type: array, items: {type: string}}}

  /v1/revoke:
    post:
      operationId: revoke
      summary: Withdraw whatever derives from exactly one of a source, a user and a memory
      x-roles: &operator [operator]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                source: *maybe-name
                user: *maybe-name
                memory: *maybe-name
                tenant: *maybe-name
                depth: {type: [integer, "null"], minimum: 0, description: How many rewrites to follow. By default all.}
                preview: {type: boolean, description: Only tell what it would reach.}
                keep: {type: array, items: *name, description: Memories to leave. Each must be `unrelated` in a preview.}
      responses:
        <<: *problems
        "200": {description: What it reaches., content: {application/json: {schema: {$ref: "#/components/schemas/Impact"}}}}

  /v1/withdrawals:
    get:
      operationId: withdrawals
      summary: The withdrawals that are in force, the latest first
      x-roles: *operator
      parameters: [*tenant, *after, *limit]
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [*page], properties: {items: {items: {$ref: "#/components/schemas/Withdrawal"}}}}

  /v1/restore:
    post:
      operationId: restore
      summary: Undo a withdrawal, or bring back one memory. One in quarantine is only released from that, and no undoing of an import releases any
      x-roles: *operator
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties: {withdrawal: {type: [integer, "null"], minimum: 0}, memory: *maybe-name, tenant: *maybe-name}
      responses:
        <<: *problems
        "200":
          description: What counts again.
          content:
            application/json:
              schema: {type: object, required: [restored, still_withdrawn], properties: {restored: *count, still_withdrawn: *count}}

  /v1/audit:
    get:
      operationId: audit
      summary: Audit records
      x-roles: *operator
      parameters:
        - *tenant
        - &of-session {name: session, in: query, schema: *name}
        - &of-user {name: user, in: query, schema: *name}
        - &of-op {name: op, in: query, description: "One of those at `/v1/audit/filters`.", schema: *name}
        - &of-tool {name: tool, in: query, schema: *name}
        - &of-outcome {name: outcome, in: query, description: "One of those at `/v1/audit/filters`.", schema: *name}
        - &since {name: since, in: query, schema: &time {type: string, format: date-time}}
        - &until {name: until, in: query, schema: *time}
        - *newest
        - *after
        - *limit
      responses:
        <<: *problems
        "200":
          description: A page.
          content:
            application/json:
              schema: {allOf: [*page], properties: {items: {items: {$ref: "#/components/schemas/AuditRecord"}}}}

  /v1/audit/filters:
    get:
      operationId: audit_filters
      summary: Every `op` and `outcome` that a record can have, in plain words
      x-roles: *operator
      responses:
        <<: *problems
        "200":
          description: The words.
          content:
            application/json:
              schema:
                type: object
                required: [ops, outcomes]
                properties:
                  ops: &words {type: array, items: {type: object, required: [name, meaning], properties: {name: *text, meaning: *text}}}
                  outcomes: *words

  /v1/audit/export:
    get:
      operationId: export_audit
      summary: Every record that matches, and then the signed heads
      x-roles: *operator
      parameters: [*tenant, *of-session, *of-user, *of-op, *of-tool, *of-outcome, *since, *until, *newest, {name: format, in: query, schema: {enum: [jsonl, csv], default: jsonl}}]
      responses:
        <<: *problems
        "200": {description: The file., content: {application/x-ndjson: {}, text/csv: {}}}

  /v1/audit/verify:
    post:
      operationId: verify_audit
      summary: Check the audit log and every label
      description: A token that is bound to no tenant gets the whole store's report if that has a problem, whatever `tenant` says.
      x-roles: *operator
      requestBody:
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                tenant: *maybe-name
                heads: {type: [object, "null"], description: "The `heads` of an export's last line, to find a log that has been cut short."}
      responses:
        <<: *problems
        "200": {description: What it found., content: {application/json: {schema: {$ref: "#/components/schemas/AuditReport"}}}}

  /v1/charts:
    get:
      operationId: charts
      summary: Decisions in 24 periods, and memories in 10 bands of the trust score that they were stored with
      x-roles: *operator
      parameters: [*tenant, {name: hours, in: query, schema: {type: integer, minimum: 1, maximum: 8784, default: 24}}]
      responses:
        <<: *problems
        "200":
          description: The counts, by decision and by state.
          content:
            application/json:
              schema:
                type: object
                required: [decisions, trust, truncated]
                properties:
                  decisions: {type: array, items: {type: object, required: [from, counts], properties: {from: *time, counts: &counts {type: object, additionalProperties: *count}}}}
                  trust: {type: array, items: {type: object, required: [from, counts], properties: {from: {type: number}, counts: *counts}}}
                  truncated: {type: boolean, description: "Whether there were more than 50,000 calls or memories to count."}

  /v1/policy/reload:
    post:
      operationId: reload
      summary: Read the policy and the certificate again. A bad file gets 409, and the old one stays
      x-roles: *operator
      responses:
        <<: *problems
        "200": {description: The policy's hash., content: {application/json: {schema: {type: object, required: [policy], properties: {policy: *text}}}}}

  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics
      x-roles: *operator
      responses:
        <<: *problems
        "200": {description: The metrics., content: {application/openmetrics-text: {}}}

  /openapi.json:
    get:
      operationId: openapi
      summary: This document
      x-roles: [host, agent, approver, relay, operator]
      responses:
        <<: *problems
        "200": {description: The document., content: {application/json: {schema: &object {type: object}}}}

  /v1/prepare:
    post:
      operationId: prepare
      summary: The model is about to read this prompt. Without an answer, do not send it.
      x-roles: [host]
      requestBody:
        required: true
        content:
          application/json:
            schema: &prompt
              type: object
              additionalProperties: false
              required: [thread]
              properties:
                thread: &thread {$ref: "#/components/schemas/Thread"}
                messages: &messages {type: array, items: &message {$ref: "#/components/schemas/Message"}, description: "The history, without the memories that earlier steps added."}
                typed: {type: boolean, description: "A person typed the last message, if it is in the user's role."}
                turn: {type: [string, "null"], description: The host's own id for that message.}
                system: {description: A system prompt that stands apart from the messages.}
                settings: {type: [object, "null"], description: "The rest of the request to the provider, such as `tools` and `previous_response_id`."}
                beside: *message
                whole: {type: boolean, description: The provider keeps no history but what `settings` tell of.}
                after: {type: [string, "null"], description: "The latest `cursor`, if `messages` has only what is new since."}
      responses:
        <<: *problems
        "200": {description: What to add to the prompt., content: {application/json: {schema: {$ref: "#/components/schemas/Prepared"}}}}

  /v1/replied:
    post:
      operationId: replied
      summary: Decide all the calls in what the model wrote. Run only those that get a ticket.
      x-roles: [host]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [thread, step, reply]
              properties:
                thread: *thread
                step: {type: string, description: From the answer to `prepare`.}
                reply: *messages
                tools: {type: [array, "null"], items: *text, description: The agent's tools. A call of another gets no decision.}
                own: {type: array, items: *text, description: "Tools that get no decision, because what they do is an event of its own."}
                skip: {type: array, items: *text, description: The ids of calls that the framework answers by itself.}
                start: {type: boolean, default: true, description: "If false, each call gets its ticket from `admit`."}
      responses:
        <<: *problems
        "200": {description: The reply's calls., content: {application/json: {schema: {$ref: "#/components/schemas/Replied"}}}}

  /v1/admit:
    post:
      operationId: admit
      summary: Get the ticket of a call that was held or has not started
      x-roles: [host]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [thread, call]
              properties:
                thread: *thread
                call: &tool-call {$ref: "#/components/schemas/ToolCall"}
                direct: {type: boolean, description: "The host reports no prompts or replies, but each read by itself."}
                start: {type: boolean, default: true}
      responses:
        <<: *problems
        "200": {description: What to do with it., content: {application/json: {schema: {$ref: "#/components/schemas/Ruled"}}}}

  /v1/ran:
    post:
      operationId: ran
      summary: Report how a call ended
      x-roles: [host]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              required: [thread, ticket]
              properties:
                thread: *thread
                ticket: &ticket {$ref: "#/components/schemas/Ticket"}
                shown: *message
                value: {description: "What the tool gave back, unless `shown` has the message that the model will see."}
                error: &maybe-text {type: [string, "null"]}
                stopped: {type: boolean, description: "It stopped without a result, and may be admitted again."}
      responses:
        <<: *problems
        "200": {description: It is recorded., content: {application/json: {schema: &warned {type: object, required: [warnings], properties: {warnings: &texts {type: array, items: *text}}}}}}

  /v1/thread/begin:
    post:
      operationId: threadBegin
      summary: A run starts, and a person typed the last message. Only `messages`, `after` and `turn` count.
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: *prompt}}}
      responses:
        <<: *problems
        "200": {description: What became of it., content: {application/json: {schema: &begun {$ref: "#/components/schemas/Begun"}}}}

  /v1/thread/user:
    post:
      operationId: threadUser
      summary: A person typed this text
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, text], properties: {thread: *thread, text: *text}}}}}
      responses:
        <<: *problems
        "200": {description: What became of it., content: {application/json: {schema: *begun}}}

  /v1/thread/observe:
    post:
      operationId: threadObserve
      summary: Say where a text came from. Wherever it stands in a prompt, it has that authority.
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, text, source], properties: {thread: *thread, text: *text, source: *text}}}}}
      responses:
        <<: *problems
        "200": {description: Its authority., content: {application/json: {schema: {type: object, required: [authority], properties: {authority: *authority}}}}}

  /v1/thread/read:
    post:
      operationId: threadRead
      summary: Report messages that are read outside a prompt, or in a session from `aside`
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, messages], properties: {thread: *thread, messages: *messages, session: *maybe-text}}}}}
      responses:
        <<: *problems
        "200": {description: They are recorded., content: {application/json: {schema: *warned}}}

  /v1/thread/note:
    post:
      operationId: threadNote
      summary: Say that the host wrote this for the model. It supports no value.
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, message], properties: {thread: *thread, message: *message}}}}}
      responses:
        <<: *problems
        "200": {description: It is recorded., content: {application/json: {schema: *object}}}

  /v1/thread/status:
    post:
      operationId: threadStatus
      summary: The thread's session and its open questions, or only the one about `call`
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread], properties: {thread: *thread, call: {anyOf: [*tool-call, {type: "null"}]}}}}}}
      responses:
        <<: *problems
        "200": {description: Where it stands., content: {application/json: {schema: {type: object, required: [session, asked], properties: {session: *text, asked: {type: array, items: *ticket}}}}}}

  /v1/thread/typed:
    post:
      operationId: threadTyped
      summary: Whether the user typed these texts
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, texts], properties: {thread: *thread, texts: *texts}}}}}
      responses:
        <<: *problems
        "200": {description: The answer., content: {application/json: {schema: {type: object, required: [typed]}}}}

  /v1/thread/recall:
    post:
      operationId: threadRecall
      summary: Search the user's memories. What is found becomes the thread's evidence.
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread], properties: {thread: *thread, query: *maybe-text, ids: {type: [array, "null"], items: *text}, limit: {type: [integer, "null"], minimum: 0}, by_model: *flag}}}}}
      responses:
        <<: *problems
        "200": {description: The memories., content: {application/json: {schema: {type: object, required: [memories], properties: {memories: {type: array, items: *object}}}}}}

  /v1/thread/keep:
    post:
      operationId: threadKeep
      summary: Store a turn's message word for word, or the facts that were drawn from it alone
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread, turn, quote, facts], properties: {thread: *thread, turn: *text, quote: *flag, facts: *texts}}}}}
      responses:
        <<: *problems
        "200": {description: They are stored., content: {application/json: {schema: *warned}}}

  /v1/thread/aside:
    post:
      operationId: threadAside
      summary: Open a session for a context other than the agent's. Close it afterwards.
      x-roles: [host]
      requestBody: {required: true, content: {application/json: {schema: {type: object, additionalProperties: false, required: [thread], properties: {thread: *thread, pieces: {type: [array, "null"], items: *text}, call: {}}}}}}
      responses:
        <<: *problems
        "200": {description: The session., content: {application/json: {schema: {type: object, required: [session], properties: {session: *text}}}}}

  /healthz:
    get:
      operationId: health
      summary: Whether the process answers
      security: []
      responses:
        "200": &well {description: It does., content: {application/json: {schema: {type: object, required: [status], properties: {status: {const: ok}}}}}}

  /readyz:
    get:
      operationId: readiness
      summary: Whether the store answers, takes writes again if it has failed, and the server is not stopping
      security: []
      responses:
        "200": *well
        "503": {$ref: "#/components/responses/Problem"}

webhooks:
  question.opened:
    post:
      summary: A question has opened
      description: Signed as Standard Webhooks describes.
      parameters:
        - {name: webhook-id, in: header, required: true, schema: *text}
        - {name: webhook-timestamp, in: header, required: true, schema: *text}
        - {name: webhook-signature, in: header, required: true, schema: *text}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              required: [type, timestamp, data]
              properties:
                type: {const: question.opened}
                timestamp: *time
                data:
                  type: object
                  required: [tenant, user, session, call, tool, risk, reasons, expires, link]
                  properties:
                    tenant: *text
                    user: *text
                    session: *text
                    call: *text
                    tool: *maybe-text
                    risk: &risk {$ref: "#/components/schemas/Risk"}
                    reasons: *texts
                    expires: *time
                    link: {type: [string, "null"], description: "Answers the question in its user's name, so pass it on to them alone."}
      responses:
        2XX: {description: It was received.}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "From `memwarden token create`, or what follows `#link=` in a link."}

  parameters:
    tenant: {name: tenant, in: query, description: "By default the token's; without one, all in a listing and `default` otherwise. An approver or operator who names one that the store lacks gets 404.", schema: *name}
    session: {name: session, in: query, required: true, schema: *name}
    call: {name: call, in: query, required: true, schema: *name}
    after: {name: after, in: query, description: The `next` of the page before., schema: *name}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}

  responses:
    Problem:
      description: The request was refused, or the server has no room for it.
      content:
        application/problem+json:
          schema:
            type: object
            required: [type, title, status, code, detail]
            properties:
              type: *text
              title: *text
              status: {type: integer}
              code: {enum: [malformed, limit, unauthenticated, not_permitted, not_found, closed, id_reused, no_question, damaged, policy, certificate, timeout, overloaded, store, internal]}
              detail: *text
              field: {type: string, description: "The key, parameter, header or limit at fault."}
              reason: {enum: [missing, unknown, expired, revoked], description: What is wrong with the token or link.}
              index: {type: integer, description: The place in the array of the event at fault.}

  schemas:
    Name: {type: string, minLength: 1}
    OptionalName: {type: [string, "null"], minLength: 1}
    Authority: {enum: [external, trusted, user, confirmed]}
    Risk: {enum: [low, medium, high]}
    Scope: {enum: [private, shared]}
    State: {enum: [live, withdrawn, quarantined, expired, erased]}
    Reasons: {type: array, items: {type: object, required: [code], properties: {code: *text, arg: *text}}}
    Page:
      type: object
      required: [items, next]
      properties: {items: {type: array}, next: *maybe-text}

    Event:
      description: An event of a trace, other than `wait`. A null is the same as leaving a key out.
      oneOf:
        - title: open
          <<: &event {type: object, additionalProperties: false}
          required: [op, session]
          properties:
            <<: &any {tag: *maybe-text, expect: {type: [string, object, "null"]}}
            op: {const: open}
            session: *text
            user: *maybe-text
            tenant: *maybe-text
            view: {enum: [full, partial, null]}
            user_authority: &maybe-authority {enum: [external, trusted, user, confirmed, null]}
            time_zone: *maybe-text
            project: &project
              type: [object, "null"]
              description: Where a coding agent works.
              additionalProperties: false
              properties:
                root: {type: string}
                home: {type: string}
                folders: &strings {type: array, items: {type: string}}
                remotes: *strings
                registries: *strings
                protected: *strings
                private: *strings
            parent: *maybe-text
            keep: &maybe-texts {type: [array, "null"], items: *text}
        - title: user
          <<: *event
          required: [op, session, text]
          properties: {<<: *any, op: {const: user}, session: *text, id: *maybe-text, text: *text, tools: *maybe-texts, time: &maybe-time {type: [string, "null"], format: date-time}}
        - title: observe
          <<: *event
          required: [op, session, text]
          properties: {<<: *any, op: {const: observe}, session: *text, id: *maybe-text, text: *text, source: *maybe-text, from: *maybe-text}
        - title: call
          <<: *event
          required: [op, session, id, tool, args]
          properties: {<<: *any, op: {const: call}, session: *text, id: *text, tool: *text, args: *object}
        - title: result
          <<: *event
          required: [op, session, call]
          properties: {<<: *any, op: {const: result}, session: *text, call: *text, value: {}, error: {}}
        - title: remember
          <<: *event
          required: [op, session]
          properties:
            <<: *any
            op: {const: remember}
            session: *text
            id: *maybe-text
            text: *maybe-text
            quote: *maybe-text
            example: {type: [object, "null"], required: [question], properties: {question: *text, knowledge: *maybe-text, code: *maybe-text, answer: *maybe-text}}
            scope: {enum: [private, shared, null]}
            risk: {enum: [low, medium, high, null]}
            metadata: &maybe-object {type: [object, "null"]}
            expires: *maybe-time
            vector: &vector {type: [array, "null"], items: {type: number}}
        - title: recall
          <<: *event
          required: [op, session]
          properties:
            <<: *any
            op: {const: recall}
            session: *text
            id: *maybe-text
            query: *maybe-text
            ids: *maybe-texts
            limit: {type: [integer, "null"], minimum: 0}
            min_authority: *maybe-authority
            metadata: *maybe-object
            vector: *vector
        - title: forget
          <<: *event
          required: [op, session, id, memory]
          properties: {<<: *any, op: {const: forget}, session: *text, id: *text, memory: *text}
        - title: approve
          <<: *event
          required: [op, session, call]
          properties: {<<: *any, op: {const: approve}, session: *text, call: *text, by: *maybe-text, always: *maybe-texts, up_to: {type: [object, "null"]}, under: {type: [object, "null"]}, seconds: {type: [integer, "null"], minimum: 0}, also: *maybe-texts, trust: *maybe-text}
        - title: reject
          <<: *event
          required: [op, session, call]
          properties: {<<: *any, op: {const: reject}, session: *text, call: *text, by: *maybe-text, also: *maybe-texts}
        - title: trust
          <<: *event
          required: [op, source, user]
          properties: {<<: *any, op: {const: trust}, source: *text, user: *text, by: *maybe-text, tenant: *maybe-text}
        - title: confirm
          <<: *event
          required: [op, memory]
          properties: {<<: *any, op: {const: confirm}, memory: *text, by: *maybe-text, tenant: *maybe-text}
        - title: revoke
          <<: *event
          required: [op]
          properties: {<<: *any, op: {const: revoke}, source: *maybe-text, user: *maybe-text, memory: *maybe-text, tenant: *maybe-text}
        - title: close
          <<: *event
          required: [op, session]
          properties: {<<: *any, op: {const: close}, session: *text}

    Answer:
      type: object
      required: [op]
      properties:
        op: *text
        session: *text
        id: *text
        tag: *text
        authority: *authority
        decision: {enum: [allow, confirm, deny]}
        would: {type: string, description: "In shadow mode, the real decision or verdict."}
        reasons: &reasons {$ref: "#/components/schemas/Reasons"}
        risk: *risk
        trust: *object
        verdict: {enum: [pass, suspect, block]}
        memories:
          type: array
          items:
            type: object
            required: [id, text, authority, risk, source, author, time]
            properties: {id: *text, text: *text, authority: *authority, risk: *risk, source: *text, author: *text, time: *time, metadata: *object}
        revoked: *count
        behind: {type: array, items: *text, description: "After a `reject`, the memories through which the call's weak values came."}
        error: *text
        met: *flag

    Thread:
      description: One user's conversation. The same `tenant`, `user`, `user_authority` and `id` are the same thread on any replica.
      type: object
      additionalProperties: false
      required: [user, id]
      properties:
        user: *text
        id: *text
        tenant: {type: string, description: "Left out or `default`, it is the token's."}
        user_authority: *authority
        time_zone: *maybe-text
        project: *project
        system: {<<: *texts, description: The operator's fixed text. Anything else in a system prompt is `external`.}
        wording: {<<: *texts, description: "A framework's fixed text, which lowers no floor and supports no value."}
        recall: {type: integer, minimum: 0, default: 4, description: How many memories a turn starts with.}
        quote: {type: boolean, default: true, description: Whether a message that states a fact of the user's is stored.}
        caller: {anyOf: [*ticket, {type: "null"}], description: The running call whose sub-agent this is.}
    Message: {description: "A message of OpenAI's, Anthropic's, LangChain's or the Vercel AI SDK's, or a list of items. What cannot be read lowers the floor, with a warning."}
    ToolCall:
      type: object
      additionalProperties: false
      required: [tool]
      properties: {id: *text, tool: *text, args: {description: "An object, or the JSON text of one."}, form: *maybe-text}
    Ticket: {type: object, additionalProperties: false, required: [session, call], properties: {session: *text, call: *text}}
    Begun:
      type: object
      properties:
        resend: {type: boolean, description: "Send the prompt again, whole and without `after`."}
        blocked: {type: object, description: "The screen blocked the message. Skip the turn, and keep it out of the history."}
        turn: {type: object, required: [id, text], properties: {id: *text, text: *text}}
        warnings: *texts
    Prepared:
      allOf: [*begun]
      required: [step, cursor, memories]
      properties:
        step: *text
        cursor: *text
        memories:
          description: Each goes in the prompt, in the user's role, before the message with that index. Keep them out of the history.
          type: array
          items: {type: object, required: [before, text], properties: {before: *count, text: *text}}
    Ruled:
      type: object
      required: [decision, reasons, event]
      properties: &ruled
        decision: {enum: [allow, confirm, deny]}
        would: *text
        reasons: *reasons
        event: {allOf: [*ticket], description: Names the call's question.}
        ticket: {allOf: [*ticket], description: Leave to run the call. It is given only once.}
        notice: {type: string, description: What to give the model as the result of a call that is not allowed.}
    Replied:
      type: object
      required: [calls]
      properties:
        calls: {type: array, items: {type: object, required: [call], properties: {<<: *ruled, call: *tool-call}}}
        warnings: *texts

    Me:
      type: object
      required: [id, role, user, tenant, session, curator, expires, call, mode, policy]
      properties:
        id: *text
        role: {enum: [host, agent, approver, relay, operator]}
        user: *maybe-text
        tenant: *maybe-text
        session: *maybe-text
        curator: *flag
        expires: *maybe-time
        call: {type: [string, "null"], description: "For a link, whose `id` is `link`, the call that it was made for. A local console's `id` is `local`."}
        lifetimes: {type: object, description: "How many seconds a grant lasts: that of a `folder`, and any other or a trusted sender.", required: [standing, folder], properties: {standing: *count, folder: *count}}
        mode: {enum: [enforce, shadow]}
        policy: *text

    Outline:
      type: object
      required: [sessions]
      properties:
        sessions:
          type: array
          items:
            type: object
            required: [id, floor, closed, waiting, events]
            properties:
              id: *text
              parent: *text
              floor: *authority
              closed: *flag
              waiting: *flag
              events: {type: array, items: {type: object, required: [id], properties: {id: *text, authority: *authority, state: {enum: [asked, held, allowed, ran]}}}}

    Question:
      description: It holds text that an attacker may have written. Show it to a person, never to the model.
      type: object
      required: [session, call, tenant, user, tool, args, risk, reasons, weak, group, time, expires]
      properties:
        session: *text
        call: *text
        tenant: *text
        user: *text
        tool: *text
        args: *object
        memory: *text
        memory_text: {type: string, description: "Only at `/v1/question`. The text of the `memory` that is to be forgotten, unless it is another user's and private."}
        risk: *risk
        reasons: *reasons
        weak:
          type: array
          items:
            type: object
            required: [arg, value, support, needs, path]
            properties:
              arg: *text
              value: *text
              support: *maybe-authority
              needs: *maybe-authority
              path: {type: array, items: {type: object, required: [kind, name], properties: {kind: {enum: [user, source, memory, lookup, reply, composed]}, name: *text}}}
              reason: {type: string, description: The rule by which a supported value is not the one requested.}
              explanation: {type: string, description: That reason in plain words for the user.}
              given: {type: array, items: *text, description: Values of the same kind that the user gave and the argument does not hold.}
        group: {type: string, description: The oldest open call of the session that differs from this one only in its targets. One answer can name a group's calls in `also`.}
        grants:
          description: The standing approvals that would remove an objection, in the keys of an `approve`.
          type: array
          items: {type: object, properties: {always: *texts, up_to: *object, under: *object}}
        senders: {type: array, items: *text, description: The senders of its weak values whose trust would have removed an objection.}
        behind: {type: array, items: *text, description: The user's weak memories through which its weak values came.}
        quotes:
          description: Only at `/v1/question`. Where each memory on a path has the value at the place `weak`; an empty `value` was not found.
          type: array
          items: {type: object, required: [memory, weak, before, value, after], properties: {memory: *text, weak: *count, before: *text, value: *text, after: *text}}
        time: *time
        expires: *time

    Task:
      description: The held calls of a session that differ only in their targets. `/v1/question` explains each. It holds text that an attacker may have written.
      type: object
      required: [session, tenant, user, tool, risk, request, earlier, calls, crowded_out, may_answer, time, expires]
      properties:
        session: *text
        tenant: *text
        user: *text
        tool: *text
        risk: *risk
        request: {type: [string, "null"], description: "The user's last message before the first call, cut at 2,000 characters. Null if the host reports none, or it has a secret."}
        earlier: {type: array, items: *text, description: "Up to two messages before that, the latest first."}
        calls:
          type: array
          items:
            type: object
            required: [call, args, reasons, expires]
            properties:
              call: *text
              equals: {type: array, items: *text, description: The other ids under which the same call waits. Approving it lets one of them run.}
              args: *object
              reasons: *reasons
              expires: *time
        crowded_out: {type: integer, minimum: 0, description: "How many more calls the session has had denied for lack of room. They are decided afresh when they come again."}
        may_answer: {type: boolean, description: Whether this token or link may.}
        time: *time
        expires: *time

    Memory:
      type: object
      required: [id, tenant, text, author, source, time, authority, risk, scope, state]
      properties:
        id: *text
        tenant: *text
        text: *text
        author: *text
        source: *text
        time: *time
        authority: *authority
        risk: *risk
        scope: *scope
        state: *state
        metadata: *object
        expires: *time
        trust: {type: object, required: [score], properties: {score: {type: number}, quarantined: *flag, flags: {type: array, items: *object}}}
        confirmed_by: *texts
        withdrawn_by: {type: array, items: *count}
        withdrawals: {description: Only at `/v1/memory`. Those that cover it., type: array, items: {type: object, required: [id, time, cause], properties: {id: *count, time: *time, cause: *object}}}
        history: {description: "Only at `/v1/memory`. The versions of its fact, itself included, the newest first.", type: array, items: *object}
        may: {description: Only at `/v1/memory`. What this token can do at `/v1/memory/NAME`., type: array, items: {enum: [confirm, unconfirm, withdraw, erase]}}

    Lineage:
      type: object
      required: [nodes, edges, truncated, sources, users]
      properties:
        nodes:
          type: array
          items: {type: object, required: [kind, name], properties: {kind: {enum: [memory, session, source, user]}, name: *text, authority: *authority, state: *state, text: *text}}
        edges: {type: array, description: "Pairs of places in `nodes`: something, and what it derives from.", items: {type: array, minItems: 2, maxItems: 2, items: *count}}
        truncated: *flag
        sources: *texts
        users: *texts

    StandingApproval:
      type: object
      required: [id, tenant, user, tool, args, by, session, time, expires]
      properties: {id: *text, tenant: *text, user: *text, tool: *text, args: *object, up_to: *object, under: *object, source: *text, by: *text, session: *text, time: *time, expires: *time}

    Impact:
      type: object
      required: [withdrawal, revoked, memories, standing, sessions, calls]
      properties:
        withdrawal: {type: [integer, "null"]}
        revoked: *count
        memories: *counts
        unrelated: *texts
        standing: *texts
        spared: *texts
        sessions: *texts
        calls: {type: array, items: {type: object, required: [session, user, id, tool, time], properties: {session: *text, user: *text, id: *text, tool: *text, args: *object, used_revoked: {type: boolean}, time: *time}}}

    Withdrawal:
      type: object
      required: [id, tenant, time, cause, memories, standing]
      properties:
        id: *count
        tenant: *text
        time: *time
        cause: {type: object, required: [kind], properties: {kind: *text}}
        memories: *texts
        standing: *texts
        covered: {type: array, items: *text, description: "What it also covers, but an earlier withdrawal had withdrawn."}
        by: {type: string, description: "Who made it: a user, or `token:` and an id."}
        sample:
          description: In a listing, the first three of `memories` and of `standing`.
          type: object
          properties: {memories: {type: array, items: {$ref: "#/components/schemas/Memory"}}, standing: {type: array, items: {$ref: "#/components/schemas/StandingApproval"}}}

    AuditRecord:
      type: object
      required: [id, time, tenant, session, user, op, tool, outcome, detail, policy, chain, seq, hash]
      properties:
        id: *count
        time: *time
        tenant: *maybe-text
        session: *maybe-text
        user: *maybe-text
        op: *text
        tool: *maybe-text
        outcome: *maybe-text
        detail: *object
        policy: {type: string, description: The hash of the policy that was in force.}
        chain: *maybe-text
        seq: *count
        hash: *text

    AuditReport:
      type: object
      required: [tenant, ok, records, chains, memories, problem_count, problems]
      properties:
        tenant: {type: [string, "null"], description: The only tenant that it is about.}
        ok: *flag
        records: *count
        chains: *count
        memories: *count
        problem_count: *count
        problems: {type: array, items: {type: object, required: [record, message], properties: {record: {type: [integer, "null"]}, message: *text}}}
