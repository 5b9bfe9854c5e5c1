# Follows a job named `tests` that keeps junit*.xml as an artifact with `when: always`. With
# `parallel`, give each shard a file of its own, such as junit-$CI_NODE_INDEX.xml.
# FAULTLENS_SOURCE is anything that pip can install Faultlens from, and FAULTLENS_CONSTRAINTS the
# path or URL of its constraints.txt, which pins the versions that it was tested with.
# GITLAB_TOKEN has the scope `api`. Make it a masked variable that is not protected, with the
# environment scope `faultlens`, so that no job which runs the project's code is given it.
.faultlens:
  stage: .post
  image: python:3.12
  allow_failure: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH
  variables:
    # Bisection needs the history.
    GIT_DEPTH: "0"
    FAULTLENS_HOME: /tmp/faultlens-home
    FAULTLENS: /tmp/faultlens/bin/faultlens
  cache: []
  after_script: []

faultlens:
  extends: .faultlens
  needs: [{job: tests, optional: true}]
  when: always
  before_script:
    # In case its scope was left at `*`.
    - unset GITLAB_TOKEN
    - python -I -m venv /tmp/faultlens
    - PIP_CONSTRAINT="$FAULTLENS_CONSTRAINTS" /tmp/faultlens/bin/pip install --quiet "$FAULTLENS_SOURCE"
    - python -m venv .venv && .venv/bin/pip install --quiet -e . pytest
  script:
    - unset GITLAB_TOKEN
    - '"$FAULTLENS" repo add "$CI_PROJECT_PATH" .'
    - evidence=(); for file in junit*.xml; do evidence+=("--evidence=$file"); done
    - '"$FAULTLENS" investigate --commit HEAD "${evidence[@]}" || status=$?'
    # The results, and none of the store's keys.
    - mkdir -p .faultlens "$FAULTLENS_HOME/reports"
    - cp -R "$FAULTLENS_HOME"/{store.json,batches,reports} .faultlens/
    - exit "${status:-0}"
  artifacts:
    when: always
    access: developer
    expire_in: 30 days
    paths: [.faultlens]

# It runs none of the project's code, and takes no setting from the job that did.
.faultlens-comment:
  extends: .faultlens
  needs: [{job: tests, optional: true, artifacts: false}, faultlens]
  environment: {name: faultlens, action: prepare}
  before_script:
    - python -I -m venv /tmp/faultlens
    - PIP_CONSTRAINT="$FAULTLENS_CONSTRAINTS" /tmp/faultlens/bin/pip install --quiet "$FAULTLENS_SOURCE"
  script:
    - ': "${GITLAB_TOKEN:?is not given to this pipeline, so there is no comment}"'
    - mkdir -p "$FAULTLENS_HOME" && cp -R .faultlens/{store.json,batches} "$FAULTLENS_HOME"
    - '"$FAULTLENS" repo add "$CI_PROJECT_PATH" . --forge gitlab --api-url "$CI_API_V4_URL"'
    - >-
      "$FAULTLENS" publish --comment --name tests --status "$TESTS_STATUS"
      --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"

# A shard can fail without leaving a report, so GitLab says how the tests ended.
faultlens-passed:
  extends: .faultlens-comment
  when: on_success
  variables: {TESTS_STATUS: success}

faultlens-failed:
  extends: .faultlens-comment
  when: on_failure
  variables: {TESTS_STATUS: failure}
