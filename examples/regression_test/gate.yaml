requirements:
  - {evaluator: fair_refund, max_new_failures: 0}
