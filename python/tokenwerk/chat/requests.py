"""Reads a request as it is sent to an API, and gives what the model reads of it as a chat in OpenAI's spelling.

The APIs are OpenAI's Chat Completions and Responses, and Anthropic's Messages. Their keys and types do not clash, so
one reader takes them all.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from difflib import get_close_matches
from typing import Any

from .._arguments import whole, wrong_type
from .._errors import ArgumentError, ArgumentTypeError, Keyword, UnsupportedError
from .objects import fields_of
from .options import INSTRUCTING, REASONING, as_list

CountPart = Callable[[dict[str, Any]], int]
Json = dict[str, Any]

# The keys that hold what the model reads. Others, such as `temperature`, are passed over, as a server may do too.
_READ = (
    *("messages", "input", "system", "instructions", "documents"),
    *("tools", "functions", "tool_choice", "function_call"),
    *("response_format", "text", "text_format", "output_config", "output_format", "reasoning", "reasoning_effort"),
    *("chat_template", "chat_template_kwargs", "add_generation_prompt", "continue_final_message"),
)
# With these, the provider adds text that the request does not hold.
_ADDED_BY_THE_PROVIDER = (
    "previous_response_id",
    "conversation",
    "prompt",
    "thread",
    "mcp_servers",
    "web_search_options",
)
_ANTHROPICS_KEYS = ("system", "stop_sequences", "anthropic_version", "output_config")
# What OpenAI's and Anthropic's SDKs have in place of an argument that is not given.
_NOT_GIVEN = ("NotGiven", "Omit")
_OTHER_SPELLINGS = {"system_prompt": "system", "system_instruction": "system", "response_schema": "response_format"}
_TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
_CALL_PARTS = ("tool_use", "server_tool_use", "mcp_tool_use")
_RESULT_PARTS = ("tool_result", "mcp_tool_result")


class Request:
    """What a model reads of a request.

    Attributes:
        other_tokens: What `count_part` gave for all that is not text.
        response_format: A format with a schema, as Chat Completions spells it, or `None`.
        tool_choice: The name of the one tool that must be called, `"none"`, or `None`.
    """

    def __init__(self, body: object, count_part: CountPart | None) -> None:
        if count_part is not None and not callable(count_part):
            raise wrong_type("count_part", count_part, "a function")
        self._count_part, self.other_tokens = count_part, 0
        self._is_anthropics = False
        body = self._unwrapped(body)
        self._check_keys(body)
        self.messages = [*self._instructions(body), *self._conversation(body)]
        tools = [(key, as_list(body[key], key)) for key in ("tools", "functions") if key in body]
        self.tools = [tool for key, given in tools for tool in self._tools(given, key)]
        self.response_format = _response_format(body)
        self.tool_choice = _tool_choice(body.get("tool_choice", body.get("function_call")))
        self.chat_template: str | None = body.get("chat_template")
        self.variables = _variables(body)
        last = self.messages[-1] if self.messages else {}
        # Anthropic's models go on with an answer that the request has begun, unless it says how it is to end.
        is_begun = last.get("role") == "assistant" and bool(last.get("content")) and not last.get("tool_calls")
        goes_on = is_begun and self._is_anthropics and "add_generation_prompt" not in body
        self.continue_final_message: bool = body.get("continue_final_message", goes_on)
        self.add_generation_prompt: bool = body.get("add_generation_prompt", not self.continue_final_message)

    def _unwrapped(self, given: object) -> Json:
        """A line of a Batch file has the request under `body`, or for Anthropic under `params`."""
        body = _fields(given, "the request")
        if "messages" not in body and "input" not in body and (key := "body" if "body" in body else "params") in body:
            url, self._is_anthropics = body.get("url"), key == "params"
            if isinstance(url, str) and not url.rstrip("/").endswith(("/chat/completions", "/responses", "/messages")):
                raise UnsupportedError(f"this line of a Batch file is for {url!r:.60}, which takes no chat")
            body = _fields(body[key], key) | {name: body[name] for name in body.keys() & {"add_generation_prompt"}}
        # The SDKs send the keys of `extra_body` beside the others.
        body |= _fields(body.pop("extra_body", {}), "extra_body")
        model = body.get("model")
        if isinstance(model, str) and "embedding" in model:
            raise UnsupportedError(f"{model!r:.60} takes no chat; count the texts of its input with count_batch")
        is_claude = isinstance(model, str) and model.startswith("claude")
        self._is_anthropics |= is_claude or not body.keys().isdisjoint(_ANTHROPICS_KEYS)
        if "messages" not in body and "input" not in body:
            advice = 'Pass each of its "requests" by itself, or on a line of its own' if "requests" in body else None
            raise ArgumentError("this is not a chat. " + (advice or 'A request has "messages" or "input"'))
        return body

    def _check_keys(self, body: Json) -> None:
        for key in body:
            if key in _ADDED_BY_THE_PROVIDER:
                if _refers_to_the_provider(body, key):
                    self._count_other({"type": key, key: body[key]}, f"with {key}, the provider adds text that")
            elif key not in _READ and isinstance(body[key], str | list | Mapping) and body[key]:
                known = {name: name for name in _READ} | _OTHER_SPELLINGS
                if nearest := get_close_matches(str(key).lower(), known, n=1, cutoff=0.88):
                    raise ArgumentError(f"{key!r:.60} would not be counted; spell it as {known[nearest[0]]!r}")

    def _count_other(self, part: Json, what: str) -> None:
        """`what` is the subject of "cannot be counted"."""
        if self._count_part is None:
            problem = f"{what} cannot be counted here; in Python, pass a function that gives its tokens as "
            raise ArgumentError(problem, Keyword("count_part="))
        self.other_tokens += whole("the result of count_part", self._count_part(part))

    def _count_typed(self, part: Json, where: str) -> None:
        self._count_other(part, f"{where} has the type {part.get('type')!r:.60}, which")

    def _instructions(self, body: Json) -> Iterator[Json]:
        for key in "system", "instructions":
            if body.get(key):
                yield from self._message({"role": "system", "content": body[key]}, key)

    def _conversation(self, body: Json) -> list[Json]:
        key = "messages" if "messages" in body else "input"
        if key == "input" and isinstance(body[key], str):
            return [{"role": "user", "content": body[key]}]
        messages: list[Json] = []
        for index, given in enumerate(as_list(body[key], key)):
            where = f"{key}[{index}]"
            item = _fields(given, where)
            if "content" in (fields_of(given) or ()):
                item.setdefault("content", None)
            for message in self._message(item, where) if key == "messages" else self._item(item, where):
                # Responses has the reasoning, the text and each call of one answer as items of their own.
                if key == "input" and messages and _adds_to(messages[-1], message):
                    calls = [*messages[-1].get("tool_calls", ()), *message.get("tool_calls", ())]
                    messages[-1] = message | messages[-1] | {"tool_calls": calls}
                else:
                    messages.append(message)
        return messages

    def _item(self, item: Json, where: str) -> Iterator[Json]:
        """An item of Responses."""
        kind = item.get("type", "message" if "role" in item else "item_reference")
        if kind == "message":
            channel = {"channel": "commentary"} if item.get("phase") == "commentary" else {}
            yield from self._message({key: item[key] for key in ("role", "content") if key in item} | channel, where)
        elif kind in ("function_call", "custom_tool_call"):
            call = _call(item.get("call_id"), item.get("name"), item.get("arguments", item.get("input")))
            yield {"role": "assistant", "tool_calls": [call]}
        elif kind in ("function_call_output", "custom_tool_call_output"):
            result = {"role": "tool", "tool_call_id": item.get("call_id"), "content": item.get("output", "")}
            yield from self._message(result, where)
        elif kind == "reasoning" and (item.get("content") or not item.get("encrypted_content")):
            parts = as_list(item.get("content") or item.get("summary", []), f"{where}.summary")
            if text := "\n".join(_text(_fields(part, where), "text", where) for part in parts):
                yield {"role": "assistant", "reasoning_content": text}
        elif kind == "reasoning":
            self._count_other(item, f"{where} has its reasoning encrypted, which")
        else:
            self._count_typed(item, where)

    def _message(self, message: Json, where: str) -> Iterator[Json]:
        """Anthropic has calls and their results as parts, so one of its messages can be several."""
        message = message | ({"role": "tool"} if message.get("role") == "function" else {})
        if audio := message.pop("audio", None):
            self._count_typed({"type": "audio", "audio": audio}, f"{where}.audio")
            message.setdefault("content", "")
        for image in as_list(message.pop("images", []), f"{where}.images"):
            self._count_typed({"type": "image", "image": image}, f"{where}.images")
        message |= self._reasoning_in_blocks(message, where)
        calls = [_in_function(call, where) for call in as_list(message.pop("tool_calls", []), f"{where}.tool_calls")]
        calls += [{"type": "function", "function": call} for call in [message.pop("function_call", None)] if call]
        content = message.get("content")
        results: list[Json] = []
        if isinstance(content, list | tuple) and not _is_data(message, content):
            parts, thoughts = [], []
            for index, given in enumerate(content):
                place = f"{where}.content[{index}]"
                part = _fields(given, place)
                if part.get("type") in _CALL_PARTS:
                    calls.append(_call(part.get("id"), part.get("name"), part.get("input")))
                elif part.get("type") in _RESULT_PARTS:
                    result = {
                        "role": "tool",
                        "tool_call_id": part.get("tool_use_id"),
                        "content": part.get("content", ""),
                    }
                    results += self._message(result, place)
                elif part.get("type") == "thinking" and ("signature" in part or self._is_anthropics):
                    thoughts.append(_text(part, "thinking", place))
                else:
                    parts += self._texts(part, place)
            message |= {"content": parts or ""} | ({"reasoning_content": "\n".join(thoughts)} if thoughts else {})
        message |= {"tool_calls": calls} if calls else {}
        # A result follows its call. That is in an earlier message, unless the provider has run the tool itself.
        own = [message] if message.get("content") or calls or not results else []
        yield from [*own, *results] if calls else [*results, *own]

    def _reasoning_in_blocks(self, message: Json, where: str) -> Json:
        """OpenRouter and LiteLLM have reasoning as a list, often beside a string that repeats it."""
        texts = []
        for key in "reasoning_details", "thinking_blocks":
            for given in as_list(message.get(key, []), f"{where}.{key}"):
                block = _fields(given, f"{where}.{key}")
                if name := next((name for name in ("text", "thinking", "summary") if name in block), None):
                    texts.append(_text(block, name, f"{where}.{key}"))
                else:
                    self._count_typed(block, f"{where}.{key}")
        return {"reasoning_content": "\n".join(texts)} if texts and not any(map(message.get, REASONING)) else {}

    def _texts(self, part: Json, where: str) -> list[Json]:
        """The parts of text that stand for a part. Anything else goes to `count_part`."""
        kind = part.get("type")
        # A template may have a part of its own for reasoning.
        if kind in (*_TEXT_PARTS, "thinking"):
            return [part]
        source = _fields(part.get("source", {}), f"{where}.source") if kind == "document" else {}
        if kind == "search_result" or source.get("type") in ("text", "content"):
            content = (source or part).get("data" if source.get("type") == "text" else "content", "")
            labels = [part[key] for key in ("source", "title", "context") if isinstance(part.get(key), str)]
            inner = [{"type": "text", "text": content}] if isinstance(content, str) else as_list(content, where)
            texts = [text for each in inner for text in self._texts(_fields(each, where), where)]
            return [*({"type": "text", "text": f"{label}\n"} for label in labels), *texts]
        if kind == "compaction" and isinstance(part.get("content"), str):
            return [{"type": "text", "text": part["content"]}]
        self._count_typed(part, where)
        return []

    def _tools(self, tools: list[Any], key: str) -> Iterator[Json]:
        for index, given in enumerate(tools):
            where = f"{key}[{index}]"
            tool = _fields(given, where)
            kind = tool.get("type", "function")
            if kind == "function" and "function" in tool:
                yield given
            elif kind == "namespace":
                yield from self._tools(as_list(tool.get("tools", []), f"{where}.tools"), f"{where}.tools")
                yield _function({key: tool[key] for key in ("name", "description") if key in tool})
            elif kind not in ("function", "custom"):
                self._count_typed(tool, where)
            elif not tool.get("defer_loading"):  # Such a tool is shown only once a search has found it.
                yield _function(_fields(tool.get("custom", tool), where))


def _fields(value: object, where: str) -> Json:
    """A copy of a dict or of an SDK's object, without its null fields."""
    if not isinstance(fields := value if type(value) is dict else fields_of(value), dict):
        raise ArgumentTypeError(f"{where} must be a dict, not {type(value).__name__}")
    return {key: item for key, item in fields.items() if item is not None and type(item).__name__ not in _NOT_GIVEN}


def _refers_to_the_provider(body: Json, key: str) -> bool:
    if key in ("prompt", "conversation"):
        # These are keys of Responses. A record of a data set often has them beside its messages.
        return "messages" not in body
    if key == "thread":
        return _has_fields(body[key]) and _fields(body[key], key).get("type") == "continue"
    return key == "web_search_options" or bool(body[key])


def _text(fields: Json, key: str, where: str) -> str:
    if not isinstance(text := fields.get(key, ""), str):
        raise ArgumentTypeError(f"{where}.{key} must be a string, not {type(text).__name__}")
    return text


def _is_data(message: Json, content: list[Any] | tuple[Any, ...]) -> bool:
    """Whether a tool's result is a list for the template to write out, and not a list of parts."""
    is_result = message.get("role") not in (*INSTRUCTING, "user", "assistant")
    return is_result and not all(isinstance(fields := fields_of(item), dict) and "type" in fields for item in content)


def _adds_to(answer: Json, item: Json) -> bool:
    """Whether an item goes on with the answer before it, which begins with any reasoning and has one text."""
    if answer.get("role") != "assistant" or item.get("role") != "assistant" or "reasoning_content" in item:
        return False
    return "content" not in item or "content" not in answer


def _call(id: object, name: object, arguments: object) -> Json:
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def _in_function(given: object, where: str) -> Any:
    """The call of a custom tool has free text as its input, where that of a function has arguments."""
    call = _fields(given, f"{where}.tool_calls")
    if call.get("type") != "custom":
        return given
    custom = _fields(call.get("custom", {}), f"{where}.tool_calls")
    return _call(call.get("id"), custom.get("name"), custom.get("input"))


def _function(tool: Json) -> Json:
    """A tool that is spelled flat, as Responses, Anthropic and MCP have it."""
    function: Json = {key: tool[key] for key in ("name", "description") if key in tool}
    # Examples and a grammar are shown with the description.
    if more := [_compact(tool[key], key) for key in ("input_examples", "format") if tool.get(key)]:
        function["description"] = "\n".join([_text(tool, "description", "a tool"), *more]).lstrip("\n")
    for key in "parameters", "input_schema", "inputSchema":
        function |= {"parameters": tool[key]} if key in tool else {}
    return {"type": "function", "function": function}


def _compact(value: object, where: str) -> str:
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    except (TypeError, ValueError, RecursionError) as error:
        raise ArgumentTypeError(f"{where} is not JSON: {error}") from None


def _response_format(body: Json) -> Json | None:
    formats = [body.get(key) for key in ("response_format", "text_format", "output_format")]
    formats += [
        _fields(body[key], key).get("format") for key in ("text", "output_config") if _has_fields(body.get(key))
    ]
    for given in filter(None, formats):
        if isinstance(given, type):
            advice = '{"type": "json_schema", "schema": YourClass.model_json_schema()}'
            raise ArgumentTypeError(f"the response format must be a dict, not a class; pass {advice}")
        format = _fields(given, "the response format")
        described = _fields(format.get("json_schema", format), "json_schema")
        if "schema" in described:
            described = {key: described[key] for key in ("name", "description", "schema") if key in described}
            return {"type": "json_schema", "json_schema": described}
        if format.get("type") not in ("text", "json_object"):
            raise ArgumentError(f"the response format of the type {format.get('type')!r:.60} has no schema")
    return None


def _has_fields(value: object) -> bool:
    # A record of a data set may have its own `text` or `reasoning` beside its messages.
    return fields_of(value) is not None


def format_as_text(response_format: Json) -> str:
    """The section in which OpenAI's models are shown a response format, as Harmony's guide describes it."""
    described = response_format["json_schema"]
    comment = f"// {described['description']}\n" if described.get("description") else ""
    schema = _compact(described["schema"], "the response format")
    return f"# Response Formats\n\n## {described.get('name', 'response')}\n\n{comment}{schema}"


def _tool_choice(choice: object) -> str | None:
    if not _has_fields(choice):
        return "none" if choice == "none" else None
    fields = _fields(choice, "tool_choice")
    name = _fields(fields.get("function", fields.get("custom", fields)), "tool_choice").get("name")
    return name if isinstance(name, str) else "none" if fields.get("type") == "none" else None


def _variables(body: Json) -> Json:
    """What servers pass on to a template."""
    variables = {key: body[key] for key in ("documents", "reasoning_effort") if key in body}
    if _has_fields(body.get("reasoning")) and (effort := _fields(body["reasoning"], "reasoning").get("effort")):
        variables["reasoning_effort"] = effort
    if not isinstance(given := body.get("chat_template_kwargs", {}), Mapping):
        raise wrong_type("chat_template_kwargs", given, "a dict of names and their values")
    return variables | dict(given)
