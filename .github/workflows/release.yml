# Tests a tag, builds its binaries, and attaches them to a draft release. The Python package's wheels
# and source archive are kept as the workflow's artifacts, and are not published.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/tests.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An old runner, since clusters have an old glibc.
          - { runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Install the toolchain that rust-toolchain.toml names
        run: rustup toolchain install
      - run: cargo build --release --locked --bin flawlab
      - run: scripts/archive target/release/flawlab "flawlab-${GITHUB_REF_NAME//\//-}-$TARGET"
        env:
          TARGET: ${{ matrix.target }}
      - uses: actions/upload-artifact@v4
        with:
          name: archive-${{ matrix.target }}
          path: flawlab-*.tar.gz*

  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-latest, target: aarch64-apple-darwin }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          # This is the oldest supported version.
          python-version: "3.10"
      - uses: PyO3/maturin-action@v1
        with:
          target: ${{ matrix.target }}
          # The Linux wheels are built against glibc 2.28, as PyTorch's are.
          manylinux: "2_28"
          args: --release --locked --strip --out dist
      - name: Install the wheel, and evaluate a function
        run: |
          pip install dist/*.whl
          cd "$RUNNER_TEMP"
          python -c 'import flawlab; flawlab.evaluate("starter", lambda code: [0.9] * len(code)).samples()'
      - uses: actions/upload-artifact@v4
        with:
          name: python-${{ matrix.target }}
          path: dist

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - uses: actions/upload-artifact@v4
        with:
          name: python-sdist
          path: dist

  publish:
    if: startsWith(github.ref, 'refs/tags/')
    needs: [test, build]
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          pattern: archive-*
          merge-multiple: true
      - run: >-
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY"
          --draft --generate-notes flawlab-*.tar.gz*
        env:
          GH_TOKEN: ${{ github.token }}
