"""Published chat templates, chats to try them on, and jinja2 with transformers' settings as their reference."""

import functools
import json
import random
import re

import pytest

import vocabularies
from chat_samples import call, say, tool

# Where scripts/test.py installs the package.
TRL = vocabularies.ROOT / ".venv-test" / "trl" / "trl" / "chat_templates"
TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}


@functools.cache
def sources():
    """The source of each template by its name. One that both collections have is taken once."""
    shared = vocabularies.shared_folder()
    paths = (
        {f"{path.parent.name}/{path.stem}": path for path in sorted(shared.glob("templates/*/*.jinja"))}
        if shared
        else {}
    )
    paths |= {f"trl-package/{path.stem}": path for path in sorted(TRL.glob("*.jinja"))}
    found = {}
    for name, path in paths.items():
        source = path.read_text(encoding="utf-8")
        if name.startswith("chujiezheng/"):  # Their author has them used without their layout.
            source = source.replace("    ", "").replace("\n", "")
        found.setdefault(source, name)
    return {name: source for source, name in found.items()}


def source(name):
    return sources().get(name) or pytest.skip("needs the folder TOKENWERK_TEST_DATA, and trl from scripts/test.py")


def each_template(test):
    """Runs a test with the `name` of each template. Where a collection is missing, a skipped test says so."""
    names = dict.fromkeys([*sources(), "trl/gemma3", "trl-package/mistral_large_4"])
    return pytest.mark.parametrize("name", names)(test)


def jinja(source, **variables):
    """The output, or `None` if jinja2 fails."""
    try:
        return _compiled(source).render(**variables)
    except Exception:
        return None


@functools.lru_cache(maxsize=4)
def _compiled(source):
    from transformers.utils.chat_template_utils import _compile_jinja_template

    return _compile_jinja_template.__wrapped__(source)


def calling(content="", arguments=None, id="call00001", **fields):
    return say("assistant", content, tool_calls=[call(arguments=arguments or {"city": "Köln"}, id=id)], **fields)


def result(content="Rain.", id="call00001"):
    return say("tool", content, tool_call_id=id, name="get_weather")


SYSTEM, QUESTION, ANSWER = say("system", "Be brief."), say("user", "Is it wet?"), say("assistant", "Quite so.")
FOLLOW_UP, LAST_ANSWER = say("user", "And tomorrow?"), say("assistant", "Sunny all day.")
# Messages and tools.
ORDINARY = [
    ([QUESTION], None),
    ([SYSTEM, QUESTION], None),
    ([QUESTION, ANSWER, FOLLOW_UP, LAST_ANSWER], None),
    ([SYSTEM, QUESTION, ANSWER, FOLLOW_UP], None),
    ([QUESTION, ANSWER | {"reasoning_content": "Let me see.", "thinking": "Let me see."}], None),
    ([SYSTEM, QUESTION], [tool()]),
    ([QUESTION, calling(), result(), ANSWER], [tool(), tool("get_time")]),
    ([SYSTEM, QUESTION, calling(), result(), ANSWER, FOLLOW_UP], [tool()]),
]

AWKWARD_TEXTS = [
    "",
    " \n",
    "\x1c\x1f\x85\xa0 padded \u2028\x1d",
    "<think>\nHmm.\n</think>\n\nSo.",
    "</think>",
    "<tool_response>x</tool_response>",
    "a & b <c> 'd' \"e\" \\ \t\x00\x7f\u200b\U000e0001",
    "ǆ ßΣ İ e\u0301 四🙂",
    "{{ 7 * 7 }} %s {0}",
    "line\r\nline\n\n",
    "/no_think",
    '{"a": 1}',
]
AWKWARD_VALUES = [
    None,
    True,
    False,
    0,
    -7,
    2**70,
    1.0,
    1e-05,
    1e16,
    -0.0,
    float("nan"),
    [],
    {},
    [1, "a", None],
    {"items": [{}]},
]
SCHEMAS = [
    {},
    {"type": ["string", "null"], "nullable": True},
    {"type": "string", "enum": ["a", "b's"], "default": "a", "description": "Two\nlines"},
    {"type": "integer", "minimum": 0, "default": 3},
    {"type": "number", "default": 1e-05},
    {"type": "array"},
    {"type": "array", "items": {"type": "string"}, "description": "<&>"},
    {"type": "array", "items": {"type": "object", "properties": {"items": {"type": "boolean"}}, "required": ["items"]}},
    {"type": "object", "properties": {"type": {"type": "string"}, "Keys": {"type": "string"}}, "description": "Nested"},
    {"type": "object", "additionalProperties": {"type": "number"}},
    {"anyOf": [{"type": "string"}, {"type": "null"}]},
    {"oneOf": [{"type": "object", "description": "One"}, {"type": "string", "default": "x"}]},
]
SETTINGS = [
    {"enable_thinking": False},
    {"enable_thinking": True, "thinking": True},
    {"reasoning_effort": "low"},
    {"documents": [{"title": "T", "text": "Some <text>.", "doc_id": 1}]},
    {"builtin_tools": ["browser", "python"]},
    {"preserve_thinking": True, "clear_thinking": False},
    {"thinking_budget": 600, "date_string": "1 May 2025"},
]


def _random_message(rng, role):
    def text():
        return rng.choice(AWKWARD_TEXTS) if rng.random() < 0.6 else f"Text {rng.randrange(99)}."

    def parts():
        kinds = rng.choices(["text", "text", "text", "thinking"], k=rng.randrange(3))
        return [{"type": kind, kind: text()} for kind in kinds]

    def arguments():
        made = {
            key: rng.choice([text(), *AWKWARD_VALUES]) for key in rng.sample(["b", "A", "items", "ü"], rng.randrange(4))
        }
        return made if rng.random() < 0.8 else rng.choice(['{"a":1}', "", "{"])

    message = say(role, rng.choices([text, parts, lambda: None, lambda: {"ok": text()}], [16, 3, 1, 1])[0]())
    if role == "assistant" and rng.random() < 0.4:
        message["tool_calls"] = [
            call(arguments=arguments(), id=f"call0000{n}") for n in range(rng.choice([0, 1, 1, 1, 2]))
        ]
    if role == "assistant" and rng.random() < 0.3:
        message[rng.choice(["reasoning_content", "thinking", "reasoning"])] = text()
    if role == "tool":
        message |= rng.choice([{}, {"tool_call_id": "call00000"}, {"tool_call_id": "call00000", "name": "get_weather"}])
    if rng.random() < 0.03:
        del message["content"]
    return message


def random_variables(rng):
    """A chat that is usually in a plausible order, and otherwise anything that a caller could pass."""
    messages = [_random_message(rng, rng.choice(["system", "system", "developer"]))] if rng.random() < 0.4 else []
    for _ in range(rng.randint(1, 6)):
        last = messages[-1] if messages else {"role": None}
        expected = "tool" if last.get("tool_calls") else "assistant" if last["role"] in ("user", "tool") else "user"
        messages.append(
            _random_message(rng, expected if rng.random() < 0.93 else rng.choice(["system", "user", "tool"]))
        )
    tools = [tool(f"f{n}", rng.choice(AWKWARD_TEXTS)) for n in range(rng.randrange(3))] if rng.random() < 0.5 else None
    for each in tools or ():
        each["function"]["parameters"]["properties"] |= dict(
            zip(["b", "items", "A"], rng.sample(SCHEMAS, 3), strict=True)
        )
    settings = rng.choice(SETTINGS) if rng.random() < 0.4 else {}
    return {"messages": messages, "tools": tools, "add_generation_prompt": rng.random() < 0.6, **settings}


def all_variables(seed, count):
    """The ordinary chats, one for each awkward text, and `count` random ones."""
    chats = ORDINARY + [
        ([say("system", text), say("user", text), say("assistant", text)], None) for text in AWKWARD_TEXTS
    ]
    chats += [([QUESTION, calling(text, {"k": text}), result(text)], [tool("f", text)]) for text in AWKWARD_TEXTS]
    rng = random.Random(seed)
    fixed = [
        {"messages": chat, "tools": tools, "add_generation_prompt": n % 2 == 0} for n, (chat, tools) in enumerate(chats)
    ]
    return fixed + [random_variables(rng) for _ in range(count)]


def write_tokenizer(folder, template=None, special=True):
    """Writes a tokenizer whose tokens are the bytes, and all that looks like a marker in any of the templates."""
    import tokenizers

    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    model = tokenizers.Tokenizer(tokenizers.models.BPE({byte: id for id, byte in enumerate(alphabet)}, []))
    model.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    model.decoder = tokenizers.decoders.ByteLevel()
    model.add_special_tokens(list(TOKENS.values()))
    model.add_tokens([tokenizers.AddedToken(marker, special=special, normalized=False) for marker in _markers()])
    model.save(str(folder / "tokenizer.json"))
    settings = {**TOKENS, "tokenizer_class": "PreTrainedTokenizerFast"} | (
        {"chat_template": template} if template else {}
    )
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    return folder


@functools.cache
def _markers():
    found = {
        marker for text in sources().values() for marker in re.findall(r"<[\w|｜▁/:]{3,40}>|\[/?[A-Z_]{4,}\]", text)
    }
    return sorted(
        found.union(f"<|{role}|>" for role in ("system", "user", "assistant", "tool")).difference(TOKENS.values())
    )
