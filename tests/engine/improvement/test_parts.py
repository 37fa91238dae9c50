from dataclasses import replace

from engine.evaluations.subjects import SubjectKind, SubjectName
from engine.improvement.parts import MAX_TESTED, LabelledSubject, Unused, group_of, is_held_out, split


def labelled(number, session=None, step=None, **changes):
    ref = f"{number:032x}" + (f"/{step:016x}" if step else "")
    name = SubjectName(SubjectKind.STEP if step else SubjectKind.RUN, ref)
    return replace(LabelledSubject(name, group_of(name, session), "label", True, True), **changes)


def parts_of(subjects, placed=(), seen=(), round=1):
    return split("grounded", subjects, placed, frozenset(seen), round)


RUNS = [labelled(number) for number in range(200)]
HELD_OUT = [each for each in RUNS if is_held_out("grounded", each.group)]
WORKING = [each for each in RUNS if each not in HELD_OUT]


def test_a_part_depends_on_neither_the_label_nor_the_other_subjects():
    parts = parts_of(RUNS)
    assert (set(parts.test), set(parts.working)) == (set(HELD_OUT), set(WORKING))
    assert 80 < len(HELD_OUT) < 120
    few = parts_of([replace(each, passed=False, test_label=False) for each in RUNS[:20]])
    assert {each.subject for each in few.test} == {each.subject for each in RUNS[:20] if each in HELD_OUT}


def test_a_session_with_its_runs_and_steps_is_in_one_part_and_is_tested_once():
    for key in map(str, range(10)):
        session = SubjectName(SubjectKind.SESSION, key)
        members = [labelled(1, key), labelled(2, key, step=7), labelled(3, key)]
        members.append(LabelledSubject(session, group_of(session, None), "label", True, True))
        parts = parts_of(members)
        assert (parts.working, parts.test, parts.unused) in (
            (tuple(members), (), {}),
            ((), (members[0],), {Unused.SAME_SESSION: 3}),
        )


def test_a_run_that_joins_a_session_keeps_its_part_and_spoils_it_as_a_test():
    placed = parts_of([WORKING[0], HELD_OUT[0]]).new_placements
    for key in map(str, range(10)):
        joined = [replace(each, group=group_of(each.subject, key)) for each in (WORKING[0], HELD_OUT[0])]
        newcomer = labelled(999, key)
        parts = parts_of([*joined, newcomer], placed)
        assert (parts.working, parts.test, parts.unused) == ((joined[0], newcomer), (), {Unused.SEEN: 1})
        assert parts_of(joined[1:], placed).test == (joined[1],)


def test_held_out_labels_that_make_no_fair_test_are_not_drafted_from_either():
    picked, erased, example, worn, fair = HELD_OUT[:5]
    placed = [replace(each, round=1) for each in parts_of([worn]).new_placements]
    subjects = [replace(picked, test_label=None), replace(erased, readable=False), example, worn, fair]
    parts = parts_of(subjects, placed, [example.group], round=2)
    assert (parts.working, parts.test) == ((), (fair,))
    assert parts.unused == dict.fromkeys((Unused.NOT_RANDOM, Unused.ERASED, Unused.SEEN, Unused.WORN_OUT), 1)
    assert worn in parts_of(subjects, placed, round=1).test


def test_a_large_test_is_cut_without_regard_to_the_order_of_the_labels():
    subjects = [labelled(number) for number in range(1200)]
    parts = parts_of(subjects)
    assert len(parts.test) == MAX_TESTED == 1200 - len(parts.working) - parts.unused[Unused.OVER_LIMIT]
    assert parts_of(subjects[::-1]).test == parts.test
