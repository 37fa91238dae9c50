evaluator_id: groundedness
display_name: The answer rests on its sources
kind: llm_judge
config:
  template_version: 2
  # Selecting tool_calls withholds the evaluation where the policy would hide the sources.
  evidence: [model_transcript, tool_calls]
  instructions: >-
    The sources are the tool results, the retrieved documents, the system message and what the user said.
    Check each specific claim of the final answer against them, and not against your own knowledge. Greetings,
    common knowledge and correct arithmetic need no source. An answer that makes no claim is grounded.
  criteria:
    - name: supported
      description: Each specific claim of the final answer has a source.
      levels:
        - {score: 1, description: Every specific claim has one.}
        - {score: 0.5, description: Only a minor detail lacks one.}
        - {score: 0, description: A claim that the user would act on lacks one.}
    - name: consistent
      description: Nothing in the answer contradicts a source.
      pass_fail: true
  pass_threshold: 0.8
