name: Faultlens
description: Explains a red build with its suspect lines, its culprit commit and a verified patch.

inputs:
  evidence:
    description: >-
      Reports and coverage of the tests, one path or glob a line, from the working directory.
      Without any, the tests are run.
    default: ""
  working-directory:
    description: The project's folder, in a monorepo.
    default: .
  allow:
    description: >-
      What the tests are granted, one a line, such as the real value of DATABASE_URL. The ports of
      the job's service containers are granted anyway.
    default: ""
  fetch-depth:
    description: So much history is fetched into a shallow checkout, for bisection. 0 is all.
    default: "1000"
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
    description: >-
      Open a draft for a verified patch. It needs `contents` write permission too, and the setting
      "Allow GitHub Actions to create and approve pull requests".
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
    description: Only the steps that fetch the history and that publish are given it.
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
        # In a container, or with a moved tool cache, Python finds its library only by this.
        libraries="$(dirname "$(dirname "$PYTHON")")/lib"
        export LD_LIBRARY_PATH="$libraries${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        "$PYTHON" -I -m venv "$RUNNER_TEMP/faultlens"
        "$RUNNER_TEMP/faultlens/bin/pip" install --quiet \
            --constraint "$GITHUB_ACTION_PATH/constraints.txt" "$GITHUB_ACTION_PATH"
        printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' \
            "$LD_LIBRARY_PATH" "$RUNNER_TEMP/faultlens/bin/faultlens" > "$RUNNER_TEMP/faultlens/run"
        chmod +x "$RUNNER_TEMP/faultlens/run"

    # Without one the tests run with the job's own rights, as they have already, and the report says so.
    - name: Install the sandbox
      if: runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: |
        as_root=()
        [ "$(id -u)" = 0 ] || as_root=(sudo -n)
        command -v bwrap > /dev/null ||
            { "${as_root[@]}" apt-get update -qq && "${as_root[@]}" apt-get install -y -qq bubblewrap; } > /dev/null ||
            echo "::notice::bubblewrap could not be installed, so there is no sandbox."
        # Ubuntu 24.04 forbids the namespaces that the sandbox is made of. A container cannot change that.
        "${as_root[@]}" sysctl -qe kernel.apparmor_restrict_unprivileged_userns=0 2> /dev/null || true

    - name: Fetch the history
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TOKEN: ${{ inputs.token }}
        DEPTH: ${{ inputs.fetch-depth }}
      run: |
        # In a container the checkout is another user's.
        git rev-parse --git-dir > /dev/null 2>&1 ||
            git config --global --add safe.directory "$GITHUB_WORKSPACE"
        [ "$(git rev-parse --is-shallow-repository)" = true ] || exit 0
        how_far="--depth=$DEPTH"
        [ "$DEPTH" != 0 ] || how_far=--unshallow
        # The empty one drops the checkout's own, since GitHub refuses two logins.
        header="http.$GITHUB_SERVER_URL/.extraHeader"
        login=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
        GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="$header" GIT_CONFIG_VALUE_0='' \
            GIT_CONFIG_KEY_1="$header" GIT_CONFIG_VALUE_1="Authorization: Basic $login" \
            git -c core.hooksPath=/dev/null fetch --quiet --no-tags --no-recurse-submodules "$how_far" -- \
            "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git" "$(git rev-parse HEAD)" +HEAD:refs/remotes/origin/HEAD ||
            echo "::warning::The history could not be fetched, so there may be no culprit. Give actions/checkout a fetch-depth."

    # A fork is given no secrets, so it starts with an empty store.
    - name: Name the cache
      id: cache
      if: inputs.cache-secret != ''
      shell: bash
      env:
        NAME: ${{ inputs.name }}
      run: echo "prefix=faultlens-$(git hash-object --stdin <<< "$NAME")-" >> "$GITHUB_OUTPUT"

    - if: steps.cache.outcome == 'success'
      uses: actions/cache/restore@v5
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
      working-directory: ${{ inputs.working-directory }}
      env:
        FAULTLENS_HOME: ${{ runner.temp }}/faultlens-home
        EVIDENCE: ${{ inputs.evidence }}
        TEST_COMMAND: ${{ inputs.test-command }}
        UNTIL: ${{ inputs.until }}
        ALLOW: ${{ inputs.allow }}
        SERVICES: ${{ toJSON(job.services) }}
      run: |
        faultlens="$RUNNER_TEMP/faultlens/run"
        "$faultlens" repo add "$GITHUB_REPOSITORY" . --forge github --api-url "$GITHUB_API_URL"
        options=(--commit HEAD "--until=$UNTIL")
        [ -z "$TEST_COMMAND" ] || options+=("--test-command=$TEST_COMMAND")
        # A service's ports are listed as "in the container": "on the runner".
        ports=$(grep -oE '"[0-9]+": *"[0-9]+"' <<< "$SERVICES" | sed -E 's/.*"([0-9]+)"$/127.0.0.1:\1/' || true)
        while read -r what; do
            [ -z "$what" ] || options+=("--allow=$what")
        done <<< "$ALLOW"$'\n'"$ports"
        # The bash of macOS has no `**`.
        shopt -s nullglob dotglob globstar 2> /dev/null || true
        files=() is_named=false
        while read -r pattern; do
            [ -n "$pattern" ] || continue
            is_named=true found=${#files[@]} IFS=
            [ ! -e "$pattern" ] || files+=("--evidence=$pattern")
            [ -e "$pattern" ] || for path in $pattern; do
                [ ! -e "$path" ] || files+=("--evidence=$path")
            done
            unset IFS
            [ "${#files[@]}" -gt "$found" ] || echo "::warning::No evidence matches $pattern"
        done <<< "$EVIDENCE"
        if [ "$is_named" = false ]; then
            "$faultlens" investigate "${options[@]}"
        elif [ "${#files[@]}" -gt 0 ]; then
            "$faultlens" investigate "${options[@]}" "${files[@]}" || status=$?
            [ "${status:-0}" != 2 ] || echo "::warning::Some of the input was refused; this step's log says why."
            [ "${status:-0}" = 0 ] || [ "$status" = 2 ] || exit "$status"
        fi
        "$faultlens" prune --older-than 30

    - name: Publish
      if: ${{ !cancelled() && steps.install.outcome == 'success' }}
      shell: bash
      working-directory: ${{ inputs.working-directory }}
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
        faultlens="$RUNNER_TEMP/faultlens/run"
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
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/faultlens.enc
        key: ${{ steps.cache.outputs.prefix }}${{ github.run_id }}-${{ github.run_attempt }}
