"""JSON stays JSON, and the properties that hold for any text."""

import json
import random

import pytest

from benchmarks.redaction_recall import KINDS, NO_CUE, Source, samples
from benchmarks.redaction_speed import HOSTILE, hostile
from tests.support.redaction import redact, redactor

PLANTED = ["pat@example.com", "4111 1111 1111 1111", "+1 202-555-0143", "sk-Ab3dEf6hIj9kLm2nOp5q", "203.0.113.7"]
NOISE = [
    *"\"'\\\n\t{}[]:,%+<>@ é😀\x00",
    "password",
    "password=",
    "token: ",
    '"secret":',
    "12 High Street",
    "%22",
    "\\u",
]
KEYS = ["a", "b", "password", "phone", "first_name", "value", "pat@example.com", "sam@example.com", "<EMAIL_ADDRESS>"]


def test_a_secret_and_a_card_that_is_a_number_become_strings():
    redacted = redact('{"env":"TOKEN=abc123","card":4111111111111111,"n":2}')
    assert json.loads(redacted) == {"env": "TOKEN=<SECRET>", "card": "<CREDIT_CARD>", "n": 2}


def test_tool_arguments_and_results_are_redacted_and_still_parse():
    arguments = json.dumps({"to": "pat@example.com", "cards": [4111111111111111], "note": "a\n4111111111111111, ok"})
    redacted = json.loads(redact(json.dumps([{"arguments": arguments}, {"result": "sent to pat@example.com"}])))
    assert json.loads(redacted[0]["arguments"]) == {
        "to": "<EMAIL_ADDRESS>",
        "cards": ["<CREDIT_CARD>"],
        "note": "a\n<CREDIT_CARD>, ok",
    }
    assert redacted[1] == {"result": "sent to <EMAIL_ADDRESS>"}


@pytest.mark.parametrize("depth", range(5))
def test_json_inside_strings_keeps_its_keys_apart_and_its_quotes_whole(depth):
    text = json.dumps({"a@example.com": 4111111111111111, "b@example.com": 2, "password": 'x"y\\', "n": 3})
    for _ in range(depth):
        text = json.dumps([text])
    text = redact(text)
    for _ in range(depth):
        [text] = json.loads(text)
    expected = {"<EMAIL_ADDRESS>": "<CREDIT_CARD>", "<EMAIL_ADDRESS>#2": 2, "password": "<SECRET>\\", "n": 3}
    assert json.loads(text) in (expected, expected | {"password": "<SECRET>"})


def test_lists_and_name_value_pairs_under_a_sensitive_name():
    text = '{"api_keys": ["one", "two"], "headers": [{"name": "Authorization", "value": "abc"}], "pin": 4821}'
    assert json.loads(redact(text)) == {
        "api_keys": ["<SECRET>", "<SECRET>"],
        "headers": [{"name": "Authorization", "value": "<SECRET>"}],
        "pin": "<SECRET>",
    }


class Nested(str):
    """A string that holds JSON, and remembers what."""

    value = None


def random_value(rng, depth=0):
    match rng.randrange(2 if depth == 0 else 0, 6 if depth < 3 else 2):
        case 0:
            return rng.choice([4111111111111111, -4111111111111111, 4111111111111111.0, 2025550143, 0.5, None, True])
        case 1:
            pieces = [f" {value} " for value in PLANTED] + NOISE
            return "".join(rng.choices(pieces, k=rng.randrange(6)))
        case 2:
            return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
        case 3 if depth:
            value = [random_value(rng, depth + 1)]
            nested = Nested(encode(rng, value))
            nested.value = value
            return nested
        case _:
            return {key: random_value(rng, depth + 1) for key in rng.sample(KEYS, rng.randrange(4))}


def encode(rng, value):
    separators = rng.choice([(",", ":"), (", ", ": ")])
    return json.dumps(value, ensure_ascii=rng.random() < 0.5, separators=separators, indent=rng.choice([None, None, 1]))


def assert_same_structure(before, after):
    if isinstance(before, Nested) and after != "<SECRET>" and after != "<PERSON>" and after != "<PHONE_NUMBER>":
        assert_same_structure(before.value, json.loads(after))
    elif isinstance(before, list | dict):
        assert type(after) is type(before)
        children = [value.values() if isinstance(value, dict) else value for value in (before, after)]
        for pair in zip(*children, strict=True):
            assert_same_structure(*pair)
    else:
        assert after == before or isinstance(after, str)


def random_documents(count):
    rng = random.Random(3)
    values = [random_value(rng) for _ in range(count)]
    return values, [encode(rng, value).encode() for value in values]


def test_any_json_keeps_its_structure_and_loses_what_was_planted():
    values, texts = random_documents(1500)
    for value, text, redacted in zip(values, texts, redactor().redact_many(texts), strict=True):
        assert redacted is not None, text
        assert_same_structure(value, json.loads(redacted))
        assert not [planted for planted in [*PLANTED, "4111111111111111"] if planted.encode() in redacted], text


@pytest.fixture(scope="module")
def mixed_texts():
    rng = random.Random(5)
    single = [sample.text for kind in KINDS.values() for sample in samples(kind.make, kind.cues + NO_CUE, 40, seed=5)]
    single += [sample.text for sample in samples(Source.identifier, NO_CUE, 100, seed=5)]
    joined = [" ".join(rng.sample(single, 3)) for _ in range(300)]
    return [text.encode() for text in single + joined] + random_documents(300)[1]


def test_redacting_twice_changes_nothing(mixed_texts):
    once = redactor().redact_many(mixed_texts)
    twice = redactor().redact_many(once)
    assert [pair for pair in zip(once, twice, strict=True) if pair[0] != pair[1]] == []


def test_a_text_gets_the_same_result_alone_as_in_a_batch(mixed_texts):
    texts = mixed_texts[::3]
    assert redactor().redact_many(texts) == [redactor().redact_many([text])[0] for text in texts]


def test_findings_are_in_characters_and_account_for_every_change(mixed_texts):
    texts = ["é😀 " + text.decode() for text in mixed_texts]
    for text, analysis in zip(texts, redactor().analyse(texts), strict=True):
        for start, end, entity in reversed(analysis.findings):
            text = f"{text[:start]}<{entity}>{text[end:]}"
        assert text == analysis.text


def test_hostile_text_is_redacted_without_an_error():
    rng = random.Random(1)
    texts = [hostile(unit, 600, rng) for unit in HOSTILE]
    texts += ["".join(rng.choices(HOSTILE, k=12)).replace("#", "7").encode() for _ in range(1000)]
    for text, redacted in zip(texts, redactor().redact_many(texts), strict=True):
        assert redacted is not None, text
        redacted.decode()
