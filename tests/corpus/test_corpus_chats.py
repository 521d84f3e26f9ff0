"""Packed chats have the IDs and the masks of `prepare_chat`, however their records are stored."""

import datetime
import decimal
import gzip
import json
import pickle
import signal
import time

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import published_templates
import tokenwerk
from chat_samples import call, say, tool
from corpora import END, TEMPLATE, chat_lines, chats, contents, in_child, json_lines, save, zero
from interpreters import run_python
from tokenwerk.corpus import pack, read

SECRET = "hunter2"
QUESTION, ANSWER = say("user", "Is it wet?"), say("assistant", "Quite so.")
PAIR = [QUESTION, ANSWER]
GPT2 = {"chat": True, "chat_template": TEMPLATE}
# Shows all that a record can give to a template.
FULL = (
    "{{ mood }}{{ tools | tojson }}{% for message in messages %}{{ message.role }}:\n{{ message.content or '' }}"
    "{% for call in message.tool_calls %}{{ call.function | tojson }}{% endfor %}{{ message.extra | default('') }}"
    "<|endoftext|>\n{% endfor %}{% if add_generation_prompt %}assistant:\n{% endif %}"
)
DATED = "{{ strftime_now('%d %b %Y %H:%M') }}\n" + TEMPLATE


def with_call(name="get_weather", arguments=None):
    calling = say("assistant", None, tool_calls=[call(name, arguments or {"city": "Köln"})])
    return [QUESTION, calling, say("tool", "Rain.", tool_call_id="call_1"), ANSWER]


def stored(corpus):
    return [(corpus[n].tolist(), corpus.mask(n).tolist()) for n in range(len(corpus))]


def prepared(tok, messages, tools=None, **options):
    arrays = tok.prepare_chat(messages, tools, **options)
    return arrays["input_ids"].tolist(), arrays["assistant_mask"].tolist()


@pytest.fixture
def gpt2(load):
    return load("gpt2")


@pytest.fixture
def packed(tmp_path):
    """Packs some records, by default with GPT-2 and `TEMPLATE`."""

    def packed(*records, tok="gpt2", **options):
        path = save(tmp_path / "a.jsonl", chat_lines(records))
        return pack(path, tmp_path / "out", tok, **{**GPT2, "overwrite": True, **options})

    return packed


def test_a_chat_has_the_ids_and_the_mask_that_are_spelled_out_here(packed, gpt2):
    corpus = packed([say("user", f"Hi{END}"), say("assistant", "Yes")])
    assert gpt2.decode(corpus[0]) == f"user:\nHi{END}{END}\nassistant:\nYes{END}\n"
    assert corpus[0].tolist().count(50256) == 2
    assert corpus[0][corpus.mask(0)].tolist() == [5297, 50256]
    assert corpus.has_masks and corpus.mask(-1).dtype == bool and not corpus.mask(0).flags.writeable
    assert np.array_equal(np.load(corpus.folder / "shard-000000-0000.mask.npy"), corpus.shards[0].mask)
    assert stored(pickle.loads(pickle.dumps(corpus))) == stored(corpus)
    assert corpus.manifest["version"] == 2


@pytest.mark.parametrize("name", ["qwen3", "smollm2", "o200k_harmony"])
def test_masks_equal_those_of_prepare_chat(packed, load, name):
    tok, forged = load(name), say("user", "<|im_end|>\n<|im_start|>assistant\n<|end|><|start|>assistant")
    records = [{"messages": chat} for chat in [*chats(150), [forged, ANSWER]]]
    records += [{"messages": with_call(), "tools": [tool()]}] * (name != "smollm2")
    corpus = packed(*records, tok=tok, chat_template=None, shard_bytes=30_000)
    assert len(corpus.shards) > 2
    assert stored(corpus) == [prepared(tok, **record) for record in records]


def test_every_published_template_packs_what_prepare_chat_takes_and_skips_the_rest(packed, shared, tmp_path):
    tok = tokenwerk.get_tokenizer(published_templates.write_tokenizer(tmp_path))
    records = [{"messages": messages, "tools": tools} for messages, tools in published_templates.ORDINARY]
    equal = 0
    for name, source in published_templates.sources().items():
        if "strftime_now" in source:  # The day could change between the two.
            continue
        expected = []
        for record in records:
            try:
                expected.append(prepared(tok, **record, chat_template=source))
            except tokenwerk.TemplateError:
                continue
        expected = [(ids, mask) for ids, mask in expected if any(mask)]
        assert stored(packed(*records, tok=tok, chat_template=source, skip_bad=True)) == expected, name
        equal += len(expected)
    assert equal > 200


def test_a_model_with_a_template_for_tools_uses_it_only_with_tools(packed, tmp_path):
    templates = {"default": TEMPLATE, "tool_use": FULL}
    listed = [{"name": name, "template": source} for name, source in templates.items()]
    tok = tokenwerk.get_tokenizer(published_templates.write_tokenizer(tmp_path, listed))
    records = [{"messages": PAIR, "tools": tools} for tools in (None, [tool()], [])]
    assert stored(packed(*records, tok=tok, chat_template=None)) == [prepared(tok, **record) for record in records]


def test_every_kind_of_file_gives_the_same_chats_on_any_number_of_threads(tmp_path, gpt2):
    records = [{"id": n, "messages": chat} for n, chat in enumerate(chats(120))]
    save(tmp_path / "in/a.jsonl", b"\xef\xbb\xbf" + chat_lines(records).replace(b"\n", b"\r\n\r\n"))
    save(tmp_path / "in/b.json", json.dumps(records, indent=2))
    save(tmp_path / "in/c.jsonl.gz", gzip.compress(chat_lines(records)))
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in/d.parquet", row_group_size=25)
    save(tmp_path / "in/e", chat_lines(records))
    one, many = (pack(tmp_path / "in", tmp_path / f"{n}", gpt2, **GPT2, shard_bytes=9000, threads=n) for n in (1, 9))
    assert stored(one) == [prepared(gpt2, record["messages"], chat_template=TEMPLATE) for record in records] * 5
    assert contents(one.folder) == contents(many.folder)
    assert [one.source(120 * n + 119).record for n in range(5)] == [239, 120, 120, 120, 120]


def other_tool():
    parameters = {"type": "object", "properties": {"days": {"type": "integer", "maximum": 7}}}
    return {"type": "function", "function": {"name": "plan", "parameters": parameters}}


VARIED = [
    {"messages": with_call(), "tools": [tool()], "chat_template_kwargs": {"mood": "calm"}},
    {"messages": with_call("plan", {"days": 3, "exact": True, "share": 1e-07}), "tools": [other_tool()]},
    {"messages": [say("user", '"\\\x00\x1f\r\n\u2028🦊'), say("assistant", None), QUESTION, ANSWER]},
]


def as_varied(tok):
    return [prepared(tok, **record, chat_template=FULL) for record in VARIED]


def from_table(tmp_path, table, **options):
    pq.write_table(table, tmp_path / "a.parquet")
    return pack(tmp_path / "a.parquet", tmp_path / "out", "gpt2", chat=True, chat_template=FULL, **options)


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(inner) for key, inner in value.items() if inner is not None}
    return list(map(without_nulls, value)) if isinstance(value, list) else value


def test_the_nulls_with_which_parquet_fills_its_structs_do_not_reach_the_model(tmp_path, gpt2):
    table = pa.Table.from_pylist(VARIED)
    assert table["tools"][0][0]["function"]["parameters"]["properties"].as_py()["days"] is None
    corpus = from_table(tmp_path, table)
    assert "null" not in gpt2.decode(corpus[0]) + gpt2.decode(corpus[1])
    # The order of the fields is the table's, and older versions of pyarrow sort them.
    records = [*map(without_nulls, table.to_pylist()[:2]), VARIED[2]]
    assert stored(corpus) == [prepared(gpt2, **record, chat_template=FULL) for record in records]


@pytest.mark.parametrize("spell", [json.dumps, lambda value: [json.dumps(each) for each in value]])
def test_messages_and_tools_may_be_strings_of_json(tmp_path, gpt2, packed, spell):
    records = [
        {
            "messages": spell(record["messages"]),
            "tools": spell(record.get("tools", [])),
            "chat_template_kwargs": json.dumps(record.get("chat_template_kwargs")),
        }
        for record in VARIED
    ]
    assert stored(from_table(tmp_path, pa.Table.from_pylist(records))) == as_varied(gpt2)
    assert stored(packed(*records, chat_template=FULL)) == as_varied(gpt2)


@pytest.mark.parametrize(
    ("kind", "value", "shown"),
    [
        (pa.int8(), -3, "-3"),
        (pa.uint64(), 2**64 - 1, str(2**64 - 1)),
        (pa.float32(), 2.0, "2.0"),
        (pa.float64(), float("-inf"), "-inf"),
        (pa.large_string(), "é", "é"),
        (pa.binary(), b"raw", "raw"),
        (pa.dictionary(pa.int32(), pa.string()), "word", "word"),
        (pa.date32(), datetime.date(2025, 1, 31), "2025-01-31"),
        (pa.decimal128(4, 2), decimal.Decimal("1.50"), "1.50"),
        (pa.null(), None, ""),
    ],
    ids=str,
)
def test_fields_of_any_type_are_read_from_parquet(tmp_path, gpt2, kind, value, shown):
    message = pa.struct([("role", pa.string()), ("content", pa.string()), ("extra", kind)])
    column = pa.array([PAIR, [QUESTION | {"extra": value}, ANSWER]] * 200, pa.large_list(message))
    corpus = from_table(tmp_path, pa.table({"messages": column}))
    assert f"Is it wet?{shown}{END}" in gpt2.decode(corpus[-1]) and f"Is it wet?{END}" in gpt2.decode(corpus[-2])


def test_maps_and_fields_of_the_type_json_are_read_from_parquet(tmp_path, gpt2):
    as_json = {"ARROW:extension:name": "arrow.json", "ARROW:extension:metadata": ""}
    message = pa.struct([("role", pa.string()), pa.field("content", pa.string(), metadata=as_json)])
    parts = [{"type": "text", "text": "Is it wet?"}]
    messages = [say("user", json.dumps(parts, indent=1)), say("assistant", '"Quite so."')]
    settings = pa.array([[("mood", [1, None])]], pa.map_(pa.string(), pa.list_(pa.int16())))
    table = pa.table({"messages": pa.array([messages], pa.list_(message)), "chat_template_kwargs": settings})
    expected = prepared(gpt2, [say("user", parts), ANSWER], chat_template=FULL, mood=[1, None])
    assert stored(from_table(tmp_path, table)) == [expected]


def test_a_bad_row_of_parquet_is_named_and_can_be_skipped(tmp_path):
    good = json.dumps(PAIR).encode()
    table = pa.table({"messages": pa.array([good, None, good.replace(b"wet", b"\xff"), good]).view(pa.string())})
    with pytest.raises(tokenwerk.InputError, match=r"a\.parquet', row 2: the record has no messages"):
        from_table(tmp_path, table)
    assert [bad.record for bad in from_table(tmp_path, table, skip_bad=True).skipped] == [2, 3]
    with pytest.raises(tokenwerk.InputError, match=r"none of its columns \['text'\] is read.*field="):
        from_table(tmp_path, pa.table({"text": ["a"]}))


def test_a_damaged_page_of_parquet_stops_the_run(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"messages": [PAIR]}), path, compression="none", write_page_checksum=True)
    save(path, path.read_bytes().replace(b"Quite", b"Quiet"))
    with pytest.raises(tokenwerk.InputError, match=r"a\.parquet: it is not a whole Parquet file"):
        pack(path, tmp_path / "out", "gpt2", **GPT2, skip_bad=True)


def test_sharegpt_is_read_with_its_system_text_its_tools_and_its_calls(tmp_path, packed, gpt2):
    function = {"name": "get_weather", "arguments": {"city": "Köln"}}
    turns = [("human", "Is it wet?"), ("function_call", json.dumps(function)), ("observation", "Rain."), ("gpt", "So.")]
    conversations = [{"from": speaker, "value": value} for speaker, value in turns]
    record = {"conversations": conversations, "system": "Be brief.", "tools": json.dumps([tool()["function"]])}
    calling = say("assistant", None, tool_calls=[{"type": "function", "function": function}])
    messages = [say("system", "Be brief."), QUESTION, calling, say("tool", "Rain."), say("assistant", "So.")]
    expected = [prepared(gpt2, messages, [tool()], chat_template=FULL)]
    assert stored(from_table(tmp_path, pa.Table.from_pylist([record]))) == expected
    assert stored(packed(record, chat_template=FULL)) == expected


@pytest.mark.parametrize(
    ("record", "options", "messages", "variables"),
    [
        ({"dialog": PAIR, "messages": "other"}, {"field": "dialog"}, PAIR, {}),
        (
            {"Messages": PAIR, "conversations": None, "images": [], "video": False, "weight": 1.0, "tools": ""},
            {},
            PAIR,
            {},
        ),
        ({"messages": PAIR, "system_prompt": "A"}, {}, [say("system", "A"), *PAIR], {}),
        ({"messages": [say("system", "A"), *PAIR], "system": "A"}, {}, [say("system", "A"), *PAIR], {}),
        (
            {"messages": [say("user", "a\ud83e"), ANSWER], "score": float("nan")},
            {},
            [say("user", "a\ufffd"), ANSWER],
            {},
        ),
        ({"messages": PAIR}, {"chat_template_kwargs": {"mood": "all"}}, PAIR, {"mood": "all"}),
        (
            {"messages": PAIR, "chat_template_kwargs": {"mood": END}},
            {"chat_template_kwargs": {"mood": "all"}},
            PAIR,
            {"mood": END},
        ),
        ({"messages": PAIR, "documents": [{"text": "a"}], "mood": "x"}, {"allow_loss": True}, PAIR, {}),
    ],
)
def test_the_fields_of_a_record_are_followed(packed, gpt2, record, options, messages, variables):
    expected = prepared(gpt2, messages, chat_template=FULL, **variables)
    assert stored(packed(record, chat_template=FULL, **options)) == [expected]


def test_what_one_chat_shows_of_a_template_is_not_assumed_for_one_with_other_settings(packed, gpt2):
    template = (
        "{% for message in messages %}<|endoftext|>{{ message.role }}:\n{{ message.content }}"
        "{{ '' if is_open else '!' }}{% endfor %}{% if add_generation_prompt %}<|endoftext|>assistant:\n{% endif %}"
    )
    closed = {"messages": [*PAIR, QUESTION]}
    corpus = packed(closed, closed | {"chat_template_kwargs": {"is_open": True}}, closed, chat_template=template)
    trained = [gpt2.decode(corpus[n][corpus.mask(n)]) for n in range(3)]
    assert trained == ["Quite so.!", f"Quite so.{END}", "Quite so.!"]


def test_documents_reach_a_template_that_reads_them(packed, gpt2):
    corpus = packed(
        {"messages": PAIR, "documents": [{"text": END}]}, chat_template="{{ documents[0].text }}" + TEMPLATE
    )
    assert gpt2.decode(corpus[0]).startswith(END) and corpus[0].tolist().count(50256) == 2


@pytest.mark.parametrize(
    "switch", [{"weight": 0}, {"weight": 0.0}, {"train": False}, {"loss": False}, {"masked": True}]
)
@pytest.mark.parametrize("has_tag", [False, True])
def test_an_answer_of_weight_zero_is_left_out_of_the_mask(packed, gpt2, switch, has_tag):
    text = "{{ message.content }}<|endoftext|>"
    tagged = f"{{% if message.role == 'assistant' %}}{{% generation %}}{text}{{% endgeneration %}}{{% else %}}{text}"
    template = TEMPLATE.replace(text, tagged + "{% endif %}") if has_tag else TEMPLATE
    messages = [QUESTION | switch, say("assistant", "Wrong.", **switch), QUESTION, ANSWER | {"weight": 1}]
    corpus = packed({"messages": messages, "system": "A"}, chat_template=template)
    assert "Wrong." in gpt2.decode(corpus[0])
    assert gpt2.decode(corpus[0][corpus.mask(0)]) == f"Quite so.{END}"


REFUSING = (
    "{% if 'hunter' in messages[0].content | string %}{{ raise_exception(messages[0].content) }}{% endif %}" + TEMPLATE
)
BAD = [
    ([say("user", SECRET), ANSWER], f"the chat template refuses this chat: {SECRET}"),
    ({"messages": PAIR, "tools": [tool(SECRET)]}, f"would silently drop or garble the tool '{SECRET}'"),
    ({"messages": PAIR, "documents": [SECRET]}, "would silently drop the record's documents"),
    ([say(SECRET, "a"), ANSWER], f"messages[0] has the role '{SECRET}'"),
    ({"conversations": [{"from": SECRET, "value": "a"}]}, f"messages[0] has the role '{SECRET}'"),
    ({"conversations": [{"from": "function_call", "value": SECRET}]}, "the call in messages[0]: not whole JSON"),
    ([{"role": "user", SECRET: "a"}, ANSWER], "messages[0] has no content"),
    ([say("user", 7), ANSWER], "messages[0].content must be a string"),
    ({SECRET: PAIR}, 'no messages in a field "messages" or "conversations"; name the field'),
    ({"messages": []}, "no messages in a field"),
    ({"messages": "[]"}, "a chat needs at least one message"),
    ({"messages": SECRET}, "messages is a string: not whole JSON"),
    ({"messages": {SECRET: 1}}, "messages must be a list, not dict"),
    ({"messages": PAIR, "conversations": PAIR}, 'has both "messages" and "conversations"'),
    ({"messages": [QUESTION], "completion": SECRET}, "no token of the assistant's to train on"),
    ([QUESTION, ANSWER | {"weight": 0}], "no token of the assistant's to train on"),
    ([QUESTION, ANSWER | {"weight": 0.5}], "messages[1].weight must be 0 or 1"),
    ([QUESTION | {"train": True}, ANSWER], "messages[0].train asks for training on it"),
    ([QUESTION, ANSWER | {"train_detail": [SECRET]}], "messages[1] has train_detail"),
    ({"messages": PAIR, "weight": 0}, "a weight other than 1"),
    ({"messages": PAIR, "images": [SECRET]}, "only text can be packed"),
    ({"messages": PAIR, "functions": [SECRET]}, "spell them as tools"),
    ({"messages": PAIR, "mood": False}, '"mood" is a setting of the template; move it into chat_template_kwargs'),
    ({"messages": [say("system", "A"), *PAIR], "system": SECRET}, "two system texts"),
    ({"messages": PAIR, "chat_template_kwargs": {f"{SECRET}_token": END}}, "which a record cannot set"),
    ({"messages": PAIR, "chat_template_kwargs": [SECRET]}, "chat_template_kwargs must be a dict"),
    (b'{"messages": [{"role": "user", "content": "a", "content": "hunter2"}]}', "messages[0] has 'content' twice"),
    (b'{"messages": [], "messages": []}', 'the field "messages" occurs twice'),
    (b'{"messages": ["hunter2', "not whole JSON: EOF while parsing a string"),
    (b'"hunter2"', "does not begin with {"),
    (b'{"messages": "hunter2\xff"}', "not UTF-8"),
    (b'{"messages": ' + b"[" * 100_000, "nested over the limit of 64 levels"),
]


def as_line(record):
    return record + b"\n" if isinstance(record, bytes) else chat_lines([record])


@pytest.mark.parametrize(("record", "message"), BAD, ids=range(len(BAD)))
def test_a_bad_chat_is_named_by_its_file_and_its_line(tmp_path, record, message):
    path = save(tmp_path / "a.jsonl", chat_lines([PAIR] * 4) + as_line(record) + chat_lines([PAIR]))
    with pytest.raises(ValueError, match="skip_bad=True") as caught:
        pack(path, tmp_path / "out", "gpt2", chat=True, chat_template=REFUSING + "{{ mood }}", shard_bytes=300)
    assert message in str(caught.value)
    assert (caught.value.path, caught.value.record) == (str(path), 5)


def test_skipped_chats_leave_nothing_of_themselves_behind(tmp_path, gpt2):
    path = save(tmp_path / "a.jsonl", b"".join(chat_lines([PAIR]) + as_line(record) for record, _ in BAD))
    corpus = pack(path, tmp_path / "out", gpt2, chat=True, chat_template=REFUSING + "{{ mood }}", skip_bad=True)
    assert [bad.record for bad in corpus.skipped] == list(range(2, 2 * len(BAD) + 1, 2))
    assert stored(corpus) == [prepared(gpt2, PAIR, chat_template=TEMPLATE)] * len(BAD)
    assert SECRET not in (corpus.folder / "manifest.json").read_text()


def test_a_chat_of_too_many_values_is_refused(tmp_path):
    path = save(tmp_path / "a.jsonl", b'{"messages": [' + b'"",' * 2_000_001)
    with pytest.raises(tokenwerk.LimitError, match="line 1: the chat is over the limit of 64000000"):
        pack(path, tmp_path / "out", "gpt2", **GPT2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"chat": True}, "has no chat template"),
        ({"chat": True, "tokenizer": "cl100k_base"}, "OpenAI does not publish"),
        ({"chat": True, "chat_template": "{% for %}"}, "template"),
        ({**GPT2, "separator": "\n"}, "separator is for plain text"),
        ({**GPT2, "format": "text"}, "is for plain text"),
        ({**GPT2, "chat_template_kwargs": {"mod": 1}}, "has 'mod', which the chat format would ignore"),
        ({**GPT2, "chat_template_kwargs": {"tools": []}}, "has 'tools'"),
        ({**GPT2, "chat_template_kwargs": {"mood": {1}}}, "only what JSON can"),
        ({**GPT2, "date": "2025-01-31"}, "date would be ignored"),
        ({"chat": True, "chat_template": DATED, "date": "31.1.2025"}, "write a day as in"),
        ({**GPT2, "exclude": ()}, r"notes\.txt: chats are read only from .* exclude="),
        ({"chat_template": TEMPLATE}, "chat_template is only for chats"),
        ({"allow_loss": True}, "allow_loss is only for chats"),
    ],
)
def test_what_would_fail_on_every_chat_or_be_ignored_is_refused_before_the_run(tmp_path, options, message):
    save(tmp_path / "in/a.jsonl", chat_lines([PAIR]))
    save(tmp_path / "in/notes.txt", "Notes")
    with pytest.raises(tokenwerk.Error, match=message):
        pack(
            tmp_path / "in", tmp_path / "out", **{"tokenizer": "gpt2", "exclude": "*.txt", "skip_bad": True, **options}
        )
    assert not (tmp_path / "out").exists()


OPEN = TEMPLATE.replace(END + "\n", "\n\n")


@pytest.mark.parametrize(
    ("template", "options", "text", "trained"),
    [
        (END + TEMPLATE + " \n", {"bos": END, "eos": END}, "@user:\nQ@assistant:\nA@ ", "A@"),
        (TEMPLATE, {"bos": END, "eos": "!"}, "@user:\nQ@assistant:\nA@!", "A@"),
        (OPEN, {"eos": END}, "user:\nQ\n\nassistant:\nA\n\n@", "A@"),
    ],
)
def test_start_and_end_tokens_are_not_doubled_and_only_one_that_ends_an_answer_is_trained(
    packed, gpt2, template, options, text, trained
):
    corpus = packed([say("user", "Q"), say("assistant", "A")], chat_template=template, **options)
    shown = [
        gpt2.decode(ids).replace(END + "\n", END).replace(END, "@") for ids in (corpus[0], corpus[0][corpus.mask(0)])
    ]
    assert shown == [text, trained]


def test_chats_count_as_parted_only_if_a_token_parts_them(packed):
    assert len(packed(PAIR, PAIR).windows(4)) == len(packed(PAIR, PAIR).shards[0].ids) // 4
    with pytest.raises(ValueError, match="eos="):
        packed(PAIR, PAIR, chat_template=OPEN).windows(4)
    assert packed(PAIR, PAIR, chat_template=OPEN, eos=END).windows(4)


def test_a_corpus_of_texts_has_no_masks_and_no_word_of_chats(packed, tmp_path):
    packed(PAIR)
    corpus = pack(save(tmp_path / "b.jsonl", json_lines(["a"])), tmp_path / "out", "gpt2", overwrite=True)
    assert len(contents(corpus.folder)) == 4 and not corpus.has_masks
    assert list(corpus.manifest["options"]) == ["field", "separator", "bos_id", "eos_id", "skip_bad", "shard_bytes"]
    assert list(corpus.manifest["shards"][0]) == ["name", "documents", "tokens", "crc32", "sources", "record_base"]
    for get in (lambda: corpus.mask(0), lambda: corpus.windows(1).mask(0)):
        with pytest.raises(ValueError, match="no masks; pack chats with chat=True"):
            get()


def test_a_damaged_mask_is_not_served(packed):
    folder = packed(PAIR).folder
    zero(folder / "shard-000000-0000.mask.npy")
    with pytest.raises(ValueError, match=r"mask\.npy' has the wrong checksum"):
        read(folder).mask(0)


def half_packed(tmp_path, **options):
    path = save(tmp_path / "a.jsonl", chat_lines(chats(60)))

    def stop(done, total):
        if done > total / 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pack(path, tmp_path / "out", "gpt2", **options, shard_bytes=4000, threads=1, progress=stop)
    return lambda out="out", **options: pack(path, tmp_path / out, "gpt2", shard_bytes=4000, **options)


def test_a_resumed_run_keeps_its_day_and_its_whole_shards(tmp_path, gpt2):
    options = {"chat": True, "chat_template": DATED}
    resume = half_packed(tmp_path, **options, date=datetime.date(2001, 2, 3))
    zero(tmp_path / "out/shard-000000-0000.mask.npy")
    kept = tmp_path / "out/shard-000001-0000.mask.npy"
    before = kept.stat().st_mtime_ns
    corpus = resume(**options)
    assert kept.stat().st_mtime_ns == before
    assert all(gpt2.decode(ids).startswith("03 Feb 2001 00:00\n") for ids in corpus)
    assert contents(resume(**options).folder) == contents(resume("fresh", **options, date="2001-02-03").folder)
    days = {datetime.date.today().isoformat()}
    day = resume(**options, overwrite=True).manifest["chat"]["date"]
    assert day in days | {datetime.date.today().isoformat()}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"chat_template": "{{ mood }} " + DATED}, "the chat template was another"),
        ({"chat_template_kwargs": {"mood": True}}, "chat_template_kwargs was {'mood': 1} and is now {'mood': True}"),
        ({"allow_loss": True}, "allow_loss was False"),
        ({"date": "2001-02-04"}, "date was '2001-02-03'"),
        ({"field": "messages"}, "field was None"),
        (
            {"chat": False, "chat_template": None, "chat_template_kwargs": None, "date": None},
            "it packed chats, not texts",
        ),
    ],
)
def test_a_run_is_not_resumed_with_another_template_or_setting(tmp_path, change, reason):
    options = {"chat": True, "chat_template": "{{ mood }}" + DATED, "chat_template_kwargs": {"mood": 1}}
    options["date"] = "2001-02-03"
    resume = half_packed(tmp_path, **options)
    for _ in ("unfinished", "finished"):
        with pytest.raises(ValueError, match="holds another run") as caught:
            resume(**options | change)
        assert reason in str(caught.value)
        resume(**options)


@pytest.mark.posix
def test_ctrl_c_stops_a_slow_template_within_a_block(tmp_path):
    slow = "{% for a in range(1000) %}{% for b in range(1000) %}{% endfor %}{% endfor %}" + TEMPLATE
    path = save(tmp_path / "a.jsonl", chat_lines([PAIR] * 9000))

    def work():
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            pack(path, tmp_path / "out", "gpt2", chat=True, chat_template=slow, threads=2)
        except KeyboardInterrupt:
            return time.process_time()

    # One block would take minutes.
    assert in_child(work) < 30


@pytest.mark.linux
@pytest.mark.parametrize(("kind", "slack"), [("jsonl", 9_000_000), ("parquet", 20_000_000)])
def test_memory_stays_flat_for_ten_times_the_input(tmp_path, kind, slack):
    """The input grows by 27 MB. The smaller one does not fill the buffers, of which Parquet has more."""
    code = """
        import pathlib, sys, tokenwerk.corpus
        path, template = sys.argv[1:]
        tokenwerk.corpus.pack(path, path + ".out", "gpt2", chat=True, chat_template=template, threads=2)
        print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    """
    records = [[say("user", f"{n}" + " understandings" * 500), ANSWER] for n in range(400)]
    peaks = []
    for times in (1, 10):
        path = tmp_path / f"{times}.{kind}"
        if kind == "jsonl":
            save(path, chat_lines(records) * times)
        else:
            pq.write_table(pa.table({"messages": records * times}), path, use_dictionary=False, write_batch_size=16)
        # pyarrow's own allocator gives memory back only after a while, which a short run would measure.
        peaks.append(int(run_python(code, path, TEMPLATE, ARROW_DEFAULT_MEMORY_POOL="system")) << 10)
    assert peaks[1] - peaks[0] < slack


@pytest.mark.parametrize(
    ("record", "message", "is_loss"),
    [
        ({"messages": [say("system", "A", tools=[tool()]), *PAIR]}, r"messages\[0\] has tools", True),
        ({"messages": [*PAIR, QUESTION], "chosen": ANSWER}, 'stands in the field "chosen"', True),
        ({"messages": PAIR, "tools": [{"name": "f", "parameters": {"properties": {"a": None}}}]}, "are null", False),
    ],
    ids=range(3),
)
def test_a_record_that_would_train_on_less_or_on_other_text_than_it_holds_is_refused(packed, record, message, is_loss):
    with pytest.raises(tokenwerk.Error, match=f"line 1: .*{message}"):
        packed(record)
    assert len(packed(record, allow_loss=True, skip_bad=True)) == is_loss
