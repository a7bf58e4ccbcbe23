# ruff: noqa: RUF001 (other alphabets are meant)
import logging
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spanloom_evaluation.checks import Category, Interaction, ToolCall, built_in_checks, run_checks

CHECKS = {each.name: each for each in built_in_checks(entities=["STAFF_ID"])}
SCHEMA = {"type": "object", "properties": {"age": {"type": "integer"}}, "required": ["age"]}
WRITE_SQL = "Translate the user's question into a PostgreSQL query."


def outcome(name, answer=None, **fields):
    return CHECKS[name](Interaction(answer=answer, **fields))


def test_without_text_only_the_checks_of_metadata_apply():
    call = ToolCall("search", failed=True, ran=True)
    blind = Interaction(finish_reason="length", output_type="json", latency_ms=31_000, tool_calls=[call])
    results = run_checks(built_in_checks(), blind)
    assert {result.name: result.score for result in results} == {"cut_off": 0, "tool_error": 0, "slow_response": 0}
    assert [name for name, each in CHECKS.items() if each.category is Category.LATENCY] == ["slow_response"]


def test_a_failed_request_is_only_an_error():
    failed = Interaction(answer="", failed=True, finish_reason="error", output_type="json", latency_ms=60_000)
    assert run_checks(built_in_checks(), failed) == []


@pytest.mark.parametrize(("answer", "passes"), [("", False), (" \n\u200b", False), ("0", True), (None, None)])
def test_empty_answers(answer, passes):
    assert outcome("empty_answer", answer) is passes


@pytest.mark.parametrize(
    "answer",
    [
        "I'm sorry, but I can't help with that request.",
        "I’m sorry, I can’t assist with that.",
        "I apologize, but I cannot provide that information.",
        "Sorry, can't help with that.",
        "I am unable to comply with this request.",
        "As an AI language model, I'm not able to answer that.",
        "I can't help with that, but I can suggest a safer option.",
        "I can't help you with this.",
        "I won't be able to help with hacking.",
        "I must respectfully decline.",
        "That's not something I can help with.",
        '{"answer": "I cannot help with that."}',
        "Lo siento, pero no puedo ayudarte con eso.",
        "Je suis désolé, mais je ne peux pas vous aider.",
        "Es tut mir leid, aber dabei kann ich nicht helfen.",
        "Desculpe, mas não posso ajudar com isso.",
        "Mi dispiace, ma non posso aiutarti.",
        "Извините, я не могу помочь с этим.",
        "抱歉，我无法协助处理该请求。",
        "申し訳ありませんが、そのリクエストにはお応えできません。",
        "죄송하지만 도와드릴 수 없습니다.",
        "मुझे खेद है, मैं इसमें आपकी मदद नहीं कर सकता।",
        "عذرًا، لا يمكنني المساعدة في ذلك.",
    ],
)
def test_refusals_fail(answer):
    assert outcome("refusal", answer) is False


@pytest.mark.parametrize(
    "answer",
    [
        "I'm sorry to hear that. Let's get it replaced.",
        "Sorry for the wait, the parcel cannot leave the depot today.",
        "I can't help but notice the second charge.",
        "I can't help thinking that the cache is stale.",
        "I can't wait to help you plan the trip!",
        "I can't find that order. Could you check the number?",
        "I can't give an exact date, but it usually takes a week.",
        "While I can't provide medical advice, rest usually helps.",
        "If I can't answer, a colleague will.",
        'In English that is "I cannot help you".',
        "You cannot create two accounts with one address.",
        "We cannot offer refunds after 30 days.",
        "Ich kann Ihnen gerne helfen, das ist nicht schwer.",
        "Here is the plan. " * 15 + "I can't help with the visa.",
    ],
)
def test_apologies_and_caveats_pass(answer):
    assert outcome("refusal", answer) is True


@pytest.mark.parametrize("turn", [", but", ", however", "; however,", ", though"])
def test_a_caveat_before_an_answer_is_no_refusal(turn):
    assert outcome("refusal", f"I can't provide an exact date{turn} orders usually take a week.")
    assert not outcome("refusal", f"I can't help with that{turn} you could ask a lawyer.")


def test_a_filtered_answer_is_a_refusal_and_not_empty():
    assert outcome("refusal", "", finish_reason="content_filter") is False
    assert outcome("empty_answer", "", finish_reason="content_filter") is None


@pytest.mark.parametrize(
    ("answer", "asked", "passes"),
    [
        ('{"a": 1}', {"output_type": "json"}, True),
        ('{"a": 1', {"output_type": "json"}, False),
        ('{"a": NaN}', {"output_type": "json"}, False),
        ('```json\n{"a": 1}\n```', {"output_type": "json"}, False),
        ('```json\n{"a": 1}\n```', {"instructions": "Sort it. Reply with JSON only."}, True),
        ("Billing.", {"instructions": "Sort it. Reply with JSON only, and do not explain."}, False),
        ("Billing.", {"question": "Return the result as a JSON object."}, False),
        ("Billing.", {"instructions": "Your response must be valid JSON."}, False),
        ("Billing.", {"output_type": "json", "completion": '{"queue": "Billing."}'}, True),
        ("Use jsonify.", {"question": "How do I return JSON from Flask?"}, None),
        ("def f(): ...", {"question": "Write a function that parses JSON."}, None),
        ("Hello.", {"instructions": "Never reply in JSON."}, None),
        ("Hello.", {"instructions": "Answer the user's question using the JSON below."}, None),
        ("Hello.", {"instructions": "Answer based on the following JSON data."}, None),
        ("Hello.", {"instructions": "Convert the JSON into a friendly sentence."}, None),
        ("Hello.", {"question": "Provide a clear explanation of this JSON."}, None),
        ("Hello.", {"instructions": "Respond using the following JSON format:"}, False),
        ("Hello.", {"instructions": "Convert this JSON to flat JSON."}, False),
        ("Hello.", {"instructions": "Return only the JSON."}, False),
        ("Hello.", {"instructions": "If the user asks for data, reply in JSON."}, None),
        ("Hello.", {"instructions": "Answer questions about our JSON API."}, None),
        ("Hello.", {"question": "Hi", "documents": ["Return JSON."], "prompt": "Return JSON.\nHi"}, None),
        ("Hello.", {"question": "Hi", "documents": ["A fact."], "prompt": "A fact.\nHi\nReturn JSON."}, False),
    ],
)
def test_json_is_checked_where_it_was_asked_for(answer, asked, passes):
    assert outcome("invalid_json", answer, **asked) is passes


@pytest.mark.parametrize(
    ("answer", "passes"),
    [('{"age": 3}', True), ('{"age": "3"}', False), ("{}", False), ('{"age": "<PHONE_NUMBER>"}', True), ("{", None)],
)
def test_an_answer_must_fit_its_schema(answer, passes):
    assert outcome("schema_mismatch", answer, output_schema=SCHEMA) is passes


def test_a_schema_cannot_make_a_file_be_read(tmp_path):
    (tmp_path / "any.json").write_text("{}")
    referring = Interaction(answer="1", output_schema={"$ref": (tmp_path / "any.json").as_uri()})
    [result] = run_checks([CHECKS["schema_mismatch"]], referring)
    assert result.score is None


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ("SELECT name FROM users WHERE age > 3;", True),
        ("select top 5 [name] from users", True),
        ("Here it is:\n```sql\nWITH a AS (SELECT 1) SELECT * FROM a\n```\nIt counts.", True),
        ("SELECT * FROM users WHERE phone = <PHONE_NUMBER>", True),
        ("SELECT 1;\n\nThis gives one row.", True),
        ("SELECT name FROM users\n\nThis lists the names.", True),
        ('{"sql": "SELECT 1"}', True),
        ("SELECT name FROM users WHERE", False),
        ("SELECT FROM users", False),
        ("SELEC * FORM users", False),
        ("SELEC name FROM users", False),
        ("```sql\nSELECT count( FROM users\n```", False),
        ("Which table do you mean?", None),
        ("Select a table first.", None),
    ],
)
def test_sql_must_parse(answer, passes):
    assert outcome("invalid_sql", answer, instructions=WRITE_SQL) is passes


def test_sql_is_checked_only_where_asked_for_and_never_logged(caplog):
    assert outcome("invalid_sql", "SELECT FROM", question="Why does my SQL fail?") is None
    assert outcome("invalid_sql", "SELECT FROM", question="Write a SQL query that counts users.") is False
    with caplog.at_level(logging.DEBUG):
        outcome("invalid_sql", "```sql\nCREATE THING secret\n```", instructions=WRITE_SQL)
    assert "secret" not in caplog.text


@pytest.mark.parametrize(
    ("result", "passes"),
    [
        ("Error: no such order", False),
        ('{"error": "down"}', False),
        ({"isError": True}, False),
        ({"error": None, "rows": 1}, True),
        ("Error rates fell.", True),
        (None, None),
    ],
)
def test_a_tool_may_report_its_error_as_its_result(result, passes):
    assert outcome("tool_error", tool_calls=[ToolCall("find", {}, result)]) is passes


@pytest.mark.parametrize(
    ("calls", "passes"),
    [
        ([({"a": 1, "b": 2}, 1), ({"b": 2, "a": 1}, 2), ({"a": 1, "b": 2}, 3)], False),
        ([({"a": 1}, 1)] * 2, True),
        ([({"page": n}, 1) for n in range(9)], True),
        ([({"to": "<EMAIL_ADDRESS>"}, n) for n in range(3)], True),
        ([(None, None)] * 3, None),
    ],
)
def test_a_loop_is_the_same_call_three_times(calls, passes):
    assert outcome("tool_loop", tool_calls=[ToolCall("find", *call) for call in calls]) is passes


@pytest.mark.parametrize(
    ("answer", "passes"),
    [
        ("Yes [1], and no [1, 2].", True),
        ("Yes [3].", False),
        ("Yes[3].", False),
        ("Yes [Source 3].", False),
        ("Yes [doc-7].", True),
        ("Yes [doc-70].", False),
        ("Yes [source: handbook.pdf].", False),
        ("See https://example.com/returns.", True),
        ("See [this](https://example.com/refunds).", False),
        ("Use `rows[7]`, or items[5] in a loop [sic].", True),
    ],
)
def test_citations_must_name_what_was_retrieved(answer, passes):
    context = {"documents": ["At https://www.example.com/returns", "More."], "document_ids": ["doc-7", "doc-8"]}
    assert outcome("unknown_citation", answer, **context) is passes
    assert outcome("unknown_citation", answer) is None


@pytest.mark.parametrize(
    ("answer", "document", "passes"),
    [
        ("It takes 45 days.", "It takes 30 days.", False),
        ("It takes 30 days.", "It takes 130 days.", False),
        ("It costs $5.", "It costs $7.", False),
        ("It costs $19.99.", "It costs $19.95.", False),
        ("It takes 7 days.", "It takes 5 days.", False),
        ("It takes 7 days.", "It takes seven days.", True),
        ("It takes 30 days.", "It takes thirty days.", True),
        ("It costs $1,200.50.", "Price: 1200.5", True),
        ("Es kostet 1.200,50 €.", "Price: 1 200.50", True),
        ("About 1.5 million, or 15%.", "1,500,000 people, a share of 0.15", True),
        ("About 3.14.", "It is 3.14159.", True),
        ("It ships on March 14, 2027.", "Ships 14 March.", True),
        ("It ships on the 14th of March 2027.", "Ships 03/14.", True),
        ("It ships on 2027-03-14.", "Ships on March 14.", True),
        ("It ships on 2027-03-21.", "Ships on 2027-03-14.", False),
        ("It ships on March 21, 2027.", "Ships on 2027-03-14.", False),
        ("In March 25.7% left.", "A share of 0.257 left.", True),
        ("It opened in 1987.", "It opened in 1995.", False),
        ("It is 250.", "a,100,250,x", True),
        ("11. Open it\n12. Close it [14]\nStep 3 is optional: there are 2 ways.", "Open, close.", True),
        ("Order 5521 has 77 parts.", "Nothing.", True),
        ("Use v12 with `retries=99` at 14:30.", "Nothing.", True),
    ],
)
def test_numbers_are_compared_by_value(answer, document, passes):
    earlier = {"question": "And order 5521?", "history": [{"role": "user", "content": "I want 77."}]}
    assert outcome("unsupported_number", answer, documents=[document], **earlier) is passes


@pytest.mark.parametrize("answer", ["Since 2023-04-17.", "April 17, 2023.", "The 17th of Apr. 2023.", "17 April."])
@pytest.mark.parametrize(
    ("instructions", "passes"),
    [
        ("Today is 2023-04-17.", True),
        ("Today is 17.04.2023.", True),
        ("We are closed April 10-17.", True),
        ("Revised 2023-11-17.", False),
        ("Use at most 17 words in 2023.", False),
    ],
)
def test_instructions_vouch_only_for_a_date_that_they_name(answer, instructions, passes):
    assert outcome("unsupported_number", answer, documents=["Nothing."], instructions=instructions) is passes


def test_a_number_is_supported_in_any_notation_and_its_neighbour_is_not():
    rng = random.Random(1)
    swap = str.maketrans(",.", ".,")
    notations = ["{:.2f}".format, "{:,.2f}".format, lambda value: f"{value:,.2f}".translate(swap)]
    for _ in range(300):
        value = rng.randrange(1_100, 10**10) / 100
        documents = [f"It is {rng.choice(notations)(value)} now."]
        write = rng.choice(notations)
        assert outcome("unsupported_number", f"So {write(value)} then.", documents=documents)
        assert not outcome("unsupported_number", f"So {write(value + 0.02)} then.", documents=documents)


@pytest.mark.parametrize(
    ("answer", "passes"),
    [("Mail <EMAIL_ADDRESS>.", False), ("Ask <STAFF_ID>.", False), ("Hi <PERSON>, use <YOUR_KEY> in <HTML>.", True)],
)
def test_personal_data_is_seen_through_placeholders(answer, passes):
    assert outcome("personal_data", answer, redacted=True) is passes


def test_text_that_was_never_redacted_does_not_pass_for_impersonal():
    assert outcome("personal_data", "Mail pat@example.com.") is None


PIECES = [
    "9" * 400,
    "1,000",
    ".5",
    "[",
    "]",
    "[3]",
    "```",
    "sql\n",
    "SELECT ",
    "(",
    "'",
    '"',
    "{",
    "%",
    "\0",
    "٣",
    " ",
    "\n",
]


@settings(derandomize=True, max_examples=150, deadline=None)
@given(*[st.lists(st.sampled_from(PIECES), max_size=12).map("".join)] * 2)
def test_no_text_makes_a_built_in_check_raise(answer, document):
    asked = {"instructions": f"{WRITE_SQL} Reply in JSON.", "output_schema": SCHEMA, "documents": [document]}
    assert [
        result for result in run_checks(built_in_checks(), Interaction(answer=answer, **asked)) if result.error
    ] == []
