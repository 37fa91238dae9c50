requirements:
  - {evaluator: correct, max_new_failures: 0}
  # 24 synthetic items can only rule out a large regression. With more items, tighten these two limits.
  - {evaluator: correct, statistic: pass_rate, floor: 0.8, max_regression: 0.15}
  - {evaluator: right_tools, statistic: pass_rate, floor: 1}  # a wrong refund is never acceptable
  - {evaluator: latency, statistic: p80, ceiling: 5000}
