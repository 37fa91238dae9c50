evaluator_id: refund_settled
kind: code
config:
  check: checks__refund_settled
