"""A loopback receiver that holds messages to the rules that Slack documents for incoming webhooks."""

import json
import re

from tests.support.receiver import Receiver

PATH = "/services/T0/B0/s3cretTokenOfTheHook"
_MAX_BLOCKS, _MAX_SECTION_CHARS = 50, 3000
_CONTROL = re.compile(r"<([^<>]*)>")


class Slack(Receiver):
    """`accepted` holds what would be posted. `refusals` holds answers to give first, by path."""

    def __init__(self):
        super().__init__()
        self.accepted, self.refusals = [], {}

    def respond(self, post):
        if self.refusals.get(post.path):
            return self.refusals[post.path].pop(0)
        if not post.path.startswith(PATH):
            return 404, {}, b"no_service"
        try:
            message = json.loads(post.body)
        except ValueError:
            return 400, {}, b"invalid_payload"
        blocks = message.get("blocks", [])
        if not (message.get("text") or blocks):
            return 400, {}, b"no_text"
        if len(blocks) > _MAX_BLOCKS or not all(map(_is_section, blocks)):
            return 400, {}, b"invalid_blocks"
        self.accepted.append(message)
        return 200, {}, b"ok"


def _is_section(block):
    text = block.get("text", {})
    return (
        (block.get("type"), text.get("type")) == ("section", "mrkdwn")
        and text.keys() <= {"type", "text", "verbatim"}
        and 1 <= len(text.get("text", "")) <= _MAX_SECTION_CHARS
    )


def words(message):
    return "\n".join(block["text"]["text"] for block in message["blocks"])


def live_parts(message):
    """What Slack would make a link or a mention of. Unless text is verbatim, a bare word can become one."""
    found = []
    for text in ({"text": message["text"]}, *(block["text"] for block in message["blocks"])):
        found += [each.partition("|")[0] for each in _CONTROL.findall(text["text"])]
        found += [] if text.get("verbatim") else re.findall(r"[@#]\w+|\w+\.\w+", text["text"])
    return [each for each in found if not each.startswith("!date^")]
