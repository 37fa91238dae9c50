import base64
import json
import random

import pytest

from engine.policy import ContentKind
from tests.support.spans import agent, chat, tool, trace

NOISE = random.Random(0).randbytes(3000)
ENCODED, SMALL = (
    base64.b64encode(NOISE).decode(),
    base64.b64encode(b"\x89PNG\r\n\x1a\n" + NOISE[:60]).decode(),
)
ESCAPED = json.dumps({"state": "交換済み 🚲", "price": "é"})


def shown(result):
    return trace(agent(tool("look", result=result))).content().transcript[0].text


@pytest.mark.parametrize(
    "result",
    [ESCAPED, ESCAPED[:-5], f"Result: {ESCAPED}", json.dumps({"body": ESCAPED}), json.dumps(["交換済み 🚲"])],
)
def test_escaped_text_is_decoded(result):
    assert "交換済み 🚲" in shown(result)


@pytest.mark.parametrize(
    "result",
    [
        r'{"path":"C:\\users", "total": 42.50, "line": "a\nb"}',
        r"print('\u30d6')",
        f"token={ENCODED[:800]}",
        "\n".join([NOISE[:32].hex()] * 100),
        "A" * 5000,
    ],
)
def test_other_text_stays_as_it_was_written(result):
    assert shown(result) == result


@pytest.mark.parametrize(
    "image",
    [
        {"type": "image", "source": {"type": "base64", "data": ENCODED}},
        {"type": "image_url", "image_url": {"url": f"data:image/svg+xml;base64,{ENCODED[:200]}"}},
        {"screenshot": SMALL},
        {"file": base64.encodebytes(NOISE).decode()},
        {"bytes": repr(b"\x89PNG" + NOISE)},
    ],
)
def test_an_encoded_file_is_left_out_and_its_caption_stays(image):
    for result in (
        json.dumps([image, "A bent wheel."]),
        json.dumps([image, "A bent wheel."]).replace("/", "\\/"),
    ):
        assert "A bent wheel." in shown(result) and "left out" in shown(result) and len(shown(result)) < 200


def test_a_pasted_copy_of_an_escaped_result_is_still_tool_content():
    sent = trace(agent(tool("look", result=ESCAPED), chat(question=f"Explain this: {ESCAPED}")))
    question = sent.content().question
    assert "state" not in question.text and question.kinds == (ContentKind.MODEL_TRANSCRIPT,)
