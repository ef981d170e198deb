name: flawlab
description: Fails on the security flaws that a change adds to C, C++ or Python code.

inputs:
  paths:
    description: The files and folders to scan, one on each line.
    default: .
  since:
    description: >-
      The commit whose findings are old. With `auto`, it is the base of a pull request or the commit
      before a push. Leave it empty to report all findings.
    default: auto
  baseline:
    description: A file of accepted findings, in place of the one that flawlab.toml names.
    default: ""
  sarif:
    description: Also write the findings to this SARIF file.
    default: ""

runs:
  using: composite
  steps:
    - name: Build flawlab, unless it is installed
      shell: bash
      run: |
        if ! command -v flawlab; then
          cd "$GITHUB_ACTION_PATH"
          rustup toolchain install
          cargo install --locked --path crates/flawlab --root "$RUNNER_TEMP/flawlab"
          echo "$RUNNER_TEMP/flawlab/bin" >> "$GITHUB_PATH"
        fi

    # Changed Python that nothing can read fails the scan.
    - name: Install Ruff, unless it is installed
      shell: bash
      run: |
        if [[ -z ${FLAWLAB_RUFF-} ]] && ! command -v ruff; then
          python3 -I -m venv "$RUNNER_TEMP/flawlab-ruff"
          "$RUNNER_TEMP/flawlab-ruff/bin/pip" install --quiet --only-binary=:all: ruff==0.17.8
          echo "FLAWLAB_RUFF=$RUNNER_TEMP/flawlab-ruff/bin/ruff" >> "$GITHUB_ENV"
        fi

    # The inputs reach the script only as variables, so that no name of a branch or file can run.
    - name: Scan
      shell: bash
      env:
        SCAN_PATHS: ${{ inputs.paths }}
        SCAN_SINCE: ${{ inputs.since }}
        SCAN_BASELINE: ${{ inputs.baseline }}
        SCAN_SARIF: ${{ inputs.sarif }}
        EVENT_BASE: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
      run: |
        since=$SCAN_SINCE
        if [[ $since == auto ]]; then
          since=$EVENT_BASE
          # Before the first push of a branch, the commit is all zeros.
          if [[ $since =~ ^0+$ ]]; then
            since=
            if [[ $GITHUB_REF_NAME != "$DEFAULT_BRANCH" ]]; then since=refs/heads/$DEFAULT_BRANCH; fi
          fi
        fi
        # A checkout has only one commit by default.
        if [[ -n $since ]] && ! git cat-file -e --end-of-options "$since^{commit}" 2> /dev/null; then
          git fetch --no-tags --depth=1 --end-of-options origin "$since"
          since=$(git rev-parse FETCH_HEAD)
        fi

        arguments=()
        if [[ -n $since ]]; then arguments+=("--since=$since"); fi
        if [[ -n $SCAN_BASELINE ]]; then arguments+=("--baseline=$SCAN_BASELINE"); fi
        arguments+=(--)
        while IFS= read -r path; do
          if [[ -n $path ]]; then arguments+=("$path"); fi
        done <<< "$SCAN_PATHS"

        # The second scan finds the analyses of the first in the cache, and gives the verdict.
        if [[ -n $SCAN_SARIF ]]; then
          flawlab scan --format sarif "--output=$SCAN_SARIF" "${arguments[@]}" || [[ $? == [14] ]]
        fi
        flawlab scan "${arguments[@]}"
