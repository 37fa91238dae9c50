evaluator_id: intent
kind: classifier
config:
  instructions: What does the customer want?
  evidence: [model_transcript]
  choices:
    - {name: refund, description: Money back for an order.}
    - {name: delivery, description: "Where an order is, or when it arrives."}
    - {name: other, description: Anything else.}
