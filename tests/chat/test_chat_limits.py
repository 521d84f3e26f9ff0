"""Templates come from strangers: each limit, in a process with capped memory and time."""

import json
import re
import subprocess
import sys
import tracemalloc

import pytest

from chat_samples import say
from interpreters import caps
from tokenwerk.chat import TemplateError

FOREVER = "{% for i in range(99999) %}{% for j in range(99999) %}BODY{% endfor %}{% endfor %}"
BIG = "{% set big = 'ab' * 1000000 %}"
MANY = "".join(f"{{% set v{n} = 1 %}}" for n in range(500))


def growing(start, step, times=99999):
    return f"{{% set n = namespace(x={start}) %}}{{% for i in range({times}) %}}{{% set n.x = {step} %}}{{% endfor %}}"


# Two equal values of 2 ** 60 items, which take no memory to speak of.
LAUGHS = growing("1", "(n.x, n.x)", 60) + "{% set a = n.x %}" + growing("1", "(n.x, n.x)", 60) + "{% set b = n.x %}"
TEXT, MEMORY, STEPS, TIME, NUMBER = "builds a text over", "MB of memory", "steps", "seconds", "64 bits"
SIZE = f"{TEXT}|{MEMORY}"

CASES = {
    FOREVER.replace("BODY", ""): STEPS,
    "{% for i in range(99999) %}{% for j in range(99999) if false %}{% endfor %}{% endfor %}": STEPS,
    "{% set x %}" + FOREVER.replace("BODY", "a{% if 1 %}b{% endif %}" * 50) + "{% endset %}": STEPS,
    "{% macro f(n) %}{% if n %}{{ f(n - 1) }}{{ f(n - 1) }}{% endif %}{% endmacro %}{{ f(50) }}": STEPS,
    "{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}": "too deeply",
    "{% for x in [1] recursive %}{{ loop([1]) }}{% endfor %}": "too deeply",
    BIG + "{% for i in range(9999) %}{{ big }}{% endfor %}": TEXT,
    BIG + "{% for i in range(9999) %}{{ big ~ i }}{% endfor %}": MEMORY,
    BIG + FOREVER.replace("BODY", "{% if 'ba!' in big %}{% endif %}"): TIME,
    growing("'a'", "n.x + n.x"): TEXT,
    growing("'a'", "n.x ~ n.x"): TEXT,
    growing("messages[0].content", "n.x ~ 'a' ~ n.x"): SIZE,
    growing("[1]", "n.x + n.x"): MEMORY,
    BIG + growing("1", "[n.x, big[i:]]"): MEMORY,
    BIG + growing("1", "namespace(a=n.x, b=big | upper)"): MEMORY,
    growing("1", "[n.x, range(99999) | batch(99999) | first]"): MEMORY,
    growing("1", "namespace(x=n.x)").replace(
        "{% endfor", "{% set m = n.x %}" + MANY.replace("v", "m.v") + "{% endfor"
    ): STEPS,
    "{% set n = namespace(x=1) %}{% macro f() %}{% set n.x = varargs %}{% endmacro %}"
    + FOREVER.replace("BODY", "{{ f(n.x" + ", 1" * 2000 + ") }}"): STEPS,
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
    "{{ range(999999999) }}": "Range too big",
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
            "'%((a))9999999999s' % {'(a)': 1}",
            "'%.999999999f' | format(1)",
            "'{:>9999999999}'.format(1)",
            "('{:>9999999999}' | attr('format'))(1)",
            "[[1]] | tojson(indent=9999999999)",
            "[1] | batch(9999999999, 0) | list",
            "[1] | slice(9999999999) | list",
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
            "range(9999) | groupby('x', default=big)",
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
    LAUGHS + "{{ namespace(items={1: a, 2: b}.items) | dictsort(by='value') }}": "anything but a dict",
    LAUGHS + "{{ '{0.mapping[1]}'.format({1: a}.keys()) }}": "unsafe",
    "{% macro NAME() %}{% endmacro %}{{ [NAME] * 99999 }}".replace("NAME", "m" * 50_000): TEXT,
    "{{ (" + "1.0, " * 9000 + "2) in [(1,) * 9001] * 99999 }}": TEXT,
    "{{ '%*s' % (9999999999, 'a') }}": "width",
    "{{ '{:{}}'.format(1, 9999999999) }}": "width",
    "{{ '%9999999999s' is odd }}": "cannot be tested",
    "{{ '\\t'.expandtabs(999999999) }}": "not available",
    "{{ (1).to_bytes(9999999999, 'big') }}": "cannot be called",
    "{{ lipsum(999999999) }}": "undefined",
    BIG + "{{ big.rfind(big[:9999] ~ '!') }}": "256 characters",
    BIG + "{{ cycler(*big) }}": "100 arguments",
    "{{ strftime_now('%999999999Y' * 9999) }}": "256 characters",
    "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}": "nested too deeply",
    "{{ 1" + " + 1" * 5000 + " }}": "nested too deeply",
    "{% for i in x %}" * 30 + "{% endfor %}" * 30: "cannot be compiled",
    MANY + "{% if x %}{% endif %}" * 5000: "variables times its branches",
    "{% set x | replace(y, z) %}{% endset %}": "cannot be compiled",
    "{{ 1 }}" * 25_000: "20000 nodes",
    "{{ 1 }}" + " " * 200_000: "200000 characters",
}

CHILD = f"""
import json, sys, tokenwerk.chat
tokenizer = tokenwerk.get_encoding("gpt2")
{caps("DATA", megabytes=450, seconds=90)}
for template in json.load(sys.stdin):
    try:
        print("counted", tokenizer.count_chat([dict(role="user", content="Hi")], chat_template=template), flush=True)
    except tokenwerk.chat.TemplateError as error:
        print(repr(error), flush=True)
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


def test_the_origins_of_short_strings_count_as_memory(smol):
    template = (
        "{% set mixed = (messages | join(attribute='content'))[::2][0] %}{% set n = namespace(x=1) %}"
        "{% for i in range(5000) %}{% set n.x = [n.x, (mixed ~ 'ab')[::2]] %}{% endfor %}"
    )
    with pytest.raises(TemplateError, match=MEMORY):
        smol.count_chat([say("user", "a")] * 1000, chat_template=template)


def test_a_loop_over_characters_makes_no_object_for_each(smol):
    template = "{% for c in messages[0].content if true %}{{ c }}{{ loop.length }}{% break %}{% endfor %}"
    assert smol.render_chat([say("user", "a")], chat_template=template) == "a1"
    tracemalloc.start()
    try:
        assert smol.render_chat([say("user", "a" * 50_000)], chat_template=template) == "a50000"
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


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
