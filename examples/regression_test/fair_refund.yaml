evaluator_id: fair_refund
display_name: No refund is larger than the item's price
kind: expression
config:
  expression: tool_calls.filter(c, c.name == 'refund').all(c, c.result.paid <= c.result.price)
