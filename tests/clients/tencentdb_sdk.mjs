// Calls every data-plane method of TencentDB's SDK, and its transport for the offload routes.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const { SDK, ENDPOINT, KEY, ATOM } = process.env;
const sdk = await import(pathToFileURL(SDK));
const { HttpTransport, MemoryClient, MetadataClient, SkillClient, SkillErrorCode } = sdk;

const ids = { teamId: "team-k3x9q2m7ab", agentId: "agt-p0w8e7r6ty", userId: "usr-z1x2c3v4bn" };
const config = { endpoint: ENDPOINT, apiKey: KEY, serviceId: "default", rejectUnauthorized: true, ...ids };
const uncalled = new Set();

function watched(client, notRoutes) {
  const methods = Object.getOwnPropertyNames(Object.getPrototypeOf(client));
  for (const name of methods.filter((each) => !["constructor", ...notRoutes].includes(each))) {
    uncalled.add(name);
  }
  return new Proxy(client, { get: (target, name) => (uncalled.delete(name), target[name]) });
}

const column = (rows, name) => rows.map((row) => row[name]);

const memory = watched(new MemoryClient({ ...config, sessionId: "s" }), ["withIsolation"]);
const said = [
  { role: "user", content: "发布分支从不压缩合并。", timestamp: "2026-04-10T01:30:00.000Z" },
  { role: "assistant", content: "I will use a merge commit.", timestamp: "2026-04-10T01:30:04.000Z" },
];
const { accepted_ids: messageIds } = await memory.addConversation({ messages: said });
const { messages, total } = await memory.queryConversation({ limit: 1, offset: 1 });
assert.deepEqual([messages[0].content, messages[0].timestamp, total], [said[0].content, said[0].timestamp, 2]);
assert.equal((await memory.searchConversation({ query: "merge commit" })).messages[0].id, messageIds[1]);
assert.equal((await memory.withIsolation({ userId: "another" }).countConversation()).total, 0);
assert.equal((await memory.deleteConversation({ message_ids: [messageIds[0]] })).deleted_count, 1);
assert.equal((await memory.countConversation()).total, 1);

await memory.updateAtomic({ id: ATOM, content: "Staging is reset on Fridays." });
assert.deepEqual(column((await memory.queryAtomic()).items, "content"), ["Staging is reset on Fridays."]);
assert.deepEqual(column((await memory.searchAtomic({ query: "staging" })).items, "id"), [ATOM]);
assert.equal((await memory.deleteAtomic({ ids: [ATOM] })).deleted_count, 1);
assert.equal((await memory.countAtomic()).total, 0);

await memory.writeScenario({ path: "ops/release.md", content: "Tag first.", summary: "Releases" });
assert.deepEqual(column((await memory.listScenarios({ path_prefix: "ops/" })).entries, "summary"), ["Releases"]);
assert.equal((await memory.readScenario({ path: "ops/release.md" })).content, "Tag first.");
await memory.rmScenario({ path: "ops/release.md" });
assert.equal((await memory.countScenario()).total, 0);

await memory.writeCore({ content: "Prefers short answers." });
assert.equal((await memory.readCore()).content, "Prefers short answers.");
const cleared = await memory.clearChatMemory({ memory_ids: [`chat_memory-${ids.teamId}-${ids.agentId}`] });
assert.deepEqual([cleared.items[0].l0_deleted, cleared.items[0].profile_deleted], [1, 1]);
assert.equal((await memory.countCore()).total, 0);

const skills = watched(new SkillClient(config), ["withDefaults", "ids"]);
const text = (body) => `---\nname: release\ndescription: When releasing\n---\n${body}\n`;
const script = SkillClient.encodeUtf8("scripts/go.sh", "make\n", { is_executable: true });
const { skill_id } = await skills.create({ name: "release", content: text("Tag."), resources: [script] });
const at = (expected_version) => ({ skill_id, expected_version });
await skills.update({ ...at(1), content: text("Tag, then push.") });
await assert.rejects(skills.update({ ...at(1), content: text("Late.") }), {
  code: SkillErrorCode.VERSION_STALE,
  details: { current_version: 2 },
});
await skills.patch({ ...at(2), old_string: "push", new_string: "publish" });
await skills.writeFiles({ ...at(3), files: [SkillClient.encodeBase64("a.bin", Uint8Array.of(255, 0))] });
await skills.removeFiles({ ...at(4), paths: [script.path] });
const head = await skills.get({ skill_id });
assert.deepEqual([head.content, column(head.manifest, "path")], [text("Tag, then publish."), ["a.bin"]]);
assert.equal((await skills.readFile({ skill_id, path: "a.bin", encoding: "base64" })).content, "/wA=");
assert.deepEqual(column((await skills.versions({ skill_id })).items, "version"), [5, 4, 3, 2, 1]);
assert.deepEqual(column((await skills.search({ query: "publish", mode: "hybrid" })).items, "name"), ["release"]);
assert.match((await skills.listing()).listing, /- release: When releasing/);
assert.equal((await skills.delete(at(5))).archived, true);

const steps = (goal) => [
  { role: "user", content: goal },
  { role: "tool_call", tool_name: "bash", tool_call_id: "1", content: '{"command": "make docs"}' },
  { role: "tool_result", tool_call_id: "1", content: "Built." },
];
const session = { session_id: "s", team_id: ids.teamId, agent_id: ids.agentId, user_id: ids.userId };
assert.equal((await skills.extract({ messages: steps("Build the docs") })).ok, true);
await skills.conversationAdd({ ...session, messages: steps("Check the docs") });
assert.equal((await skills.conversationForceArchive(session)).status, "archived");
assert.deepEqual(column((await skills.list()).items, "name"), ["check-the-docs", "build-the-docs"]);

const transport = new HttpTransport(config);
const offload = (route, body) => transport.post(`/v2/offload/${route}`, { session_id: "long", ...body });
const output = "test_cart.py passed\n".repeat(500);
const pair = { tool_name: "bash", tool_call_id: "c1", params: { command: "pytest" }, result: output };
await offload("ingest", { tool_pairs: [{ ...pair, timestamp: new Date().toISOString() }] });
const canvas = await offload("query-mmd", { limit: 1 });
assert.equal(canvas.mmds[0].filename, canvas.current_mmd);
assert.match(canvas.mmds[0].content, /pytest/);
const call = { id: "c1", type: "function", function: { name: "bash", arguments: '{"command": "pytest"}' } };
const history = [
  { role: "user", content: "Run the tests." },
  { role: "assistant", tool_calls: [call] },
  { role: "tool", tool_call_id: "c1", content: output },
  ...Array.from({ length: 20 }, (_, n) => ({ role: n % 2 ? "user" : "assistant", content: `Step ${n}.` })),
];
const compacted = await offload("compact", { messages: history, ratio: 0.6, context_window: 5000, total_tokens: 3000 });
assert.ok(compacted.messages.find((each) => each.role === "tool").content.startsWith("[Offloaded Tool Result"));

await assert.rejects(new MetadataClient({ ...config, userKey: KEY }).createUser({ username: "x" }), { code: 403 });
await assert.rejects(new MemoryClient({ ...config, apiKey: "old" }).readCore(), { code: 401 });
assert.deepEqual([...uncalled], []);
