# Runs an agent under agentscope, and fails the job on a finding.
# This file passes actionlint, but has not been run on GitHub. docs/ci.md explains it.
name: Audited agent

on:
  workflow_dispatch:
    inputs:
      task:
        description: What the agent should do
        required: true

permissions:
  contents: read
  security-events: write

jobs:
  agent:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      # Set the repository variable AGENTSCOPE_SOURCE to git+URL@COMMIT of your copy of agentscope.
      - name: Install agentscope
        env:
          SOURCE: ${{ vars.AGENTSCOPE_SOURCE }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends python3-bpfcc strace
          pipx install "$SOURCE"
          agentscope doctor

      # The digest in this step's log is out of the agent's reach. `exec` lets a cancelled job's signal
      # reach agentscope, which then finishes the recording.
      - name: Record the agent
        env:
          TASK: ${{ inputs.task }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          exec agentscope record -o "$RUNNER_TEMP/run.duckdb" --policy .github/agentscope.toml \
            --label "commit=$GITHUB_SHA" -- python3 agent.py "$TASK"

      - name: Write the reports
        if: ${{ !cancelled() }}
        run: |
          agentscope check "$RUNNER_TEMP/run.duckdb" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
          agentscope check "$RUNNER_TEMP/run.duckdb" --format sarif > "$RUNNER_TEMP/run.sarif" || true
          agentscope check "$RUNNER_TEMP/run.duckdb" --format html > "$RUNNER_TEMP/report.html" || true

      - uses: github/codeql-action/upload-sarif@v4
        if: ${{ !cancelled() }}
        with:
          sarif_file: ${{ runner.temp }}/run.sarif
          category: agentscope

      # Anyone who can read the repository can download these. In a public one, make them from a scrubbed copy.
      - uses: actions/upload-artifact@v7
        if: ${{ always() }}
        with:
          name: recording
          path: |
            ${{ runner.temp }}/report.html
            ${{ runner.temp }}/run.duckdb

      - name: Gate
        if: ${{ !cancelled() }}
        run: agentscope check "$RUNNER_TEMP/run.duckdb"
