"""Follows the console's links through a project that holds one of everything."""

import re
from collections import Counter
from html import unescape
from urllib.parse import parse_qsl, urlsplit

import pytest

from tests.support.console import signed_in, text_of
from tests.support.sample_project import furnish


def shape_of(path):
    """Links that differ only in an id, or in the values of their query, have one shape."""
    parts = urlsplit(path)
    return re.sub("[0-9a-f-]{16,}", "*", parts.path), frozenset(dict(parse_qsl(parts.query)))


async def crawl(visitor, each_shape=2):
    """Gives the paths that opened, and a line for each link that did not."""
    offered_by, waiting, shapes, opened, broken = {"": "the start"}, [""], Counter(), [], []
    for path in waiting:
        response = await visitor.follow(await visitor.get(path))
        if response.status_code != 200:
            broken.append(f"{offered_by[path]} links to {path}: {text_of(response)[-300:]}")
            continue
        opened.append(path)
        for link in map(unescape, re.findall(r'<a [^>]*href="(/console[^"#]*|\?[^"#]*)', response.text)):
            link = (response.url.path + link if link[0] == "?" else link).removeprefix("/console")
            if link not in offered_by and shapes[shape_of(link)] < each_shape:
                shapes[shape_of(link)] += 1
                offered_by[link] = path
                waiting.append(link)
    return opened, broken


@pytest.mark.slow
async def test_no_link_leads_an_admin_or_a_reader_to_an_error(jurat, model):
    ids = await furnish(jurat, model)
    for client in (jurat, await jurat.with_scopes("read")):
        opened, broken = await crawl(await signed_in(client), each_shape=1)
        assert broken == []
        assert {f"/monitors/{ids['monitor_id']}", f"/datasets/{ids['dataset_id']}"} <= set(opened)
