# Three days on, ask whether the refund settled, but only where the cheap check failed.
evaluator: refund_settled
sampling_rate: 1
where: {"result:refund_within_total": fail}
delay: 3d
