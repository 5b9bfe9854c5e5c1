# Follows a job named `tests` that keeps junit.xml as an artifact with `when: always`.
# FAULTLENS_SOURCE is anything that pip can install Faultlens from.
faultlens:
  stage: .post
  image: python:3.12
  needs: [tests]
  when: always
  allow_failure: true
  variables:
    # Bisection needs the history.
    GIT_DEPTH: "0"
    FAULTLENS_HOME: $CI_PROJECT_DIR/.faultlens
    FAULTLENS: /tmp/faultlens/bin/faultlens
  cache:
    key: faultlens
    paths: [.faultlens]
    when: always
  before_script:
    - python -m venv /tmp/faultlens && /tmp/faultlens/bin/pip install --quiet "$FAULTLENS_SOURCE"
    - python -m venv .venv && .venv/bin/pip install --quiet -e . pytest
  script:
    # Without the token in sight, since this runs the project's code.
    - env -u GITLAB_TOKEN "$FAULTLENS" repo add "$CI_PROJECT_PATH" . --forge gitlab --api-url "$CI_API_V4_URL"
    - env -u GITLAB_TOKEN "$FAULTLENS" investigate --commit HEAD --evidence junit.xml
    - env -u GITLAB_TOKEN "$FAULTLENS" prune --older-than 30
  after_script:
    # GITLAB_TOKEN is a masked variable with the scope `api`. A fork's pipeline does not get it.
    - '[ -z "$GITLAB_TOKEN" ] || "$FAULTLENS" publish --comment --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"'
  artifacts:
    when: always
    paths: [.faultlens/reports]
