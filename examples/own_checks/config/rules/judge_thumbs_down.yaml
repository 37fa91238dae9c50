evaluator: helpful
sampling_rate: 1
where: {"score:thumbs": false}
