# Fire if more than a tenth of the judged runs score under 0.5 on one criterion.
monitor_id: tone
evaluator: helpful
criterion: tone
statistic: p10
floor: 0.5
window: 1d
