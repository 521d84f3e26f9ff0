"""tokenwerk beside whichever transformers is installed. scripts/test_lowest.py runs this with version 4.57."""

import pytest
import transformers

import tokenwerk

TEXT = "Die Lieferverzögerung in 東京 isn't over."


@pytest.mark.parametrize("name", ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"])
def test_a_model_from_the_hub_gives_transformers_ids_and_then_loads_offline(name):
    expected = transformers.AutoTokenizer.from_pretrained(name)(TEXT)["input_ids"]
    for offline in (False, True):
        assert tokenwerk.get_tokenizer(name, offline=offline).prepare(TEXT)["input_ids"].tolist() == [expected]


def test_a_chat_from_the_hub_gives_transformers_ids():
    name, chat = "HuggingFaceTB/SmolLM2-135M-Instruct", [{"role": "user", "content": TEXT}]
    theirs = transformers.AutoTokenizer.from_pretrained(name)
    expected = theirs.apply_chat_template(chat, add_generation_prompt=True, return_dict=False)
    assert tokenwerk.get_tokenizer(name).encode_chat(chat) == expected
