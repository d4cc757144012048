name: Usher
description: Welcome each pull request and bring the right reviewer to it, learned from who reviewed similar changes
branding:
  icon: user-check
  color: purple

inputs:
  token:
    description: The token to act with. An App's token brings teams, a name of its own and a larger budget.
    default: ${{ github.token }}

runs:
  using: composite
  steps:
    - name: Install the packages
      shell: bash
      # uv installs them in a fraction of pip's time. It does not read pip's settings, so pip takes over on a runner
      # that reaches PyPI only through a mirror.
      run: |
        install=(pip install --quiet --no-deps --only-binary :all: --no-compile --require-hashes)
        packages=(--target "$RUNNER_TEMP/usher-packages" --requirement "$GITHUB_ACTION_PATH/requirements-action.txt")
        export PIP_DISABLE_PIP_VERSION_CHECK=1 UV_NO_CONFIG=1 UV_NO_CACHE=1 UV_HTTP_RETRIES=0
        python3 -P -m "${install[@]}" --target "$RUNNER_TEMP/usher-uv" --requirement "$GITHUB_ACTION_PATH/requirements-uv.txt" &&
          "$RUNNER_TEMP/usher-uv/bin/uv" "${install[@]}" "${packages[@]}" --python "$(command -v python3)" ||
          python3 -P -m "${install[@]}" "${packages[@]}"

    - name: Restore the history
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/usher-cache
        key: usher-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: usher-

    - name: Run Usher
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
      # -P and -s keep the workspace, where another step may have put a pull request's code, off the import path.
      run: |
        PYTHONPATH="$GITHUB_ACTION_PATH:$RUNNER_TEMP/usher-packages" \
          python3 -B -P -s -m bot action --cache "$RUNNER_TEMP/usher-cache"

    # Runs that a pull request or a comment starts may only read the cache.
    - name: Save the history
      if: ${{ !cancelled() && (github.event_name == 'schedule' || github.event_name == 'push' || github.event_name == 'workflow_dispatch') }}
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ runner.temp }}/usher-cache
        key: usher-${{ github.run_id }}-${{ github.run_attempt }}
