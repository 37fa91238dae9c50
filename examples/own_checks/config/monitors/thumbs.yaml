monitor_id: thumbs
score: thumbs
statistic: pass_rate
floor: 0.8
window: 1d
