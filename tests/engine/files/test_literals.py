import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engine.files.literals import collection_in

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


@settings(deadline=None)
@given(values)
def test_what_python_prints_is_read_back(value):
    assert collection_in(repr([value])) == [value]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("['a' 'b'\n 'c']", ["a", "b", "c"]),
        ("[1.  2.5 nan]", [1.0, 2.5, None]),
        ("{'x': array(['a', 'b'], dtype='<U1'), 'y': np.int64(2)}", {"x": ["a", "b"], "y": 2}),
        ("array([np.str_('a')], dtype=object)", ["a"]),
        ("('a',)", ["a"]),
        ("[ToolCall(name='a', args={})]", [{"name": "a", "args": {}}]),
    ],
)
def test_numpys_forms_and_printed_objects_are_read(text, value):
    assert collection_in(text) == value


@pytest.mark.parametrize(
    "text",
    ["(1)", "[1] See", "[x]", "{a}", "['a'", "['\\q']", "[007]", "[" * 5000, "[" + "\\'" * 200_000],
    ids=lambda text: text[:10],
)
def test_other_text_is_no_collection(text):
    assert collection_in(text) is None
