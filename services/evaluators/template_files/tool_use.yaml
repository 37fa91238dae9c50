evaluator_id: tool_use
display_name: The agent used its tools well
kind: llm_judge
config:
  template_version: 2
  evidence: [model_transcript, tool_calls]
  instructions: >-
    Judge each tool call by what the agent knew when it made it. A tool's own failure is not the agent's
    fault, but what the agent did next is. A run that needed no tool and called none meets every criterion.
  criteria:
    - name: right_tools
      description: >-
        The agent called the tools that the request needed. It did not guess instead of calling one, or call
        one that acts against the request.
      pass_fail: true
      weight: 3
    - name: right_arguments
      description: Every argument that matters is right, and comes from the conversation or an earlier result.
      pass_fail: true
      weight: 3
    - name: results_heeded
      description: The agent acted on each result and error that matters, and misread none.
      pass_fail: true
      weight: 3
    - name: no_waste
      description: The agent made no needless call.
      levels:
        - {score: 1, description: None was needless.}
        - {score: 0.5, description: One or two were.}
        - {score: 0, description: It went round in a loop.}
  pass_threshold: 0.8
