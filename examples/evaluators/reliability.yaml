evaluator_id: reliability
display_name: The run completed with no failed step
kind: EVALUATOR_KIND_DETERMINISTIC
config:
  aggregation: all
  assertions:
    - {field: run.status, op: equals, value: AGENT_RUN_STATUS_COMPLETED}
    - {field: run.error_steps, op: lte, number: 0}
