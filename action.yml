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
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/faultlens"
        "$RUNNER_TEMP/faultlens/bin/pip" install --quiet \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        if [ "$RUNNER_ENVIRONMENT" = github-hosted ] && [ "$RUNNER_OS" = Linux ]; then
            sudo apt-get update -qq && sudo apt-get install -y -qq bubblewrap > /dev/null
            # Ubuntu 24.04 forbids the namespaces that the sandbox is made of.
            sudo sysctl -qe kernel.apparmor_restrict_unprivileged_userns=0
        fi

    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/faultlens-home
        key: faultlens-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: faultlens-${{ github.job }}-

    - name: Investigate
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

    # A step of its own, since the usual one saves nothing when the job has failed.
    - uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/faultlens-home
        key: faultlens-${{ github.job }}-${{ github.run_id }}-${{ github.run_attempt }}

    - name: Publish
      shell: bash
      env:
        FAULTLENS_HOME: ${{ runner.temp }}/faultlens-home
        GITHUB_TOKEN: ${{ inputs.token }}
        HEAD_SHA: ${{ github.event.pull_request.head.sha }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
        COMMENT: ${{ inputs.comment }}
        PULL_REQUEST: ${{ inputs.pull-request }}
        CODE_SCANNING: ${{ inputs.code-scanning }}
        DRY_RUN: ${{ inputs.dry-run }}
      run: |
        faultlens="$RUNNER_TEMP/faultlens/bin/faultlens"
        head=(--head "${HEAD_SHA:-HEAD}")
        "$faultlens" publish "${head[@]}" --summary "$GITHUB_STEP_SUMMARY"
        # A fork's token cannot write, so a fork gets the summary alone.
        [ -z "$HEAD_SHA" ] || [ "$HEAD_REPOSITORY" = "$GITHUB_REPOSITORY" ] || exit 0
        options=()
        [ "$COMMENT" != true ] || options+=(--comment)
        [ "$PULL_REQUEST" != true ] || options+=(--pull-request)
        [ "$CODE_SCANNING" != true ] || options+=(--code-scanning)
        [ "${#options[@]}" -gt 0 ] || exit 0
        [ "$DRY_RUN" != true ] || options+=(--dry-run)
        "$faultlens" publish "${head[@]}" "${options[@]}"
