# For .github/workflows/ in a checkout of Jurat. In your own repository, install Jurat and your agent.
name: Release gate
on: pull_request
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.12"}
      - run: pip install -c constraints.txt .
      - run: examples/release_gate/ci.sh
      - run: cat examples/release_gate/reports/gate.md >> "$GITHUB_STEP_SUMMARY"
        if: always()
