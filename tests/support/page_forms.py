"""Presses a button of a page's form, and sends what a browser with no script would send."""

import re
from html.parser import HTMLParser


class _Forms(HTMLParser):
    def __init__(self):
        super().__init__()
        self.buttons, self.form, self.fields, self.open = {}, {}, {}, None

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.form, self.fields = given, {}
        elif tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.fields.setdefault(given.get("name"), []).append(given.get("value", "on"))
        elif tag == "select":
            self.chosen = self.fields.setdefault(given["name"], [])
            self.chosen.append(None)
        elif tag == "datalist":
            self.chosen = [None]  # Its options are only suggestions.
        elif tag == "option" and (self.chosen[-1] is None or "selected" in given):
            self.chosen[-1] = given["value"]
        elif tag in ("textarea", "button"):
            self.open = given | {"text": ""}

    def handle_data(self, data):
        if self.open:
            self.open["text"] += data

    def handle_endtag(self, tag):
        if tag == "textarea":
            self.fields.setdefault(self.open["name"], []).append(self.open["text"].removeprefix("\n"))
        elif tag == "button":
            self.buttons[self.open.get("aria-label", self.open["text"])] = (self.form, self.fields, self.open)
        self.open = None


def _button(response, text):
    forms = _Forms()
    forms.feed(response.text)
    return next(found for label, found in forms.buttons.items() if label.startswith(text))


def boxes(response, button):
    """The values in the form that has this button. Each is a list, since a name may be repeated."""
    return _button(response, button)[1]


async def press(visitor, response, button, **typed):
    """Presses the first button whose label begins so, and follows any redirect."""
    form, fields, pressed = _button(response, button)
    fields |= {pressed["name"]: pressed["value"]} if "name" in pressed else {}
    sent = {
        name: [re.sub("\r\n?|\n", "\r\n", each) for each in ([value] if isinstance(value, str) else value)]
        for name, value in (fields | typed).items()
    }
    path = pressed.get("formaction", form["action"]).removeprefix("/console")
    how = {"data": sent} if form.get("method") == "post" else {"params": sent}
    return await visitor.follow(await visitor.request(form.get("method", "get").upper(), path, **how))


async def visit(visitor, path):
    return await visitor.follow(await visitor.get(path))
