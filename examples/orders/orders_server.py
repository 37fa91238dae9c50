"""A small MCP server over made-up orders. A judge may use `lookup_order`, but not `cancel_order`."""

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

ORDERS = {
    "A-1042": {"status": "shipped", "arrives": "Friday", "total": "42.00 EUR"},
    "A-1002": {"status": "processing", "total": "18.50 EUR"},
}

server = MCPServer("orders")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def lookup_order(order_id: str) -> dict[str, str]:
    """Return an order's status and total, as the order system has them."""
    return {"order_id": order_id, **ORDERS.get(order_id, {"status": "not_found"})}


@server.tool(annotations=ToolAnnotations(read_only_hint=False, destructive_hint=True))
def cancel_order(order_id: str) -> dict[str, str]:
    """Cancel an order that has not shipped."""
    if ORDERS.get(order_id, {}).get("status") == "processing":
        ORDERS[order_id]["status"] = "cancelled"
    return lookup_order(order_id)


if __name__ == "__main__":
    server.run()
