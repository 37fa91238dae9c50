#!/bin/sh
# The release gate. It exits with 0 for pass, 1 for fail, 3 for inconclusive and 2 for an error.
# To accept this run as the new baseline, copy reports/scores.json over baseline.json and commit it.
cd "$(dirname "$0")" || exit 2
exec jurat experiments run --embedded --name candidate \
  --dataset support.csv --evaluator evaluators --command "python agent.py" \
  --gate gate.yaml --baseline baseline.json \
  --junit reports/gate.xml --markdown reports/gate.md --export reports/scores.json
