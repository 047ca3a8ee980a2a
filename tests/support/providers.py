"""Stand-ins on loopback for hosted models. Each speaks its service's API and refuses what the service refuses.

They follow the services' documentation, their client libraries, and the errors that users have quoted.

    with Anthropic(lambda results: "Done." if results else [("look", {})]) as service:
        gateway = Gateway(service.model, ...)   # with service.env set

`moves` gets the tools' results so far, and gives an answer or a list of calls. `faults` holds what the next requests
meet instead: "key", "rate", "quota" or "broken". A request longer than `limit` characters overflows.
"""

import hashlib
import json
import re
from typing import ClassVar

from .chat_server import ChatServer, Reply

KEY = "stand-in-key-0042"
THOUGHT = "The user wants a count."
CACHED = 64


def sse(events, named=False):
    text = ""
    for event in events:
        if named:
            text += f"event: {event.get('type')}\n"
        text += f"data: {json.dumps(event)}\n\n"
    return Reply(body=text.encode(), headers={"Content-Type": "text/event-stream"})


def words(text):
    return re.findall(r"\s*\S+", text)


def halves(args):
    text = json.dumps(args)
    return [text[:5], text[5:]]


class Service(ChatServer):
    model = path = ""
    key_variable, url_variable, url_suffix = "OPENAI_API_KEY", "OPENAI_BASE_URL", "/v1"
    reports_cache = True
    errors: ClassVar[dict]

    def __init__(self, moves):
        super().__init__(self._serve)
        self.moves, self.faults, self.limit, self.refused, self.met = moves, [], 10**9, [], []
        self.env = {self.key_variable: KEY, self.url_variable: self.url.removesuffix("/v1") + self.url_suffix}

    def _serve(self, request):
        overflows = "overflow" in self.errors and len(json.dumps(request)) > self.limit
        fault = self.faults.pop(0) if self.faults else "overflow" if overflows else None
        if not any(KEY in value for value in request.headers.values()):
            fault = "key"
        self.met += [fault] if fault else []
        if fault in self.errors:
            status, body = self.errors[fault]
            return Reply(status=status, body=body)
        problem = self.objection(request) if re.search(self.path, request.path) else f"No {request.path} here"
        if problem:
            self.refused.append(problem)
            return Reply(status=400, body=self.error(problem, 400))
        move = "We have" if fault else self.moves(self.results(request))
        text, calls = (move, []) if isinstance(move, str) else ("", move)
        calls = [(f"call_{self.count}_{number}", name, args) for number, (name, args) in enumerate(calls)]
        return self.reply(request, text, calls, broken=bool(fault))

    @staticmethod
    def error(message, code):
        return {"error": {"message": message, "type": "invalid_request_error", "code": code}}


class OpenAI(Service):
    model, path = "gpt-4o-mini", "/v1/chat/completions$"
    broken_ending = None  # the stream just stops
    errors: ClassVar = {
        "key": (401, Service.error("Incorrect API key provided.", "invalid_api_key")),
        "rate": (429, Service.error("Rate limit reached. Please try again in 20ms.", "rate_limit_exceeded")),
        "quota": (429, Service.error("You exceeded your current quota.", "insufficient_quota")),
        "overflow": (400, Service.error("Your input exceeds the context window.", "context_length_exceeded")),
    }

    def results(self, request):
        return request.results

    def objection(self, request):
        waiting = []
        for message in request["messages"]:
            if message["role"] == "tool":
                if message["tool_call_id"] not in waiting or not isinstance(message["content"], str):
                    return "Messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
                waiting.remove(message["tool_call_id"])
            elif waiting:
                return "An assistant message with 'tool_calls' must be followed by tool messages."
            waiting += [call["id"] for call in message.get("tool_calls", [])]
            if problem := message["role"] == "assistant" and self.objection_to_turn(message):
                return problem
        if not all(re.fullmatch(r"[\w-]{1,64}", name) for name in request.tools):
            return "Invalid 'tools[0].function.name': string does not match pattern."
        if "stream_options" in request and not request.get("stream"):
            return "The 'stream_options' parameter is only allowed when 'stream' is enabled."
        return self.objection_to_parameters(request)

    def objection_to_turn(self, message):
        return None

    def objection_to_parameters(self, request):
        return "cache_control" in request and "Unknown parameter: 'cache_control'."

    def extras(self, request):
        """The service's own fields on a message, and on its first call."""
        return {}, {}

    def usage(self, request):
        cached = CACHED if self.results(request) and self.reports_cache else 0
        counts = {"prompt_tokens": 100, "completion_tokens": 9, "total_tokens": 109}
        return counts | {"prompt_tokens_details": {"cached_tokens": cached}}

    def reply(self, request, text, calls, broken):
        on_message, on_call = self.extras(request)
        sent = [
            {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
            | (on_call if number == 0 else {})
            for number, (id, name, args) in enumerate(calls)
        ]
        ending = self.broken_ending if broken else "tool_calls" if calls else "stop"
        head = {"id": "chat-1", "created": 0, "model": request.get("model", "m"), "system_fingerprint": None}
        if not request.get("stream"):
            message = {"role": "assistant", "content": text or None, **on_message} | (
                {"tool_calls": sent} if sent else {}
            )
            choice = {"index": 0, "message": message, "finish_reason": ending, "logprobs": None}
            return Reply(body=head | {"object": "chat.completion", "choices": [choice], "usage": self.usage(request)})
        deltas = [{"role": "assistant", **on_message}, *({"content": word} for word in words(text))]
        for index, (call, (_, name, args)) in enumerate(zip(sent, calls, strict=True)):
            first, second = halves(args)
            deltas.append({"tool_calls": [call | {"index": index, "function": {"name": name, "arguments": first}}]})
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": second}}]})
        choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in deltas]
        if ending:
            choices.append({"index": 0, "delta": {}, "finish_reason": ending})
        head["object"] = "chat.completion.chunk"
        counts = (
            [head | {"choices": [], "usage": self.usage(request)}] if "stream_options" in request and ending else []
        )
        return sse([*(head | {"choices": [choice]} for choice in choices), *counts])


class Azure(OpenAI):
    model, path = "azure_openai:prod", r"/openai/deployments/prod/chat/completions\?api-version="
    key_variable, url_variable, url_suffix = "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", ""
    errors = OpenAI.errors | {"key": (401, Service.error("Access denied due to invalid subscription key.", "401"))}

    def __init__(self, moves):
        super().__init__(moves)
        self.env["OPENAI_API_VERSION"] = "2024-10-21"


class Vllm(OpenAI):
    model, reports_cache, broken_ending = "Qwen/Qwen3-32B", False, "abort"
    errors = OpenAI.errors | {
        "key": (401, {"error": "Unauthorized"}),
        "overflow": (400, {"object": "error", "message": "This model's maximum context length is 8192 tokens."}),
    }

    def extras(self, request):
        return {"reasoning": THOUGHT}, {}


class DeepSeek(OpenAI):
    model, broken_ending = "deepseek:deepseek-v4-pro", "insufficient_system_resource"
    key_variable, url_variable = "DEEPSEEK_API_KEY", "DEEPSEEK_API_BASE"
    errors = OpenAI.errors | {"quota": (402, Service.error("Insufficient Balance", "invalid_request_error"))}

    def extras(self, request):
        return {"reasoning_content": THOUGHT}, {}

    def objection_to_turn(self, message):
        if calls := message.get("tool_calls"):
            expected = THOUGHT if calls[0]["id"].startswith("call_") else ""
            if message.get("reasoning_content") != expected:
                return "The `reasoning_content` in the thinking mode must be passed back to the API."
        return None

    def objection_to_parameters(self, request):
        if request.get("tool_choice", "auto") != "auto":
            return "Thinking mode does not support this tool_choice"
        return request.schema and "This response_format type is unavailable now"

    def usage(self, request):
        counts = super().usage(request)
        return counts | {"prompt_cache_hit_tokens": counts.pop("prompt_tokens_details")["cached_tokens"]}


class GeminiAsCompatible(OpenAI):
    model = "gemini-3.5-flash"
    errors = OpenAI.errors | {"key": (400, [Service.error("Please pass a valid API key", 400)])}

    def extras(self, request):
        return {}, {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}

    def objection_to_turn(self, message):
        for call in message.get("tool_calls", [])[:1]:
            expected = "c2lnbmVk" if call["id"].startswith("call_") else "skip_thought_signature_validator"
            if call.get("extra_content") != {"google": {"thought_signature": expected}}:
                return "Function call is missing a thought_signature in functionCall parts."
        return None


class OpenRouter(OpenAI):
    model, broken_ending = "openrouter:anthropic/claude-sonnet-5", "error"
    key_variable, url_variable = "OPENROUTER_API_KEY", "OPENROUTER_API_BASE"
    errors: ClassVar = {
        name: (status, {"error": {"code": status, "message": message}})
        for name, status, message in [
            ("key", 401, "User not found."),
            ("rate", 429, "Rate limit exceeded"),
            ("quota", 402, "Insufficient credits"),
            ("overflow", 400, "This endpoint's maximum context length is 200000 tokens."),
            ("down", 502, "Provider returned error"),
        ]
    }

    def extras(self, request):
        block = {"type": "reasoning.text", "text": THOUGHT, "signature": "signed", "index": 0}
        return {"reasoning": THOUGHT, "reasoning_details": [block]}, {}

    def objection_to_turn(self, message):
        is_its_own = any(call["id"].startswith("call_") for call in message.get("tool_calls", []))
        signatures = [block.get("signature") for block in message.get("reasoning_details", [])]
        return is_its_own and signatures != ["signed"] and "Provider returned error"

    def objection_to_parameters(self, request):
        return None

    def usage(self, request):
        uncached = {} if "cache_control" in request else {"prompt_tokens_details": {"cached_tokens": 0}}
        return super().usage(request) | uncached


class OpenAIResponses(Service):
    model, path, errors = "gpt-6.2-sol", "/v1/responses$", OpenAI.errors

    def results(self, request):
        return [item["output"] for item in request["input"] if item.get("type") == "function_call_output"]

    def objection(self, request):
        if name := next((name for name in ("temperature", "seed", "max_tokens") if name in request), None):
            return f"Unsupported parameter: '{name}' is not supported with this model."
        if request.get("reasoning", {}).get("effort") == "none":
            return "Unsupported value: 'none' is not supported with this model."
        items = request["input"]
        of_type = lambda kind: [item for item in items if item.get("type") == kind]  # noqa: E731
        if any(not item.get("encrypted_content") for item in of_type("reasoning")):
            return "Item not found. Items are not persisted when `store` is set to false."
        if any(item["call_id"].startswith("call_") for item in of_type("function_call")) and not of_type("reasoning"):
            return "Item of type 'function_call' was provided without its required 'reasoning' item."
        asked, answered = ({item["call_id"] for item in of_type(k)} for k in ("function_call", "function_call_output"))
        return asked != answered and "No tool output found for function call."

    def reply(self, request, text, calls, broken):
        sealed = {"encrypted_content": "sealed"} if "reasoning.encrypted_content" in request.get("include", []) else {}
        items = [{"type": "reasoning", "id": f"rs_{self.count}", "summary": [], **sealed}]
        part = {"type": "output_text", "text": text, "annotations": []}
        if text:
            items.append(
                {"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]}
            )
        items += [
            {"type": "function_call", "id": f"fc_{id}", "call_id": id, "name": name, "arguments": json.dumps(args)}
            for id, name, args in calls
        ]
        cached = {"cached_tokens": CACHED if self.results(request) else 0}
        usage = {"input_tokens": 100, "output_tokens": 9, "total_tokens": 109, "input_tokens_details": cached}
        response = {"id": "resp_1", "object": "response", "created_at": 0, "model": self.model, "status": "completed"}
        response |= {"output": items, "usage": usage | {"output_tokens_details": {"reasoning_tokens": 4}}}
        if not request.get("stream"):
            return Reply(body=response)
        events = [{"type": "response.created", "response": response | {"output": [], "status": "in_progress"}}]
        for index, item in enumerate(items):
            where = {"output_index": index, "item_id": item["id"], "content_index": 0}
            empty = {key: type(item[key])() for key in ("arguments", "content", "encrypted_content") if key in item}
            events.append({"type": "response.output_item.added", "item": item | empty, **where})
            if item["type"] == "message":
                events += [{"type": "response.output_text.delta", "delta": word, **where} for word in words(text)]
            elif item["type"] == "function_call":
                events.append({"type": "response.function_call_arguments.delta", "delta": item["arguments"], **where})
            events.append({"type": "response.output_item.done", "item": item, **where})
        if not broken:
            events.append({"type": "response.completed", "response": response})
        return sse(events, named=True)


def _anthropic_error(kind, message):
    return {"type": "error", "error": {"type": kind, "message": message}}


class Anthropic(Service):
    model, path = "anthropic:claude-opus-5-6", "/v1/messages"
    key_variable, url_variable, url_suffix = "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", ""
    errors: ClassVar = {
        "key": (401, _anthropic_error("authentication_error", "invalid x-api-key")),
        "rate": (429, _anthropic_error("rate_limit_error", "This request would exceed your rate limit per minute.")),
        "quota": (400, _anthropic_error("invalid_request_error", "Your credit balance is too low.")),
        "overflow": (400, _anthropic_error("invalid_request_error", "prompt is too long: 9000 tokens > 8000 maximum")),
    }

    @staticmethod
    def error(message, code):
        return _anthropic_error("invalid_request_error", message)

    @staticmethod
    def _blocks(messages, kind):
        lists = [message["content"] for message in messages if isinstance(message["content"], list)]
        return [block for blocks in lists for block in blocks if block["type"] == kind]

    @staticmethod
    def _signature(request, messages):
        prefix = json.dumps([request.get("system"), request.get("tools"), messages], sort_keys=True)
        return hashlib.sha256(prefix.encode()).hexdigest()

    def results(self, request):
        return [block["content"] for block in self._blocks(request["messages"], "tool_result")]

    def objection(self, request):
        messages = request["messages"]
        if request.get("tool_choice", {}).get("type") in ("any", "tool"):
            return "Thinking may not be enabled when tool_choice forces tool use."
        for index, message in enumerate(messages):
            asked = [block["id"] for block in self._blocks([message], "tool_use")]
            if asked != [
                block["tool_use_id"] for block in self._blocks(messages[index + 1 : index + 2], "tool_result")
            ]:
                return "`tool_use` ids were found without `tool_result` blocks immediately after."
            if any(not block["text"].strip() for block in self._blocks([message], "text")):
                return "messages: text content blocks must contain non-whitespace text"
            for block in self._blocks([message], "thinking"):
                if block.get("signature") != self._signature(request, messages[:index]):
                    return "Invalid `signature` in `thinking` block. The block is bound to a different conversation."
        return None

    def reply(self, request, text, calls, broken):
        blocks = [{"type": "thinking", "thinking": THOUGHT, "signature": self._signature(request, request["messages"])}]
        if text:
            blocks.append({"type": "text", "text": text})
        blocks += [
            {"type": "tool_use", "id": id, "name": name, "input": args, "caller": {"type": "direct"}}
            for id, name, args in calls
        ]
        cached = CACHED if "cache_control" in request and self.results(request) else 0
        usage = {"input_tokens": 100 - cached, "output_tokens": 9, "cache_read_input_tokens": cached}
        ending = {"stop_reason": "pause_turn" if broken else "tool_use" if calls else "end_turn", "stop_sequence": None}
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request["model"], "usage": usage}
        if not request.get("stream"):
            return Reply(body=message | ending | {"content": blocks})
        events = [{"type": "message_start", "message": message | {"content": []}}]
        for index, block in enumerate(blocks):
            empty = {key: type(block[key])() for key in ("thinking", "signature", "text", "input") if key in block}
            deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature") if key in block]
            deltas += [{"type": "text_delta", "text": word} for word in words(block.get("text", ""))]
            if "input" in block:
                deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(block["input"])]
            events.append({"type": "content_block_start", "index": index, "content_block": block | empty})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        return sse(
            [*events, {"type": "message_delta", "delta": ending, "usage": usage}, {"type": "message_stop"}], True
        )


def _google_error(code, status, message, *details):
    return code, {"error": {"code": code, "status": status, "message": message, "details": list(details)}}


def _google_quota(period):
    violation = {"violations": [{"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}]}
    text = "You exceeded your current quota, please check your plan and billing details."
    return _google_error(429, "RESOURCE_EXHAUSTED", text, violation, {"retryDelay": "0.02s"})


class Gemini(Service):
    model, path = "google_genai:gemini-3.5-flash", "/models/gemini-3.5-flash:(streamG|g)enerateContent"
    key_variable, url_variable, url_suffix = "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL", ""
    errors: ClassVar = {
        "key": _google_error(400, "INVALID_ARGUMENT", "API key not valid.", {"reason": "API_KEY_INVALID"}),
        "rate": _google_quota("Minute"),
        "quota": _google_quota("Day"),
        "overflow": _google_error(
            400, "INVALID_ARGUMENT", "The input token count (9000) exceeds the maximum number of tokens allowed (8000)."
        ),
    }

    @staticmethod
    def error(message, code):
        return _google_error(code, "INVALID_ARGUMENT", message)[1]

    def results(self, request):
        parts = [part for content in request["contents"] for part in content["parts"]]
        return [json.dumps(part["functionResponse"]) for part in parts if "functionResponse" in part]

    def objection(self, request):
        contents = request["contents"]
        for content, following in zip(contents, [*contents[1:], {"parts": []}], strict=True):
            calls = [part for part in content["parts"] if "functionCall" in part]
            if calls and not calls[0].get("thoughtSignature"):
                return "Function call is missing a thought_signature in functionCall parts."
            if len(calls) != sum("functionResponse" in part for part in following["parts"]):
                return "The number of function response parts must equal the number of function call parts."
        return None

    def reply(self, request, text, calls, broken):
        parts = [{"functionCall": {"name": name, "args": args}} for _, name, args in calls]
        parts = (
            [parts[0] | {"thoughtSignature": "c2lnbmVk"}, *parts[1:]] if parts else [{"text": w} for w in words(text)]
        )
        usage = {"promptTokenCount": 100, "candidatesTokenCount": 9, "totalTokenCount": 109}
        usage["cachedContentTokenCount"] = CACHED if self.results(request) else 0

        def chunk(parts, is_last=True):
            ending = {"finishReason": "MALFORMED_FUNCTION_CALL" if broken else "STOP"} if is_last else {}
            candidate = {"content": {"role": "model", "parts": parts}, **ending}
            return {"candidates": [candidate]} | ({"usageMetadata": usage} if is_last else {})

        if "stream" not in request.path:
            return Reply(body=chunk(parts if calls else [{"text": text}]))
        return sse([chunk([part], index == len(parts)) for index, part in enumerate(parts, 1)])


class Ollama(Service):
    model, path, reports_cache = "ollama:qwen3:32b", "/api/chat$", False
    key_variable, url_variable, url_suffix = "OLLAMA_API_KEY", "OLLAMA_HOST", ""
    errors: ClassVar = {
        "key": (401, {"error": "unauthorized"}),
        "rate": (429, {"error": "too many concurrent requests"}),
        "quota": (402, {"error": "payment required"}),
    }

    def _serve(self, request):
        """It has no error for an overflow: it drops what does not fit. Here that is noted as a refusal."""
        if len(request.text) / 4 > request["options"].get("num_ctx", 4096):
            self.refused.append("the prompt was cut in silence")
        return super()._serve(request)

    def results(self, request):
        return request.results

    def objection(self, request):
        calls = [call for message in request["messages"] for call in message.get("tool_calls", [])]
        return any(isinstance(call["function"]["arguments"], str) for call in calls) and "cannot unmarshal string"

    def reply(self, request, text, calls, broken):
        messages = [{"content": word} for word in words(text)]
        messages += [{"content": "", "tool_calls": [{"function": {"name": n, "arguments": a}}]} for _, n, a in calls]
        lines = [{"model": request["model"], "message": {"role": "assistant", **m}, "done": False} for m in messages]
        last = {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": "stop"}
        last |= {"model": request["model"], "prompt_eval_count": 100, "eval_count": 9}
        lines.append({"error": "the model runner has unexpectedly stopped"} if broken else last)
        return Reply(body="".join(json.dumps(line) + "\n" for line in lines).encode())


SERVICES = [OpenAI, OpenAIResponses, Azure, Anthropic, Gemini, GeminiAsCompatible, Ollama, OpenRouter, DeepSeek, Vllm]
