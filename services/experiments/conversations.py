"""Accepting the answers to conversation items, and saying which conversation a run was a turn of."""

from collections.abc import Sequence

from engine.datasets.items import Item
from engine.evaluations.outcomes import SIMULATOR, TURNS, Unmeasured
from engine.experiments.answers import NewAnswer, item_ref, may_be_asked_again, split_item_ref
from engine.experiments.experiment import Experiment
from engine.experiments.turns import follows_script, most_turns, simulated_turn_ref
from engine.masking.items import mask_item
from engine.masking.masker import Masker
from engine.validation import Invalid
from store.database import Connection
from store.experiments import answers, datasets, simulated_turns, turn_runs


async def accept(
    conn: Connection, locked: Experiment, new: Sequence[NewAnswer], masker: Masker
) -> dict[int, Unmeasured]:
    """Links the turns' runs to their answers. Returns, by place, why some conversations cannot be scored."""
    items: dict[str, Item] = {}
    if locked.dataset.conversation_digest:
        items = await datasets.get_items(conn, locked.dataset, {answer.item_id for answer in new})
    unmeasured, links, over = dict[int, Unmeasured](), set[tuple[str, str]](), list[str]()
    for place, answer in enumerate(new):
        item, ref = (
            items.get(answer.item_id),
            item_ref(locked.experiment_id, answer.item_id, answer.repetition),
        )
        if answer.simulator_fault and not (item and item.simulated_user):
            raise Invalid(f"answers[{place}].simulator_fault", "This item has no simulated user.")
        if item is None or not item.is_conversation:
            if answer.turns:
                reason = f"In {locked.dataset} this item is no conversation. Send only its output and run_id."
                raise Invalid(f"answers[{place}].turns", reason)
            continue
        if answer.simulator_fault:
            unmeasured[place] = Unmeasured((SIMULATOR, answer.simulator_fault))
        elif not answer.crash and not await _is_whole(
            conn, locked.project_id, ref, mask_item(masker, item), answer
        ):
            unmeasured[place] = Unmeasured((TURNS,))
        links.update((run_id, ref) for run_id in answer.run_ids)
        if item.simulated_user and not may_be_asked_again(unmeasured.get(place)):
            over.append(ref)
    await turn_runs.add(conn, locked.project_id, links)
    if over:  # Their answers now hold what the simulator said.
        await simulated_turns.discard(conn, simulated_turns.of_answers(locked.project_id, over))
    return unmeasured


async def _is_whole(conn: Connection, project_id: str, ref: str, item: Item, answer: NewAnswer) -> bool:
    """Whether it went on until its script, its `max_turns` or its simulator ended it."""
    if not follows_script(item, answer.turns) or len(answer.turns) > most_turns(item):
        return False
    if len(answer.turns) == most_turns(item):
        return True
    last = await simulated_turns.get(conn, project_id, simulated_turn_ref(ref, answer.turns))
    return last is not None and last.message == ""


async def of_run(conn: Connection, project_id: str, run_id: str) -> list[tuple[str, str]]:
    """Returns the reference of each answer that has the run as a turn, with a sentence that says so."""
    found = []
    for ref in await turn_runs.answer_refs(conn, project_id, run_id):
        answered = await answers.get_case(conn, project_id, ref)
        if answered and run_id in (run_ids := answered[0].turn_run_ids):
            experiment_id, item_id, _ = split_item_ref(ref)
            turn = f"turn {run_ids.index(run_id) + 1} of {len(run_ids)}"
            said = f"This run is {turn} of the item {item_id}, in the experiment {experiment_id}."
            found.append((ref, f"{said} The experiment scores all of the turns together."))
    return found
