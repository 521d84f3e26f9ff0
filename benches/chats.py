"""Chats to IDs, beside transformers and its rivals.

    python benches/chats.py [--rounds 3] [FOLDER ...]

The texts are the corpus in TOKENWERK_TEST_DATA. Each measurement has a fresh process on one core, which has encoded one
other chat. IDs are compared with transformers' own. It needs Linux and transformers, and races fastokens and
basetenkenizer if they are installed.
"""

import argparse
import importlib
import json
import os
from pathlib import Path

from rounds import race

DATA = Path(os.environ["TOKENWERK_TEST_DATA"])


def texts(corpus, size):
    """The corpus in pieces. Those that may spell a token are left out, since the other libraries do not shield it."""
    for line in (DATA / "corpus" / f"{corpus}.jsonl").read_bytes().splitlines():
        text = json.loads(line)["text"]
        yield from (text[at : at + size] for at in range(0, len(text) - size, size) if "<|" not in text)


def questions():
    short = texts("english", 80)
    for _ in range(2001):
        yield [{"role": "system", "content": next(short)}, {"role": "user", "content": next(short)}], None


def conversations():
    prose = texts("english", 500)
    for _ in range(101):
        yield [{"role": ("user", "assistant")[turn % 2], "content": next(prose)} for turn in range(41)], None


def agent():
    """The whole history after each of 40 tool rounds, parsed anew as by a server."""
    prose, code = texts("english", 200), texts("code", 2000)
    schema = {"type": "object", "properties": {"query": {"type": "string", "description": next(prose)}}}
    functions = [{"name": f"search_{n}", "description": next(prose), "parameters": schema} for n in range(16)]
    tools = [{"type": "function", "function": function} for function in functions]
    history = [{"role": "user", "content": next(prose)}]
    for n in range(41):
        yield json.loads(json.dumps([history, tools]))
        function = {"name": f"search_{n % 16}", "arguments": {"query": next(prose)}}
        call = {"id": str(n), "type": "function", "function": function}
        history.append({"role": "assistant", "content": "", "tool_calls": [call]})
        history.append({"role": "tool", "tool_call_id": str(n), "content": next(code)})


JOBS = {"questions": questions, "long chats": conversations, "agent": agent}


def encoder(library, folder):
    module = importlib.import_module(library)
    if library == "tokenwerk":
        return module.get_tokenizer(folder).encode_chat
    if library == "fastokens":
        module.patch_transformers()
    auto = importlib.import_module("transformers").AutoTokenizer.from_pretrained(folder)
    if library != "basetenkenizer":
        return lambda chat, tools: auto.apply_chat_template(chat, tools, add_generation_prompt=True)["input_ids"]
    # It renders templates by itself, which is faster than its patch of transformers.
    native = module.Tokenizer.from_file(os.path.join(folder, "tokenizer.json"))
    native.set_chat_template(auto.chat_template)
    native.set_special_tokens(auto.special_tokens_map)

    def encode(chat, tools):
        return native.encode(native.apply_chat_template(chat, tools=tools, add_generation_prompt=True)).ids

    return encode


def prepare(job, library, folder):
    encode = encoder(library, folder)
    return lambda request: encode(*request), list(JOBS[job]())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="*", default=[str(DATA / "tokenizers/qwen3")])
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for folder in options.folders:
        for job in JOBS:
            race(prepare, job, folder, options.rounds)


if __name__ == "__main__":
    main()
