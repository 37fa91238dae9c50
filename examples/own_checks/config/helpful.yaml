evaluator_id: helpful
kind: llm_judge
config:
  template_version: 2
  evidence: [model_transcript]
  criteria:
    - {name: resolved, description: The agent did what the customer asked for.}
    - {name: tone, description: The reply is polite and plain.}
