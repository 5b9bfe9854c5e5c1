name: Faultlens
description: Explains a red build with its suspect lines, its culprit commit and a verified patch.

inputs:
  evidence:
    description: Reports and coverage of the tests, one path a line. Without any, the tests are run.
    default: ""
  test-command:
    description: How to run the tests. By default it is found.
    default: ""
  until:
    description: The last stage, one of localize, reproduce and verify.
    default: verify
  comment:
    description: Keep one comment on the pull request. It needs `pull-requests` write permission.
    default: "false"
  pull-request:
    description: Open a draft for a verified patch. It needs `contents` write permission too.
    default: "false"
  code-scanning:
    description: Upload SARIF. It needs `security-events` write permission.
    default: "false"
  dry-run:
    description: Print what would be sent to GitHub, and send nothing.
    default: "false"
  name:
    description: Tells this job's comment, alerts and cache from those of other jobs and matrix legs.
    default: ${{ github.workflow }} / ${{ github.job }} / ${{ strategy.job-index }}
  cache-secret:
    description: >-
      A long random secret that encrypts the store in the cache, which forks can read. The store
      remembers green runs and flaky tests. Without this, nothing is cached.
    default: ""
  token:
    description: Only the step that publishes is given it.
    default: ${{ github.token }}

outputs:
  reports:
    description: The folder of the HTML reports and patches.
    value: ${{ runner.temp }}/faultlens-home/reports

runs:
  using: composite
  steps:
    - name: Check the event
      if: github.event_name == 'pull_request_target' || github.event_name == 'workflow_run'
      shell: bash
      run: |
        echo "::error::Faultlens runs the commit's code, and this event would run a fork's beside secrets."
        exit 2

    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        # The project's own Python stays first on the path.
        update-environment: false

    - name: Install
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/faultlens"
        "$RUNNER_TEMP/faultlens/bin/pip" install --quiet \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && [ "$RUNNER_OS" = Linux ]; then
            sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap > /dev/null
            # Ubuntu 24.04 forbids the namespaces that the sandbox is made of.
            sudo sysctl -qe kernel.apparmor_restrict_unprivileged_userns=0
        fi

    # A fork is given no secrets, so it starts with an empty store.
    - name: Name the cache
      id: cache
      if: inputs.cache-secret != ''
      shell: bash
      env:
        NAME: ${{ inputs.name }}
      run: echo "prefix=faultlens-$(git hash-object --stdin <<< "$NAME")-" >> "$GITHUB_OUTPUT"

    - if: steps.cache.outcome == 'success'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/faultlens.enc
        key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ${{ steps.cache.outputs.prefix }}

    - name: Decrypt the store
      if: steps.cache.outcome == 'success'
      shell: bash
      env:
        CACHE_SECRET: ${{ inputs.cache-secret }}
      run: |
        [ -f "$RUNNER_TEMP/faultlens.enc" ] || exit 0
        if ! openssl enc -d -aes-256-cbc -pbkdf2 -pass env:CACHE_SECRET -in "$RUNNER_TEMP/faultlens.enc" |
            tar -xz -C "$RUNNER_TEMP"; then
            echo "::warning::cache-secret does not open the cached store, so a new one is started."
            rm -rf "$RUNNER_TEMP/faultlens-home"
        fi

    - name: Investigate
      id: investigate
      shell: bash
      env:
        FAULTLENS_HOME: ${{ runner.temp }}/faultlens-home
        EVIDENCE: ${{ inputs.evidence }}
        TEST_COMMAND: ${{ inputs.test-command }}
        UNTIL: ${{ inputs.until }}
      run: |
        faultlens="$RUNNER_TEMP/faultlens/bin/faultlens"
        "$faultlens" repo add "$GITHUB_REPOSITORY" . --forge github --api-url "$GITHUB_API_URL"
        options=(--commit HEAD "--until=$UNTIL")
        [ -z "$TEST_COMMAND" ] || options+=("--test-command=$TEST_COMMAND")
        while IFS= read -r path; do
            [ -z "$path" ] || options+=("--evidence=$path")
        done <<< "$EVIDENCE"
        "$faultlens" investigate "${options[@]}"
        "$faultlens" prune --older-than 30

    # Also when one report among several was unreadable.
    - name: Publish
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      shell: bash
      env:
        FAULTLENS_HOME: ${{ runner.temp }}/faultlens-home
        GITHUB_TOKEN: ${{ inputs.token }}
        NAME: ${{ inputs.name }}
        # A job can fail without leaving a failed test.
        STATUS: ${{ job.status }}
        INVESTIGATED: ${{ steps.investigate.outcome }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        COMMENT: ${{ inputs.comment }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        CODE_SCANNING: ${{ inputs.code-scanning }}
        DRY_RUN: ${{ inputs.dry-run }}
      run: |
        faultlens="$RUNNER_TEMP/faultlens/bin/faultlens"
        [ "$INVESTIGATED" != failure ] || STATUS=failure
        job=(--head "${HEAD_SHA:-HEAD}" "--name=$NAME" "--status=$STATUS")
        "$faultlens" publish "${job[@]}" --summary "$GITHUB_STEP_SUMMARY"
        # A fork's token cannot write, so a fork gets the summary alone.
        [ -z "$HEAD_SHA" ] || [ "$HEAD_REPOSITORY" = "$GITHUB_REPOSITORY" ] || exit 0
        options=()
        [ "$COMMENT" != true ] || options+=(--comment)
        [ "$PULL_REQUEST" != true ] || options+=(--pull-request)
        [ "$CODE_SCANNING" != true ] || options+=(--code-scanning)
        [ "${#options[@]}" -gt 0 ] || exit 0
        [ "$DRY_RUN" != true ] || options+=(--dry-run)
        "$faultlens" publish "${job[@]}" "${options[@]}"

    - name: Encrypt the store
      id: encrypt
      if: ${{ !cancelled() && steps.cache.outcome == 'success' }}
      shell: bash
      env:
        CACHE_SECRET: ${{ inputs.cache-secret }}
      run: |
        tar -cz -C "$RUNNER_TEMP" faultlens-home |
            openssl enc -aes-256-cbc -pbkdf2 -pass env:CACHE_SECRET -out "$RUNNER_TEMP/faultlens.enc"

    # A step of its own, since the usual one saves nothing when the job has failed.
    - if: ${{ !cancelled() && steps.encrypt.outcome == 'success' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/faultlens.enc
        key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
