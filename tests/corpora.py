"""Small corpora, and what the tests of packing do with them."""

import functools
import json
import multiprocessing
import random
import subprocess
import sys

import tiktoken

import tokenwerk

WORDS = ["the", "Fox", "isn't", "größer", "東京", "🦊", "12345", "\n", "\r\n", "\t", '"', "\\", "<|endoftext|>", " "]
END = "<|endoftext|>"
# A chat template for GPT-2, whose one special token ends each turn.
TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:\n{{ message.content }}<|endoftext|>\n{% endfor %}"
    "{% if add_generation_prompt %}assistant:\n{% endif %}"
)


@functools.cache
def texts(count, seed=0, words=40):
    pick = random.Random(seed)
    return [" ".join(pick.choices(WORDS, k=pick.randrange(words))) for _ in range(count)]


def json_lines(documents, field="text"):
    """Every other line has its text outside ASCII escaped."""
    lines = (json.dumps({"id": n, field: text}, ensure_ascii=n % 2 == 0) for n, text in enumerate(documents))
    return "".join(line + "\n" for line in lines).encode()


def chats(count, seed=0):
    """Lists of two or four messages, which spell a special token here and there."""
    words = iter(texts(4 * count, seed))
    roles = [("user", "assistant") * (1 + n % 2) for n in range(count)]
    return [[{"role": role, "content": f"{next(words)}."} for role in own] for own in roles]


def chat_lines(records):
    """Each is a record, or only its messages."""
    lines = (json.dumps(record if isinstance(record, dict) else {"messages": record}) for record in records)
    return "".join(line + "\n" for line in lines).encode()


def save(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return path


def zero(path):
    """Overwrites the data of a shard's file with zeros, in place."""
    with open(path, "r+b") as file:
        file.seek(128)
        file.write(bytes(path.stat().st_size - 128))


def expected(documents, encoding="gpt2"):
    return list(map(tiktoken.get_encoding(encoding).encode_ordinary, documents))


def ids(corpus):
    return [document.tolist() for document in corpus]


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.iterdir()}


def in_child(work):
    """What `work` returns or raises in a forked process, or the process's exit code if it dies first."""
    tokenwerk.get_encoding("gpt2")  # so that each child need not load it
    receiver, sender = multiprocessing.Pipe(duplex=False)

    def report():
        try:
            sender.send(work())
        except Exception as error:
            sender.send(error)

    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    child.join()
    return receiver.recv() if receiver.poll() else child.exitcode


def run_python(code, *arguments, **options):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
