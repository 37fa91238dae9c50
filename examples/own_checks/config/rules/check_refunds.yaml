# Check every run that called the refund tool.
evaluator: refund_within_total
sampling_rate: 1
filters: {tool_name: refund}
