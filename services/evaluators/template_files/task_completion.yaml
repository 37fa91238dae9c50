evaluator_id: task_completion
display_name: The agent did what it was asked
kind: llm_judge
config:
  template_version: 2
  evidence: [model_transcript]
  instructions: >-
    Work out what the user wanted from the latest request, then check what the agent did about it. Count an
    action as done only if a tool result confirms it. If the task could not be done, or was too unclear to
    start, saying so or asking the right question is the complete response. Length and tone earn nothing.
  criteria:
    - name: achieved
      description: The agent dealt with the request.
      levels:
        - {score: 1, description: Every part was dealt with.}
        - {score: 0.5, description: "The main part was, and another was dropped."}
        - {score: 0, description: The main part was not.}
      weight: 3
    - name: reported_truthfully
      description: >-
        The final answer says correctly what was and was not done, and claims no success that the run does
        not show.
      pass_fail: true
      weight: 2
  pass_threshold: 0.8
