"""What a server tells its operator: log lines and Prometheus metrics."""

import json
import re

from prometheus_client.parser import text_string_to_metric_families


def log_lines(server):
    """All that the server wrote, but for the lines that greet a person at its start."""
    greeting = re.compile(
        "Jurat is (ready|serving)|Console and API|OTLP |Temporal's UI|Data |(The first )?API key"
    )
    *whole, _ = server.logs().split("\n")
    return [json.loads(line) for line in whole if not greeting.match(line)]


async def scrape(server):
    [served] = [line for line in log_lines(server) if line["event"] == "serving metrics"]
    assert served["host"] == "127.0.0.1"
    return (await server.http.get(f"http://127.0.0.1:{served['port']}/metrics")).text


def total(text, name, **labels):
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    return sum(s.value for s in samples if s.name == f"jurat_{name}" and labels.items() <= s.labels.items())
