import json
import pickle
from urllib.parse import quote, quote_plus

import pytest
from opentelemetry.proto.common.v1.common_pb2 import AnyValue, InstrumentationScope, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import LogRecord
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1.trace_pb2 import Span
from pydantic import ValidationError

from engine.datasets.items import MAX_ITEM_BYTES, Item
from engine.masking.items import mask_item
from engine.masking.masker import PLACEHOLDER
from engine.masking.records import mask_records
from engine.masking.rules import MaskingRules
from engine.traces.records import Record, Signal
from engine.validation import Invalid
from tests.support import tau_bench
from tests.support.captures import READER, captures
from tests.support.masking import CARD, EMAIL, kinds_only, masker

TOKEN = "A1b2C3d4" * 4


SPELLINGS = [
    ("card", CARD, "4111 1111 1111 1111", "4111-1111-1111-1111", "4111\u00a01111\u00a01111\u00a01111"),
    ("card", "378282246310005", "3782 822463 10005", "3782 8224 6310 005"),
    ("card", "2223003122003222", "2223\u20130031\u20132200\u20133222"),
    ("card", "6205500000000000004", "6205 5000 0000 0000 004"),
    ("email", EMAIL, "Customer@Example.COM", "customer%40example.com", "customer\\u0040example.com"),
    ("email", "o'first.läst+tag@büro.example.com"),
    ("phone", "+14155550132", "+1 (415) 555-0132", "(415) 555-0132", "415.555.0132", "1-415-555-0132"),
    ("phone", "+442079460958", "+44 20 7946 0958", "+44 (0)20 7946 0958"),
    ("phone", "020 7946 0958", "(020) 7946 0958", "020-7946-0958"),
    ("phone", "06 39 98 12 34", "06.39.98.12.34"),
    ("iban", "GB82WEST12345698765432", "GB82 WEST 1234 5698 7654 32", "gb82 west 1234 5698 7654 32"),
    ("iban", "DE89370400440532013000", "DE89-3704-0044-0532-0130-00"),
    *(("secret", prefix + TOKEN) for prefix in ("sk-ant-api03-", "ghp_", "xoxb-", "sk_live_", "jurat_")),
    ("secret", "AKIA" + "EXAMPLE0" * 2),
    ("secret", f"eyJ{TOKEN}.eyJ{TOKEN}.{TOKEN}"),
    ("secret", f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN}\n{TOKEN}==\n-----END RSA PRIVATE KEY-----"),
]


@pytest.mark.parametrize("case", SPELLINGS, ids=lambda case: case[1][:20])
def test_every_spelling_gets_one_placeholder_at_any_depth_of_json(case):
    kind, *spellings = case
    for mask in (masker(), masker(builtin=[kind]), pickle.loads(pickle.dumps(masker(patterns=["zebra"])))):
        placeholder = mask.text(spellings[0])
        assert kinds_only(placeholder) == f"<{kind}>"
        assert masker(b"other").text(spellings[0]) != placeholder
        for spelling in spellings:
            text, wanted = (f'Said "é":\n{each}. Then\t{each}, thanks' for each in (spelling, placeholder))
            assert mask.text(f"log {text!r}") == f"log {wanted!r}" or kind == "secret"
            for depth in range(4):
                assert mask.text(text) == wanted == mask.text(wanted)
                text, wanted = (json.dumps({"a": [each]}, ensure_ascii=depth != 1) for each in (text, wanted))


@pytest.mark.parametrize(
    "value", [EMAIL, "first_last+tag@example.com", "4111 1111 1111 1111", "+1 (415) 555-0132", f"sk-{TOKEN}"]
)
@pytest.mark.parametrize(
    "write",
    [
        lambda value: quote(json.dumps({"a": value})),
        lambda value: quote_plus(f"send to {value}, thanks"),
        lambda value: quote(quote(f"a,{value}")),
        lambda value: repr(value.encode()),
        lambda value: repr(f"\x1b[31m{value}\x1b[0m"),
        lambda value: f"Well...\x1b[1m{value}\x1b[0m",
        lambda value: "".join(f"\\{each}" if each in "_.+-()" else each for each in value),
        lambda value: value.replace("@", "&#64;").replace(" ", "&nbsp;"),
        lambda value: "".join(chr(ord(each) + 0xFEE0) if each in "0123456789@" else each for each in value),
    ],
    ids=["url", "form", "url twice", "bytes", "quoted color", "color", "markdown", "html", "full width"],
)
def test_a_value_is_found_as_libraries_write_it(value, write):
    text = write(value)
    for each in (text, json.dumps({"a": text})):
        assert PLACEHOLDER.findall(masker().text(each)) == PLACEHOLDER.findall(masker().text(value)) != []


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (f'{{"n": {CARD}, "m":[{CARD}.0,1], "k": -1}}', '{"n": "<card>", "m":["<card>",1], "k": -1}'),
        (f'[{{"account": {CARD}, "count": 1}}, {CARD}]', '[{"account": "<card>", "count": 1}, "<card>"]'),
        (json.dumps([f"[{CARD}]"]), '["[\\"<card>\\"]"]'),
        (f'{{"order_id": {CARD}, "card_id": {CARD}}}', f'{{"order_id": {CARD}, "card_id": "<card>"}}'),
        (f'{{"{EMAIL}": "\\u0034{CARD[1:]} \\ud83d é"}}', '{"<email>": "<card> \\ud83d é"}'),
        (f'[{{"a": "x\\n{CARD} and\\u00', '[{"a": "x\\n<card> and\\u00'),
        (f'{{"a": 1}} is for {EMAIL}', '{"a": 1} is for <email>'),
        (f'Result: {{"n": {CARD}}}', 'Result: {"n": "<card>"}'),
        ('{"phone": 4155550132, "homePhone": "4155550132"}', '{"phone": "<phone>", "homePhone": "<phone>"}'),
        ("My phone number is 4155550132.", "My phone number is <phone>."),
        ("**Phone:** 4155550132 | Teléfono | 612 345 678", "**Phone:** <phone> | Teléfono | <phone>"),
        (
            '{"phones": ["4155550132"], "phone_home": 4155550132}',
            '{"phones": ["<phone>"], "phone_home": "<phone>"}',
        ),
        ("Tel.415-555-0132, (415)5550132ext1, +49 30/1234567", "Tel.<phone>, <phone>ext1, <phone>"),
        ("to%3D+14155550132 电话:13800138000", "to%3D<phone> 电话:<phone>"),
        (f"LIKE '%4012888888881881%' {CARD}.12/29", "LIKE '%<card>%' <card>.12/29"),
        ("DE89 3704 0044\n0532  0130 00", "<iban>"),
        (f"_{EMAIL}_ Hm...{EMAIL} key_sk-{TOKEN}", "_<email>_ Hm...<email> key_<secret>"),
        (f"http://localhost:8080?to={EMAIL}", "http://localhost:8080?to=<email>"),
        ("In 2024 4111 1111 1111 1111 123 12/29", "In 2024 <card> 123 12/29"),
        ("+1 415 555 0132 2024 or 415-555-0132 415-555-0133", "<phone> 2024 or <phone> <phone>"),
        (f"'{EMAIL}' 请写给{EMAIL}谢谢 ?to={EMAIL}&", "'<email>' 请写给<email>谢谢 ?to=<email>&"),
        (f"Authorization: Bearer {TOKEN}.", "Authorization: Bearer <secret>."),
        ("postgresql://app:hunter2@db.example.com/x", "postgresql://app:<secret>@db.example.com/x"),
    ],
)
def test_only_the_value_is_replaced(text, wanted):
    assert kinds_only(masker().text(text)) == wanted


def test_numbers_and_names_that_only_look_like_values_stay():
    texts = [
        *(
            "4111111111111112",
            "GB83WEST12345698765432",
            "0a1b2c3d-0a1b-4a1b-be64-020da0548d9c",
            f"0.{CARD}",
            f"{CARD}.25",
            f"ab{CARD}",
            f"{CARD}00000",
        ),
        *("41111111-1111-1111-1111-111111111111", "00000000-0415-4555-0132-123456789012", "ORD-415-555-0132"),
        *("2024-05-15T10:00:00+05:30", "05-15-2024 10:30", "01.02.2024 10", "20241231235959", "4155550132"),
        *("$1,234,567.89", "+1234567.89", "+2345678.90", "1e+10", "1.0.0+20130313144700", "192.168.100.200"),
        *(
            "v10.200.300.4000",
            "02134-1234",
            "978-0-306-40615-7",
            "pkg@1.2.3-beta.rc",
            "logo@2x.png",
            "@app.route",
        ),
        *("claude-sonnet@20240620", "risk-assessment-for-the-new-product", "hf_hub_download_with_retries"),
        *(
            "npm_install_package_v2",
            "sk-learn-version-1-2-3",
            "iPhone 12345678",
            "+20 000 000",
            "+2 345 678.90",
        ),
        *(str(1715767200 * scale + n) for scale in (1, 10**3, 10**6, 10**9) for n in range(10)),
    ]
    for text in (*texts, *(f"at {each} then" for each in texts), json.dumps(texts)):
        assert masker().text(text) == text


def test_an_operators_pattern_keeps_json_valid_and_leaves_placeholders_alone():
    mask = masker(patterns={"staff": r"EMP-\d{6}|^9\d{8}$", "greedy": "pin .*", "long": "[a-z]{14}"})
    text = json.dumps({"a": f"x\nEMP-123456 {EMAIL}", "b": "pin 1", "id": 912345678, "tokens": 912345678})
    wanted = {"a": "x\n<staff> <email>", "b": "<greedy>", "id": "<staff>", "tokens": 912345678}
    assert json.loads(kinds_only(masked := mask.text(text))) == wanted
    assert mask.text(masked) == masked
    assert (
        kinds_only(masker(builtin=[], patterns=["(?i)a-1", "b-2"]).text("A-1 B-2 b-2"))
        == "<pattern> B-2 <pattern>"
    )


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ({"builtin": ["name"]}, "'email', 'card'"),
        ({"patterns": ["(?<=a)b"]}, "not an RE2 pattern"),
        ({"patterns": {"a": "x*"}}, "matches an empty text"),
        ({"patterns": {"card": "x"}}, "built-in kind"),
    ],
)
def test_a_bad_rule_is_refused(rules, said):
    with pytest.raises(ValidationError, match=said):
        MaskingRules(**rules)


def test_every_field_of_a_record_is_masked():
    text = AnyValue(string_value=EMAIL)
    values = [text, AnyValue(int_value=int(CARD)), AnyValue(bytes_value=b"\xff " + EMAIL.encode())]
    nested = AnyValue(array_value={"values": values})
    pairs = {
        "attributes": [
            KeyValue(key=EMAIL, value={"kvlist_value": {"values": [{"key": "k", "value": nested}]}})
        ]
    }
    links, events = [{"trace_state": f"a={EMAIL}", **pairs}], [{"name": EMAIL, **pairs}]
    span = Span(name=EMAIL, trace_state=EMAIL, status={"message": EMAIL}, links=links, events=events, **pairs)
    shared = (
        Resource(**pairs).SerializeToString(),
        InstrumentationScope(name=EMAIL, **pairs).SerializeToString(),
    )
    records = [
        Record("r", "s", Signal.TRACES, *shared, span.SerializeToString()),
        Record("r", "l", Signal.LOGS, *shared, LogRecord(body=nested, **pairs).SerializeToString()),
    ]
    for record, shape in zip(mask_records(masker(), records), (Span, LogRecord), strict=True):
        parts = Resource.FromString(record.resource), shape.FromString(record.payload)
        assert b"example.com" not in record.resource + record.scope + record.payload
        assert all(CARD not in str(part) and "[card:" in str(part) for part in parts)


def test_the_facts_of_every_capture_stay():
    mask, changed = masker(patterns=["A-1042"]), 0
    for capture in captures():
        for run_id, records in capture.records.items():
            for each in (masker(), mask):
                masked = mask_records(each, records)
                assert READER.read(run_id, masked) == READER.read(run_id, records), capture
            changed += masked != records
            before, after = READER.read_content(records), READER.read_content(masked)
            assert [each.name for each in before.calls] == [each.name for each in after.calls], capture
            assert "A-1042" not in repr(after), capture
    assert changed > 30


def test_an_item_that_outgrows_its_limit_is_refused():
    with pytest.raises(Invalid, match="Once masked"):
        mask_item(masker(), Item(id="a", input=["x" * (MAX_ITEM_BYTES - 100), "a@b.cc " * 10]))


@pytest.mark.skipif(not tau_bench.PATH, reason="JURAT_TEST_TAU_BENCH is not set")
def test_only_the_emails_of_tau_bench_are_masked():
    found = []
    masker().reporting_to(found.append).json(tau_bench.conversations())
    assert {each.kind for each in found} == {"email"}
    assert len(found) == json.dumps(tau_bench.conversations()).count("@")
