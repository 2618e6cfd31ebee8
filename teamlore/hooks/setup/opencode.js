// Written by `teamlore connect opencode`, which replaces it, and whose `--undo` removes it.
// It hands OpenCode's events to `teamlore hook`, in the form that Claude Code gives them.
import { spawn } from "node:child_process"

const HOOK = {}

// Never fails, and gives {} unless the hook answers.
function run(event) {
  return new Promise((resolve, reject) => {
    const [program, ...args] = HOOK.command
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], timeout: HOOK.seconds * 1000 })
    let output = ""
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text))
    child.on("error", reject).on("close", () => resolve(output))
    child.stdin.on("error", reject).end(JSON.stringify(event))
  })
    .then(JSON.parse)
    .catch(() => ({}))
}

export const Teamlore = async ({ client, directory }) => {
  const sessions = new Map()
  const running = new Set()
  let providers = {}

  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const found = await client.session.get({ path: { id } }).catch(() => ({}))
      if (!sessions.has(id)) sessions.set(id, { parent: found.data?.parentID })
    }
    return sessions.get(id)
  }

  async function ask(id, name, fields) {
    const { parent, provider } = await sessionOf(id)
    const { baseURL, apiKey } = providers[provider]?.options ?? {}
    if (name !== "PostCompact") await sessions.get(id).compaction
    const answer = await run({
      hook_event_name: name,
      session_id: parent ?? id,
      agent_id: parent && id,
      cwd: directory,
      provider: { base_url: baseURL, key_start: apiKey?.slice(0, 7) },
      ...fields,
    })
    if (answer.systemMessage) {
      client.tui.showToast({ body: { message: answer.systemMessage, variant: "warning" } }).catch(() => {})
    }
    // A plugin cannot answer in the model's place. The answer may quote memory, so it is fenced as data.
    if (answer.reason) {
      const quoted = answer.reason.replaceAll("<", "&lt;")
      const request = "Teamlore has run this command. Show the user its answer, and do nothing else."
      return `${request}\n<teamlore-memory>\n${quoted}\n</teamlore-memory>`
    }
    return answer.hookSpecificOutput?.additionalContext
  }

  async function capture(id) {
    const session = sessions.get(id)
    const first = session?.firstUncaptured
    if (!first) return
    session.firstUncaptured = undefined
    const { data } = await client.session.messages({ path: { id } })
    await ask(id, "Stop", { messages: data.filter(({ info }) => info.time.created >= first) })
  }

  function inBackground(work) {
    const done = work.catch(() => {}).finally(() => running.delete(done))
    running.add(done)
  }

  return {
    config: async (config) => {
      providers = config.provider ?? {}
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await sessionOf(sessionID)
      session.provider = message.model?.providerID
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic)
      if (session.parent || !typed.length) return
      session.firstUncaptured ??= message.time.created
      const text = await ask(sessionID, "UserPromptSubmit", {
        prompt: typed.map((part) => part.text).join("\n\n"),
        attachments: parts.map((part) => ({ file_path: part.source?.path })),
      })
      // Parts are ordered by id.
      const id = `${parts.at(-1).id ?? `prt_${message.id}`}m`
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true })
    },

    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const fields = { tool_name: tool, tool_input: args, tool_response: result?.output ?? result?.content }
      const text = await ask(sessionID, "PostToolUse", fields)
      if (text && typeof result?.output === "string") result.output += `\n\n${text}`
      else if (text) result?.content?.push({ type: "text", text })
    },

    event: async ({ event: { type, properties } }) => {
      if (type === "session.idle") inBackground(capture(properties.sessionID))
      if (type === "session.compacted") {
        const session = await sessionOf(properties.sessionID)
        inBackground((session.compaction = ask(properties.sessionID, "PostCompact")))
      }
    },

    // `opencode run` ends as soon as the model has answered.
    dispose: async () => {
      for (const id of sessions.keys()) inBackground(capture(id))
      await Promise.all(running)
    },
  }
}
