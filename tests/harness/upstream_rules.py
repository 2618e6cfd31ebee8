"""What the real providers refuse with a 400."""

import hashlib
import json

BINDING_BETA = "thinking-binding-controls-2026-08-01"


class Refused(Exception):
    pass


def blocks(content):
    """Content as the model sees it: a string is a text block, and cache markers do not count."""
    content = [{"type": "text", "text": content}] if isinstance(content, str) else content or []
    return [{name: value for name, value in block.items() if name != "cache_control"} for block in content]


def signature(asked, count=None):
    """Binds thinking to the system prompt, the tools and the first `count` messages."""
    system = [
        b for b in blocks(asked.get("system")) if not b["text"].startswith("x-anthropic-billing-header")
    ]
    said = [
        (message["role"], block)
        for message in asked.get("messages", [])[:count]
        for block in blocks(message.get("content"))
        if block["type"] != "thinking"
    ]
    prefix = json.dumps([system, blocks(asked.get("tools")), said], sort_keys=True)
    return hashlib.sha256(prefix.encode()).hexdigest()


def check_messages(asked, headers, known_ids):
    binding = (asked.get("thinking") or {}).get("block_binding")
    if binding and BINDING_BETA not in headers.get("anthropic-beta", "").replace(" ", "").split(","):
        raise Refused("thinking.block_binding: Extra inputs are not permitted")
    drops = (binding or {}).get("prefix_mismatch_behavior") == "drop_block"
    messages, awaited, server_tools = asked["messages"], set(), set()
    for index, message in enumerate(messages):
        content = blocks(message["content"])
        if message["role"] == "system":
            roles = [other["role"] for other in messages[max(index - 1, 0) : index + 2]]
            if index == 0 or roles[0] == "assistant" or roles[2:] == ["user"]:
                raise Refused(f"messages.{index}: a system message must follow a user turn and end it")
            continue
        results = [block.get("tool_use_id") for block in content if block["type"] == "tool_result"]
        if {block.get("tool_use_id") for block in content[: len(results)]} != awaited:
            raise Refused(f"messages.{index}: `tool_use` ids were found without `tool_result` blocks after")
        if message["role"] == "user" and server_tools and len(content) > len(results):
            raise Refused(f"messages.{index}: only `tool_result` blocks may follow a pending server tool")
        awaited = {block["id"] for block in content if block["type"] == "tool_use"}
        server_tools |= {block["id"] for block in content if block["type"] == "server_tool_use"}
        server_tools -= {block.get("tool_use_id") for block in content}
        for block in content:
            if block["type"] == "text" and not block["text"]:
                raise Refused(f"messages.{index}: text content blocks must be non-empty")
            if block["type"] == "thinking" and not drops and block["signature"] != signature(asked, index):
                raise Refused(
                    f"messages.{index}.content.0: Invalid `signature` in `thinking` block. "
                    "The block is bound to a different conversation."
                )


def check_chat(asked, headers, known_ids):
    awaited = set()
    for message in [*asked["messages"], {"role": "end"}]:
        if message["role"] == "tool" and message["tool_call_id"] in awaited:
            awaited.remove(message["tool_call_id"])
        elif message["role"] == "tool" or awaited:
            raise Refused("An assistant message with 'tool_calls' must be followed by its tool messages.")
        else:
            awaited = {call["id"] for call in message.get("tool_calls") or []}


def check_responses(asked, headers, known_ids):
    previous = asked.get("previous_response_id")
    if previous and previous not in known_ids:
        raise Refused(f"Previous response with id '{previous}' not found.")
    awaited = set()
    for item in [] if isinstance(asked.get("input"), str) else asked.get("input") or []:
        kind = item.get("type", "message")
        if kind == "item_reference" and item["id"] not in known_ids:
            raise Refused(f"Item with id '{item['id']}' not found.")
        if kind == "function_call":
            awaited.add(item["call_id"])
        elif kind == "function_call_output":
            if item["call_id"] not in awaited and not (previous or asked.get("conversation")):
                raise Refused(f"No tool call found for function call output with call_id {item['call_id']}.")
            awaited.discard(item["call_id"])
        elif awaited and item.get("role") == "user":
            break
    if awaited:
        raise Refused(f"No tool output found for function call {min(awaited)}.")


CHECKS = {"messages": check_messages, "chat": check_chat, "responses": check_responses}
