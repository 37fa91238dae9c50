evaluator_id: refund_within_total
display_name: No refund is more than an order's total
kind: expression
config:
  expression: |
    tool_calls.filter(c, c.name == 'refund').all(r,
      tool_calls.exists(o, o.name == 'lookup_order' && r.arguments.amount <= o.result.total))
