"""The template language against jinja2: chosen corners, and expressions that are put together at random."""

import random
import re
import sys
import unicodedata

import pytest

from chat_samples import say
from published_templates import jinja
from tokenwerk import LimitError, TemplateError

VARIABLES = {
    "text": " Hello, wörld <b>\n",
    "big": 2**70,
    "nan": float("nan"),
    "infinity": float("inf"),
    "rows": [{"a": 2, "b": "x", "items": 1}, {"a": 1, "b": "Y"}, {"a": 2, "b": "X", "c": None}],
    "schema": {"type": "array", "items": {"type": "string"}, "keys": [1], "pop": 3, "_own": 4},
}


def ours(load, source, **variables):
    """The output, or the error."""
    try:
        return load("gpt2").render_chat([say("system", "")], chat_template=source, chat_template_kwargs=variables)
    except TemplateError as error:
        return error


EXPRESSIONS = r"""
'a' | safe + '<'
'<' + 'a' | safe + '&' ~ '>'
('<' | safe).join(['&', '"' | safe]) ~ ('a' | safe).replace('a', '<') ~ ['a' | safe]
(' <a ' | safe | trim) + '<' ~ ('a' | safe | upper) + '<' ~ ('a' | safe | replace('a', '<')) + '<'
1e-05 ~ '' ~ [1e16, 1e15, 0.0001, -0.0, 1.5e300, 1 / 3, 100.0, infinity, nan]
[none is iterable, nothing is iterable, nothing is sequence, schema is sequence, true is number, true is integer]
'\x1c\x1f a \x85' | trim ~ '\x1ca\x1db'.split() ~ 'a\x1cb\x1fc\r\nd\u2028'.splitlines()
'\/\a\v\U0001F642\101\x41\q\u00e4' 'joined'
['it\'s', 'both \' "', '\x00\x7f\xa0\xad\u200b\u0301é🙂\\']
[schema.items is callable, schema['items'], schema.keys is callable, schema.pop is defined, schema['pop'], schema._own]
[rows[1]['items'] is callable, text.title is callable, text['count'] is defined, text.nothing is defined]
[7 // -2, 7 % -2, -7.5 // 2, -7.5 % 2, 2 ** -1, 2 ** 10, 1 / 2, true + true, -true]
[1 == 1.0, true == 1, (1,) == [1], big == 2.0 ** 70, big > 1, nothing == nothing, none == nothing, 1 < 2 < 2]
{1: 'a', 1.0: 'b', true: 'c', none: 0, 2.5: 1} | tojson
[big, nan, -infinity, [], {}, [[]], '\x7f\u2028\b\f🙂'] | tojson(indent=1, ensure_ascii=true)
{'b': 1, 'a': [1, 2]} | tojson(indent='\t', sort_keys=true) ~ [1] | tojson(indent=0)
rows | sort(attribute='a,b') | map(attribute='b') | join
rows | sort(attribute='b', reverse=true) ~ rows | unique(attribute='b') | list ~ rows | max(attribute='a')
rows | selectattr('c', 'defined') | list ~ rows | rejectattr('a', 'in', [1]) | map(attribute='c', default=0) | list
[[] | select is true, ([] | select) and 1, none | selectattr('a') | list, nothing | items | list, none | items and 1]
[schema.keys(), schema.values() | first, {'a': 1}.items(), schema | dictsort(reverse=true) | first]
[text[::-2], text[-3:], text[9], text[-99:99], rows[::-1][0], range(10)[2:8:3] | list, rows[5], text[true]]
['1_0' | int, ' 12.7 ' | int, 'x' | int(5), '1e3' | int, none | int, 'nan' | int, '.5' | float, 'x' | float]
[2.5 | round, 2.675 | round(2), 3 | round, 2.1 | round(0, 'ceil'), -2.1 | round(1, 'floor'), -3 | abs]
'%5s|%-5s|%05d|%.2f|%r|%%|%d' % ('a', 'b', -3, 2.675, 'c', 2.9)
'{:>5}|{:*^6}|{:03d}|{:.1f}|{!r}|{{}}|{x[0].a}'.format('a', 'b', 7, 0.25, 'c', x=rows)
' a  b c '.split(none, 1) ~ ' a  b c '.rsplit(none, 1) ~ 'a,,b'.rsplit(',', 1) ~ 'aaa'.rsplit('aa')
[text.find('l', 5), text.rfind('ö'), text.count(''), text.startswith(('x', ' H')), ''.startswith('', 1)]
'ab'.replace('', '-') ~ 'ab'.center(5, '*') ~ 'a'.center(4) ~ '-1'.zfill(4) ~ "they're-on" | title ~ "they're".title()
'ΟΣ ΟΔΟΣ' | title
[562949953421312.25, 562949953421312.75, 2.0 ** -25, '{0[-1]}{0.0}{0[0]}'.format([7]), rows is sameas schema]
text | indent(2, true, true) ~ 'a\n\nb' | indent ~ 'word ' * 9 | int ~ ('word ' * 9) | truncate(20)
('a' if false) ~ ('a' if false) | default('b') ~ none | default('c') ~ 0 | default('d', true) ~ [nothing]
[0 or '' or [], 1 and 'a' and 0, 1 in nothing, 'a' not in schema, 2 in range(3), [1] * 2 + [3], 'a' * -1]
""".strip().splitlines()
STATEMENTS = [
    "{% set x = 1 %}{% for i in [1, 2] %}{{ x }}{% set x = x + i %}{{ x }}{% endfor %}{{ x }}",
    "{% for i in [1, 2] %}{{ y }}{% if i == 1 %}{% set y = 'kept' %}{% endif %}{{ y }}{% endfor %}",
    "{% for i in [1] %}[{{ text }}]{% endfor %}{% set text = 'later' %}{{ text }}",
    "{% if false %}{% set text = 'never' %}{% endif %}{{ text }}",
    "{% macro f() %}{{ late }}{{ g() }}{% endmacro %}{% macro g() %}!{% endmacro %}{{ f() }}"
    "{% set late = 1 %}{{ f() }}",
    "{% macro f(a, b=a ~ 1, c=2) %}{{ [a, b, c, varargs, kwargs] }}{% endmacro %}{{ f(1) }}{{ f(1, 2, 3, 4, d=5) }}",
    "{% macro f(a) %}{{ a is defined }}{% endmacro %}{{ f() }}{{ f(*[1]) }}{{ f(**{'a': 1}) }}",
    "{% macro f(n) %}{% macro g() %}{{ n }}{% endmacro %}{% if n %}{{ f(n - 1) }}{% endif %}{{ g() }}{% endmacro %}"
    "{{ f(2) }}",
    "{% macro f() %}{{ caller(1) }}{% endmacro %}{% for i in 'ab' %}{% call(n) f() %}{{ i }}{{ n }}{% endcall %}"
    "{% endfor %}",
    "{% set n = namespace(on=true) %}{% for i in range(5) if n.on %}{{ i }}{% set n.on = i < 1 %}{% endfor %}",
    "{% set n = namespace(on=true) %}{% for i in range(5) if n.on %}{{ loop.last }}{% set n.on = i < 1 %}{% endfor %}",
    "{% for i in range(6) if i is odd %}{{ [loop.index, loop.revindex0, loop.length, loop.previtem] }}"
    "{{ loop['nextitem'] }}{{ loop.cycle('a', 'b') }}{% endfor %}",
    "{% for i in [] %}{% else %}a{% endfor %}{% for i in [1] %}{% break %}{% else %}b{% endfor %}"
    "{% for i in [1] %}{% continue %}{% else %}c{% endfor %}{% for i in [1] %}{% else %}d{% endfor %}",
    "{% for x in [[1, [2]], 3] recursive %}{{ loop.depth }}{{ loop(x) if x is iterable else x }}{{ loop.index }}"
    "{% endfor %}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ a }}{{ b }}{{ c }}{% endfor %}{% set a, b = 1, 2 %}{{ b }}",
    "{% set g = rows | map(attribute='a') %}{{ g | first }}{{ g | list }}{{ g | list }}",
    "{% set n = namespace(a=[1]) %}{% set old = n.a %}{% set n.a = n.a + [2] %}{% set n.a = n.a + n.a %}"
    "{{ old }}{{ n }}",
    "{% set n = namespace(s='a' ~ 1) %}{% set old = n.s %}{% set n.s = n.s ~ 'b' %}{{ old }}{{ n.s }}",
    "{% set n = namespace(a='x') %}{% set n.a = 'p' ~ n %}{{ n.a }}",
    "{% set g = [1, 2] | select %}{% for x in g %}{{ x }}{% endfor %}{{ g | list }}",
    "{% set keys = dict.fromkeys(range(20)) %}{{ [3.0 in keys, -0.0 in keys, true in keys, 3.5 in keys] }}",
    # Loops whose later rounds may be skipped, and others like them that must go on.
    "{% set n = namespace(f=false) %}{% for i in range(4) %}{% if not n.f %}{{ i }}{% set n.f = i %}{% endif %}"
    "{% endfor %}",
    "{% set n = namespace(f=true) %}{% for i in range(3) %}{% if n.f and i == 0 %}{% else %}{{ i }}{% endif %}"
    "{% endfor %}{% for i in range(3) %}{% if not n.f %}{% elif i %}{{ i }}{% endif %}{% endfor %}",
    "{% for n in [namespace(f=0), namespace(f=1)] %}{% if n.f %}on{% endif %}{% endfor %}",
    "{% with a = 1, text = text | length %}{{ a }}{{ text }}{% endwith %}{{ a }}",
    "{% set x | upper | trim %} a{% set y = 1 %} {% endset %}{{ x }}{{ y }}"
    "{% filter replace('a', 'b') %}a{% endfilter %}",
    "  {% if true %}  \n a\r\n  {# note #}\n\t{%+ endif +%}\n {{ 1 }} {% if true -%}\n b {{- 2 }}{% endif %}\n\n",
    "{% raw %}\n{{ a }}\n  {% endraw %}\nb{%- raw -%} c {%- endraw %}",
    "{% if false %}{{ 1 | unknown }}{{ 1 is unknown }}{% endif %}fine",
]


@pytest.mark.parametrize("source", [f"{{{{ {each} }}}}" for each in EXPRESSIONS] + STATEMENTS)
def test_a_corner_of_the_language_is_as_in_jinja2(load, source):
    expected = jinja(source, **VARIABLES)
    assert expected is not None
    assert ours(load, source, **VARIABLES) == expected


@pytest.mark.parametrize(
    "source",
    [
        "{% for x in none %}{% endfor %}",
        "{{ none | items | list }}",
        "{{ rows | select | length }}",
        "{{ nothing.a }}",
        "{{ nothing + 1 }}",
        "{{ 'a' + 1 }}",
        "{{ 1 in 'a' }}",
        "{{ nothing | tojson }}",
        "{{ big[1:] }}",
        "{{ rows.append(1) }}",
        "{{ [1, 'a'] | sort }}",
        "{% macro f() %}{% endmacro %}{{ f(1) }}",
        "{% set a, b = [1] %}",
        "{% set schema.type = 1 %}",
        "{% for x in [] %}{{ 1 | unknown }}{% endfor %}",
        "{% do rows.copy() %}",
    ],
)
def test_what_fails_in_jinja2_fails_here(load, source):
    assert jinja(source, **VARIABLES) is None
    assert isinstance(ours(load, source, **VARIABLES), TemplateError)


@pytest.mark.parametrize(
    ("expression", "name"),
    [
        *(
            (f"rows | {name}", name)
            for name in ["attr", "filesizeformat", "groupby", "slice", "urlencode", "wordcount"]
        ),
        *((f"text.{name}()", name) for name in ["encode", "isidentifier", "isprintable", "istitle"]),
        ("'%x' % 255", "%x"),
        ("'{:,}'.format(1000)", ":,"),
        ("strftime_now('%f')", "%f"),
        ("self", "self"),
        ("rows | select", "printing a generator"),
        ("rows.copy() is sameas rows", "sameas"),
        ("{}.keys() == {}.items()", "views"),
        ("9007199254740993 / 3", "53 bits"),
        ("{nan: 1}", "NaN"),
        ("[namespace(a=1)] | selectattr('a') | list", "namespaces"),
    ],
)
def test_what_jinja2_has_beyond_that_is_refused_by_name(load, expression, name):
    error = ours(load, f"{{{{ {expression} }}}}", **VARIABLES)
    assert name in str(error) and "available to chat templates" in str(error)


@pytest.mark.parametrize(
    "source",
    [
        "{% set g = [1, 2] | select %}{% for x in g %}{% break %}{% endfor %}{{ g | list }}",
        "{% set g = [1, 2] | select %}{% for x in g %}{{ g | first }}{% endfor %}",
        "{% set g = [1, 2] | select %}{% set h = g | map('string') %}{{ g | list }}",
        "{% set c = 'a' %}{% filter replace(c, 'z') %}{% set c = 'b' %}ab{% endfilter %}",
        "a\x1c{%- if true %}{% endif %}",
    ],
)
def test_what_would_give_other_text_than_jinja2_is_refused(load, source):
    assert jinja(source) is not None and "available to chat templates" in str(ours(load, source))


def test_floats_are_printed_as_in_python(load):
    rng = random.Random(0)
    floats = [rng.getrandbits(bits) * 2.0 ** rng.randrange(-70, 9) for bits in (3, 12, 50, 52, 53) for _ in range(4000)]
    assert ours(load, "{{ floats }}", floats=floats) == repr(floats)


@pytest.mark.parametrize("method", ["upper", "lower", "title", "capitalize", "swapcase", "casefold"])
def test_every_letter_changes_case_as_in_python(load, method):
    # Pairs of letters that were made after this Python's Unicode are left out.
    letters = [c for c in map(chr, range(sys.maxunicode + 1)) if unicodedata.category(c) not in ("Cn", "Cs", "Co")]
    words = [
        word
        for c in letters
        if c.isalpha() or c.swapcase() != c
        for word in (c, f"a{c}Σ")
        if c < "\u3400" or c.swapcase() != c
    ]
    found = ours(load, f"{{% for word in words %}}{{{{ word.{method}() }}}} {{% endfor %}}", words=words).split(" ")
    differing = {word.strip("aΣ") for word, ours in zip(words, found, strict=False) if ours != getattr(word, method)()}
    assert differing <= set("ƛɤʕ\u10fc\ua7d3\ua7d5")


ATOMS = [
    *[
        "none",
        "true",
        "false",
        "0",
        "1",
        "-2",
        "3",
        "1.5",
        "0.0",
        "nothing",
        "text",
        "big",
        "rows",
        "schema",
        "rows[0]",
        "()",
        "[]",
        "{}",
        "range(3)",
    ],
    *["''", "'a'", "'b,A'", "' 1 '", "'<%s>'", "'<' | safe", "[1, 2]", "['b', 'A', 'a']", "(1, 'a')", "{'a': 1}"],
]
OPERATORS = ["+", "-", "*", "/", "//", "%", "~", "==", "!=", "<", ">=", "in", "not in", "and", "or"]
FILTERS = """abs batch capitalize center default dictsort e first float format indent int items join last length list
    lower map max min reject rejectattr replace reverse round safe select selectattr sort string sum title tojson trim
    truncate unique upper"""
METHODS = """capitalize center count endswith find format get index items join keys lower lstrip partition removeprefix
    replace rsplit split splitlines startswith strip values zfill"""
TESTS = """boolean callable defined divisibleby eq escaped even false float in integer iterable lower lt mapping none
    number odd sequence string true undefined"""

REFUSALS = "not available|as an integer|its remainder|not all arguments converted"


def random_expression(rng, depth):
    def inner():
        return f"({random_expression(rng, depth - 1)})"

    def arguments():
        return ", ".join(rng.choice(ATOMS) for _ in range(rng.choice([0, 0, 0, 1, 1, 2])))

    forms = [
        lambda: f"{inner()} {rng.choice(OPERATORS)} {inner()}",
        lambda: f"{inner()} | {rng.choice(FILTERS.split())}({arguments()})",
        lambda: f"{inner()} | {rng.choice(FILTERS.split())}({arguments()}) | list",
        lambda: f"{inner()}.{rng.choice(METHODS.split())}({arguments()})",
        lambda: f"{inner()} is {rng.choice(TESTS.split())}({arguments()})",
        lambda: f"{inner()}[{inner()}]",
        lambda: f"{inner()}[{rng.choice(['', '1', '-1'])}:{rng.choice(['', '2', '-1'])}:{rng.choice(['', '-1', '2'])}]",
        lambda: f"[{inner()}, not {inner()}]",
    ]
    # Jinja computes with constants while it compiles, and swallows some errors there. The `if` prevents that.
    return rng.choice(forms)() if depth else f"{rng.choice(ATOMS)} if text"


@pytest.mark.parametrize("seed", range(4))
def test_a_random_expression_gives_the_text_of_jinja2_or_is_refused(load, seed):
    rng, agreed = random.Random(seed), 0
    for _ in range(1500):
        source = f"{{{{ [{random_expression(rng, rng.choice([1, 1, 2]))}] }}}}"
        expected, found = jinja(source, **VARIABLES), ours(load, source, **VARIABLES)
        if isinstance(found, str):
            assert found == expected, source
            agreed += 1
        elif expected is not None:
            # Jinja also gets by with some arguments of the wrong type, such as a list for the size of a batch.
            assert isinstance(found, LimitError) or re.search(REFUSALS, str(found)), source
    assert agreed > 400
