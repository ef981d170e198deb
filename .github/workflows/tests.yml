# Runs the lints and the full test suite.
name: tests

on:
  pull_request:
  push:
    branches: [main]
  # The release workflow calls this one.
  workflow_call:

permissions:
  contents: read

concurrency:
  group: tests-${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the toolchain that rust-toolchain.toml names
        run: rustup toolchain install
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: actions/setup-node@v4
        with:
          node-version: 20
          cache: npm
          cache-dependency-path: editors/vscode/package-lock.json
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - uses: Swatinem/rust-cache@v2
      - name: Cache llama.cpp and the models that the tests download
        uses: actions/cache@v4
        with:
          path: |
            .tools/llama.cpp
            ~/.cache/huggingface/hub
          key: test-downloads-${{ runner.os }}-${{ hashFiles('scripts/test') }}
      # Ubuntu's AppArmor policy denies the user namespaces that Bubblewrap and Chromium need.
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
        env:
          # The runner's chromedriver matches its Chrome, and may not match its Chromium.
          CHROMIUM: /usr/bin/google-chrome
