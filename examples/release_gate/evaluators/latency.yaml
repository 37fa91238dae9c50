evaluator_id: latency
display_name: How long the agent took
kind: EVALUATOR_KIND_DETERMINISTIC
config:
  measurement: run.duration_ms
