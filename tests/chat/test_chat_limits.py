"""Templates come from strangers: each limit, in a process with capped memory and time."""

import json
import pickle
import re
import subprocess
import sys
import threading
import time

import pytest

from chat_samples import say
from interpreters import caps
from tokenwerk import LimitError, TemplateError

FOREVER = "{% for i in range(99999) %}{% for j in range(99999) %}BODY{% endfor %}{% endfor %}"
BIG = "{% set big = 'ab' * 1000000 %}"
MANY = "".join(f"{{% set v{n} = 1 %}}" for n in range(500))


def growing(start, step, times=99999):
    return f"{{% set n = namespace(x={start}) %}}{{% for i in range({times}) %}}{{% set n.x = {step} %}}{{% endfor %}}"


# Two equal values of 2 ** 60 items, which take no memory to speak of.
LAUGHS = growing("1", "(n.x, n.x)", 60) + "{% set a = n.x %}" + growing("1", "(n.x, n.x)", 60) + "{% set b = n.x %}"
TEXT, MEMORY, STEPS, NUMBER = "builds a text over", "MB of memory", "steps", "64 bits"
GONE, TAG = "not available", "4000 words"
SIZE = f"{TEXT}|{MEMORY}"

CASES = {
    FOREVER.replace("BODY", ""): STEPS,
    "{% for i in range(99999) %}{% for j in range(99999) if false %}{% endfor %}{% endfor %}": STEPS,
    "{% set x %}" + FOREVER.replace("BODY", "a{% if 1 %}b{% endif %}" * 50) + "{% endset %}": TEXT,
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) }}": STEPS,
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "too deeply",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}": "too deeply",
    BIG + "{% for i in range(9999) %}{{ big }}{% endfor %}": TEXT,
    BIG + "{% for i in range(9999) %}{{ big ~ i }}{% endfor %}": TEXT,
    BIG + FOREVER.replace("BODY", "{% if 'ba!' in big %}{% endif %}"): STEPS,
    growing("'a'", "n.x + n.x"): TEXT,
    growing("'a'", "n.x ~ n.x"): TEXT,
    growing("messages[0].content", "n.x ~ 'a' ~ n.x"): SIZE,
    growing("[1]", "n.x + n.x"): MEMORY,
    BIG + growing("1", "[n.x, big[i:]]"): TEXT,
    BIG + growing("1", "namespace(a=n.x, b=big | upper)"): STEPS,
    BIG + growing("1", "namespace(a=n.x, b=big ~ i)"): MEMORY,
    growing("1", "namespace(x=n.x)", 99999) + FOREVER.replace("BODY", ""): STEPS,
    growing("1", "[n.x, range(99999) | batch(99999) | first]"): MEMORY,
    growing("1", "namespace(x=n.x)").replace(
        "{% endfor", "{% set m = n.x %}" + MANY.replace("v", "m.v") + "{% endfor"
    ): MEMORY,
    "{% set n = namespace(x=1) %}{% macro f() %}{% set n.x = varargs %}{% endmacro %}"
    + FOREVER.replace("BODY", "{{ f(n.x" + ", 1" * 1500 + ") }}"): "100 levels",
    "{% set n = namespace(x=1) %}{% macro f(x) %}"
    + MANY
    + "{% macro g() %}{{ x }}"
    + "".join(f"{{{{ v{n} }}}}" for n in range(500))
    + "{% endmacro %}{% set n.x = g %}{% endmacro %}"
    + FOREVER.replace("BODY", "{{ f(n.x) }}"): STEPS,
    growing("3", "n.x * n.x"): NUMBER,
    growing("1", "(n.x,)", 9999) + "{{ {n.x: 1} }}": "100 levels",
    "{% set n = namespace() %}{% set n.x = n %}{{ n }}": "100 levels",
    "{{ 9 ** (9 ** 9) }}": NUMBER,
    "{{ range(0, 10000000000000000000000000, 2305843009213693951000) | unique | list }}": NUMBER,
    "{{ 1 | round(999999999, 'ceil') }}": "digits",
    "{{ range(999999999) }}": "100000 items",
    **{
        f"{{{{ {expression} }}}}": SIZE
        for expression in [
            "'a' * 9999999999",
            "9999999999 * [1]",
            "'a' | center(9999999999)",
            "'a' | center(width=9999999999)",
            "'a'.ljust(9999999999)",
            "'a'.zfill(9999999999)",
            "'a' | indent(9999999999)",
            "'%9999999999s' % 'a'",
            "'%(a)9999999999s' % {'a': 1}",
            "'%.999999999f' | format(1)",
            "'{:>9999999999}'.format(1)",
            "[[1]] | tojson(indent=9999999999)",
            "[1] | batch(9999999999, 0) | list",
        ]
    },
    **{
        f"{BIG}{{{{ {expression} }}}}": SIZE
        for expression in [
            "big | replace('a', big)",
            "big.replace('', big)",
            "range(9999) | join(big)",
            "big.join(['a'] * 99999)",
            "([big] * 9999) | join",
            "[big] * 9999",
            "('{0}' * 9999).format(big)",
            "('%(a)s' * 9999) % {'a': big}",
            "('a\\n' * 9999) | indent(big)",
            "range(9999) | list | tojson(separators=(big, ':'))",
            "big.split('a')",
            "big | list",
            "[[big]] | sort(attribute='0,' * 9999 ~ '0')",
            "([big] * 9999) | map('upper') | list",
        ]
    },
    **{
        f"{LAUGHS}{{{{ {expression} }}}}": TEXT
        for expression in [
            "a",
            "a == b",
            "a in [b]",
            "a is eq(b)",
            "{a: 1}",
            "{}[a]",
            "{}[a:]",
            "{}.get(a)",
            "dict([(a, 1)])",
            "a | tojson",
            "a ~ ''",
            "[a, b] | sort",
            "[a] | unique | list",
            "[a].index(b)",
            "[a] | select('eq', b) | list",
            "raise_exception(a)",
        ]
    },
    "{{ '%((a))9999999999s' % {'(a)': 1} }}": "key is missing",
    "{{ ('{:>9999999999}' | attr('format'))(1) }}": GONE,
    "{{ [1] | slice(9999999999) | list }}": GONE,
    BIG + "{{ range(9999) | groupby('x', default=big) }}": GONE,
    "{{ namespace(items={1: 1}.items) | dictsort(by='value') }}": "anything but a dict",
    "{{ '{0.mapping[1]}'.format({1: 1}.keys()) }}": "unsafe",
    "{% macro NAME() %}{% endmacro %}{{ [NAME] * 99999 }}".replace("NAME", "m" * 256): GONE,
    "{{ a." + "m" * 50_000 + " }}": "name over the limit",
    # Work that is slow for each step unless it is counted by its size.
    **{
        f"{BIG}{{% set n = namespace(dict.fromkeys('abcdefghijklmnopq')) %}}{{% set a, b = big ~ 'a', big ~ 'b' %}}"
        + FOREVER.replace("BODY", f"{{% set r = {expression} %}}"): STEPS
        for expression in [
            "'a'.split(big)",
            "'a'.partition(big)",
            "1e308 | round",
            "'%f' % 1e308",
            "[1] | map(attribute=big)",
            "[] | sort(attribute=big)",
            "a is sameas b",
            "n[big]",
            "['é' * 9999] | string",
        ]
    },
    FOREVER.replace("BODY", "{%with%}{%endwith%}" * 9000): STEPS,
    FOREVER.replace("BODY", "{% set r = 1e308 == 1e308 %}"): STEPS,
    BIG + FOREVER.replace("BODY", "{% set r = [1] | select(big) %}"): STEPS,
    FOREVER.replace("BODY", "{% set r = dict.fromkeys(range(2 ** 62, 2 ** 62 + 99999)) %}"): STEPS,
    "{{ dict.fromkeys(['nan' | float] * 200000) }}": GONE,
    "{% set d = dict.fromkeys(range(100) | map('string')) %}{{ dict(**d, **d) }}": "100 arguments",
    "{% macro f() %}"
    + "".join(f"{{%set {','.join(f'v{k}_{n}' for n in range(1900))}=f()%}}" for k in range(9))
    + "{% endmacro %}{{ f() }}": MEMORY,
    "{% set n = namespace(x=none) %}{% for i in range(9999) %}{% for x in [0, namespace(p=n.x)] "
    "if x == 0 or x.p is none or x.p.length %}{% set n.x = loop %}{% break %}{% endfor %}{% endfor %}"
    "{{ n.x.length }}": "too deeply",
    "{% set n = namespace() %}{% for l in [[1], []] %}{% for x in l %}{% macro m() %}{{ loop.revindex0 }}"
    "{% endmacro %}{% set n.m = m %}{% endfor %}{% endfor %}{{ n.m() }}": "silently drop",
    "{{ (" + "1.0, " * 9000 + "2) in [(1,) * 9001] * 99999 }}": TAG,
    "{{ (" + "1.0, " * 900 + "2) in [(1,) * 901] * 99999 }}": TEXT,
    "{{ '%*s' % (9999999999, 'a') }}": "width",
    "{{ '{:{}}'.format(1, 9999999999) }}": "width",
    "{{ '%9999999999s' is odd }}": "cannot be tested",
    "{{ '\\t'.expandtabs(999999999) }}": "not available",
    "{{ (1).to_bytes(9999999999, 'big') }}": GONE,
    "{{ lipsum(999999999) }}": "undefined",
    BIG + "{{ big.strip(big[:9999]) }}": "256 characters",
    BIG + FOREVER.replace("BODY", "{{ big.rfind(big[:9999] ~ '!') }}"): STEPS,
    BIG + "{{ cycler(*big) }}": "100 arguments",
    "{{ strftime_now('%999999999Y' * 9999) }}": "256 characters",
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}": "nested too deeply",
    "{{ 1" + " + 1" * 5000 + " }}": "nested too deeply",
    "{{ " + "not " * 3900 + "1 }}": "nested too deeply",
    "{{ a" + ".b" * 1900 + " }}": "nested too deeply",
    "{{ " + "1 if a else " * 900 + "1 }}": "nested too deeply",
    "{% set " + "(" * 1900 + "a," + ")," * 1000 + " = 1 %}": "nested too deeply|cannot be compiled",
    "{% for i in x %}" * 120 + "{% endfor %}" * 120: "nested too deeply",
    "{% if x %}" + "{%elif x%}" * 19_000 + "{% endif %}" + FOREVER.replace("BODY", ""): STEPS,
    "{% macro f() %}" + "{% if 1 %}" * 90 + "{{ f() }}" + "{% endif %}" * 90 + "{% endmacro %}{{ f() }}": "too deeply",
    growing("1", "[n.x].count", 9999): "100 levels",
    "{% set n = namespace(x=[1]) %}{% for i in range(9999) %}{% for j in n.x %}{% set n.x = [loop] %}{% endfor %}"
    "{% endfor %}": "100 levels",
    # These three are within all limits, and are refused only because they show no message.
    "{% for i in x %}" * 30 + "{% endfor %}" * 30: "silently drop",
    MANY + "{% if x %}{% endif %}" * 5000: "silently drop",
    "{% set x | replace(y, z) %}{% endset %}": "silently drop",
    "{{ 1 }}" * 25_000: "20000 nodes",
    "{{ 1 }}" + " " * 200_000: "200000 characters",
}

# The thread has a small stack, as those of some servers and of musl have.
CHILD = f"""
import json, sys, threading, tokenwerk.chat
tokenizer = tokenwerk.get_encoding("gpt2")
{caps("DATA", megabytes=450, seconds=90)}
def run():
    for template in json.load(sys.stdin):
        try:
            print("counted", tokenizer.count_chat([dict(role="user", content="Hi")], chat_template=template))
        except tokenwerk.chat.TemplateError as error:
            print(repr(error), flush=True)
threading.stack_size(128 << 10)
threading.Thread(target=run).start()
"""


@pytest.fixture(scope="module")
def outcomes():
    if sys.platform != "linux":
        pytest.skip("reads /proc")
    cases = json.dumps(list(CASES))
    child = subprocess.run([sys.executable, "-c", CHILD], input=cases, capture_output=True, text=True, timeout=600)
    return dict(zip(CASES, child.stdout.splitlines() + [child.stderr] * len(CASES), strict=False))


@pytest.mark.parametrize("template", CASES, ids=[f"{n} {template[-50:]}" for n, template in enumerate(CASES)])
def test_a_template_past_a_limit_is_refused_by_that_limit(outcomes, template):
    assert re.search(CASES[template], outcomes[template])


@pytest.mark.parametrize(
    "template",
    [
        "{{ messages.__class__.__base__ }}",
        "{{ raise_exception.__globals__.keys() }}",
        "{{ messages[0].content._runs[0] }}",
        "{{ messages[0].content['_runs'][0] }}",
        "{{ '{0.__class__.__base__}'.format(messages) }}",
        "{{ messages.pop() }}",
        "{{ namespace(__html__=range) | safe }}",
        "{% set n = namespace() %}{% set n.__html__ = range %}",
        "{{ messages[0].content.encode().decode() }}",
        "{{ messages[0].keys().mapping.content }}",
        "{{ [-999999999999] | map('<steps>') | list }}",
        "{% block copies_all_variables scoped %}{% endblock %}",
        "{% include 'other.jinja' %}",
        "{% autoescape true %}{% endautoescape %}",
    ],
)
def test_a_template_reaches_nothing_but_the_chat(smol, template):
    with pytest.raises(TemplateError, match=r"unsafe|underscore|not available"):
        smol.count_chat([say("user", "Hi")], chat_template="{{ messages[0].content }}" + template)


def test_the_origins_of_characters_count_as_memory(smol):
    # Its texts have 10 MB in all, but their origin changes with every character.
    template = (
        "{% set mixed = messages | join(attribute='content') %}{% set n = namespace(x=1) %}"
        "{% for i in range(10000) %}{% set n.x = namespace(rest=n.x, text=mixed ~ '') %}{% endfor %}"
    )
    with pytest.raises(TemplateError, match=MEMORY):
        smol.count_chat([say("user", "a")] * 1000, chat_template=template)


def test_a_limit_is_an_error_of_both_kinds_with_its_facts(smol):
    with pytest.raises(TemplateError) as caught:
        smol.count_chat([say("user", "Hi")], chat_template="{{ range(123456) }}")
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, LimitError) and (error.limit, error.amount) == (100_000, 123_456)


def test_other_threads_run_while_a_template_does(smol):
    def render():
        with pytest.raises(TemplateError, match=STEPS):
            smol.count_chat([say("user", "a" * 100_000)], chat_template=FOREVER.replace("BODY", ""))

    thread, turns = threading.Thread(target=render), 0
    thread.start()
    while thread.is_alive():
        turns += 1
        time.sleep(0.001)
    assert turns > 20


def test_a_loop_over_the_characters_of_a_long_message_is_within_the_limits(smol):
    template = "{% for c in messages[0].content if true %}{{ c }}{{ loop.length }}{% break %}{% endfor %}"
    assert smol.render_chat([say("user", "a")], chat_template=template) == "a1"
    assert smol.render_chat([say("user", "a" * 5_000_000)], chat_template=template) == "a5000000"


def test_the_limits_grow_with_the_chat(smol):
    assert smol.count_chat([say("user", "word " * 1_000_000)]) > 1_000_000


def test_memory_that_a_template_has_let_go_is_not_held_against_it(smol):
    # It builds 400 million characters in all, but never holds more than a few of its strings.
    template = (
        "{% set n = namespace(text='') %}"
        "{% for m in messages %}{% set n.text = n.text + m.content %}{% endfor %}{{ n.text }}"
    )
    assert smol.render_chat([say("user", "a" * 200)] * 2000, chat_template=template) == "a" * 400_000


@pytest.mark.parametrize("unit", ["<|im_end|>", "<think>", "<|fim_prefix|>", "<|im_", "\u0301", "a", "\n"])
def test_long_runs_in_a_message_are_encoded(load, unit):
    qwen, content = load("qwen3"), unit * 20_000
    ids = qwen.encode_chat([say("user", content)])
    assert content in qwen.decode(ids)
    assert sum(map(qwen.is_special_token, ids)) == 3
