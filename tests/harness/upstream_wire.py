"""How each protocol writes a reply. It shares no code with the proxy, so that it can check it."""

import json
from itertools import zip_longest


def compact(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def event(kind, **fields):
    return f"event: {kind}\ndata: {compact({'type': kind, **fields})}\n\n"


def pieces(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def interleaved(reply):
    """Fragments of all the calls' arguments, each with its call's number, taking turns."""
    each = [[(n, piece) for piece in pieces(compact(c.arguments), 5)] for n, c in enumerate(reply.calls)]
    return [fragment for row in zip_longest(*each) for fragment in row if fragment]


class Messages:
    failure = event("error", error={"type": "overloaded_error", "message": "Overloaded"})

    def __init__(self, reply, asked, serial, signature):
        self.reply, self.asked, self.serial, self.signature = reply, asked, serial, signature

    @staticmethod
    def error(message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def whole(self):
        reply, content = self.reply, []
        if reply.thinking is not None:
            content.append({"type": "thinking", "thinking": reply.thinking, "signature": self.signature})
        if reply.text:
            content.append({"type": "text", "text": reply.text})
        for n, call in enumerate(reply.calls):
            call_id = f"toolu_{self.serial}_{n}"
            content.append({"type": "tool_use", "id": call_id, "name": call.name, "input": call.arguments})
        return {
            "id": f"msg_{self.serial}",
            "type": "message",
            "role": "assistant",
            "model": self.asked.get("model"),
            "content": content,
            "stop_reason": "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": reply.input_tokens, "output_tokens": 5},
        }

    def events(self):
        whole = self.whole()
        yield event("message_start", message=whole | {"content": [], "stop_reason": None})
        yield event("ping")
        empty = {"thinking": "", "signature": "", "text": "", "input": {}}
        first_call = len(whole["content"]) - len(self.reply.calls)
        for index, block in enumerate(whole["content"]):
            begun = {name: empty.get(name, value) for name, value in block.items()}
            yield event("content_block_start", index=index, content_block=begun)
            for name in ("thinking", "text", "signature"):
                for piece in pieces(block.get(name, ""), 999 if name == "signature" else self.reply.piece):
                    delta = {"type": f"{name}_delta", name: piece}
                    yield event("content_block_delta", index=index, delta=delta)
            if index < first_call:
                yield event("content_block_stop", index=index)
        for n, piece in interleaved(self.reply):
            delta = {"type": "input_json_delta", "partial_json": piece}
            yield event("content_block_delta", index=first_call + n, delta=delta)
        for index in range(first_call, len(whole["content"])):
            yield event("content_block_stop", index=index)
        delta = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
        yield event("message_delta", delta=delta, usage={"output_tokens": 5})
        yield event("message_stop")


class Chat(Messages):
    failure = 'data: {"error":{"type":"server_error","message":"Overloaded"}}\n\n'

    @staticmethod
    def error(message):
        return {"error": {"type": "invalid_request_error", "message": message, "param": None, "code": None}}

    def whole(self):
        reply = self.reply
        message = {"role": "assistant", "content": reply.text or None}
        if reply.thinking is not None:
            message["reasoning_content"] = reply.thinking
        for n, call in enumerate(reply.calls):
            function = {"name": call.name, "arguments": compact(call.arguments)}
            made = {"id": f"call_{self.serial}_{n}", "type": "function", "function": function}
            message.setdefault("tool_calls", []).append(made)
        choice = {"message": message, "finish_reason": "tool_calls" if reply.calls else "stop"}
        tokens = reply.input_tokens
        return {
            "id": f"chatcmpl-{self.serial}",
            "object": "chat.completion",
            "created": 1,
            "model": self.asked.get("model"),
            "choices": [{"index": index, **choice} for index in range(self.asked.get("n") or 1)],
            "usage": {"prompt_tokens": tokens, "completion_tokens": 5, "total_tokens": tokens + 5},
        }

    def events(self):
        whole, reply = self.whole(), self.reply
        head = whole | {"object": "chat.completion.chunk", "usage": None}
        first = whole["choices"][0]
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in pieces(reply.thinking or "", reply.piece)]
        deltas += [{"content": piece} for piece in pieces(reply.text, reply.piece)]
        for n, call in enumerate(first["message"].get("tool_calls", [])):
            begun = call | {"index": n, "function": call["function"] | {"arguments": ""}}
            deltas.append({"tool_calls": [begun]})
        for n, piece in interleaved(reply):
            deltas.append({"tool_calls": [{"index": n, "function": {"arguments": piece}}]})
        for delta in [*deltas, {}]:
            for index in range(len(whole["choices"])):
                choice = {
                    "index": index,
                    "delta": delta,
                    "finish_reason": None if delta else first["finish_reason"],
                }
                yield f"data: {compact(head | {'choices': [choice]})}\n\n"
        if (self.asked.get("stream_options") or {}).get("include_usage"):
            yield f"data: {compact(head | {'choices': [], 'usage': whole['usage']})}\n\n"
        yield "data: [DONE]\n\n"


class Responses(Chat):
    failure = event("error", code="server_error", message="Overloaded", param=None, sequence_number=99)

    def whole(self):
        reply, serial, output = self.reply, self.serial, []
        if reply.thinking is not None:
            summary = [{"type": "summary_text", "text": reply.thinking}] if reply.thinking else []
            item = {"type": "reasoning", "id": f"rs_{serial}", "summary": summary}
            output.append(item | {"encrypted_content": self.signature})
        if reply.text:
            part = {"type": "output_text", "text": reply.text, "annotations": []}
            item = {"type": "message", "id": f"msg_{serial}", "role": "assistant", "status": "completed"}
            output.append(item | {"content": [part]})
        for n, call in enumerate(reply.calls):
            item = {"type": "function_call", "id": f"fc_{serial}_{n}", "call_id": f"call_{serial}_{n}"}
            item |= {"name": call.name, "arguments": compact(call.arguments), "status": "completed"}
            output.append(item | ({"namespace": call.namespace} if call.namespace else {}))
        return {
            "id": f"resp_{serial}",
            "object": "response",
            "created_at": 1,
            "status": "completed",
            "model": self.asked.get("model"),
            "output": output,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": reply.input_tokens,
                "input_tokens_details": {"cached_tokens": 0},
                "output_tokens": 5,
                "output_tokens_details": {"reasoning_tokens": 0},
                "total_tokens": reply.input_tokens + 5,
            },
        }

    def events(self):
        for number, (kind, fields) in enumerate(self._events()):
            yield event(f"response.{kind}", sequence_number=number, **fields)

    def _events(self):
        whole = self.whole()
        output = whole["output"]
        yield "created", {"response": whole | {"status": "in_progress", "output": [], "usage": None}}
        empty = {"content": [], "arguments": "", "status": "in_progress"}
        first_call = len(output) - len(self.reply.calls)
        for index, item in enumerate(output):
            begun = {name: empty.get(name, value) for name, value in item.items()}
            yield "output_item.added", {"output_index": index, "item": begun}
            at = {"item_id": item["id"], "output_index": index, "content_index": 0}
            for part in item.get("content", []):
                yield "content_part.added", at | {"part": part | {"text": ""}}
                for piece in pieces(part["text"], self.reply.piece):
                    yield "output_text.delta", at | {"delta": piece, "logprobs": []}
                yield "output_text.done", at | {"text": part["text"], "logprobs": []}
                yield "content_part.done", at | {"part": part}
            if index < first_call:
                yield "output_item.done", {"output_index": index, "item": item}
        for n, piece in interleaved(self.reply):
            at = {"item_id": output[first_call + n]["id"], "output_index": first_call + n}
            yield "function_call_arguments.delta", at | {"delta": piece}
        for index, item in enumerate(output[first_call:], first_call):
            at = {"item_id": item["id"], "output_index": index}
            yield "function_call_arguments.done", at | {"name": item["name"], "arguments": item["arguments"]}
            yield "output_item.done", {"output_index": index, "item": item}
        yield "completed", {"response": whole}


WIRES = {"messages": Messages, "chat": Chat, "responses": Responses}
