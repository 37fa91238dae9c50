"""Looking for a marker string everywhere that content must never be."""


async def decoded_history(temporal, workflow_id):
    """The events and the description, which holds a running step's last failure.

    Protobuf's wire form keeps each payload's bytes as they are. Its JSON form would hide them in Base64.
    """
    handle = temporal.get_workflow_handle(workflow_id)
    messages = [*(await handle.fetch_history()).events, (await handle.describe()).raw_description]
    return b"\n".join(message.SerializeToString() for message in messages).decode(errors="replace")


async def histories(server, query=None):
    """The decoded histories, by workflow id, that match a visibility query or else are on its queue."""
    temporal = await server.temporal()
    listed = temporal.list_workflows(query or f"TaskQueue = '{server.env['JURAT_TEMPORAL_TASK_QUEUE']}'")
    return {each.id: await decoded_history(temporal, each.id) async for each in listed}


def leaks(marker, places):
    """By the name of each place whose text holds the marker, the text around it."""
    found = {name: text.find(marker) for name, text in places.items()}
    return {name: places[name][max(0, at - 100) : at + 100] for name, at in found.items() if at >= 0}
