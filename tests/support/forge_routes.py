"""The stand-in's REST routes, in the shapes that each forge documents.

A handler is given the query or the JSON body, and the path's numbers. A list is paged, and so is a
pair of a key and a list.
"""

from dataclasses import dataclass

N = "([0-9]+)"


class RefusedError(Exception):
    """With a status and a message."""


@dataclass
class Redirect:
    file: int


class _Routes:
    def __init__(self, forge):
        self.forge = forge

    def _numbered(self, number):
        return {pull.number: pull for pull in self.forge.pulls}[number]

    def _pulls(self, state, branch):
        pulls = sorted(self.forge.pulls, key=lambda pull: pull.updated, reverse=True)
        return [
            self.pull(pull)
            for pull in pulls
            if (state == "all" or pull.state == "open") and branch in ("", pull.branch)
        ]

    def _add_comment(self, given, number):
        comment = {"id": self.forge.new_id(), "author": self.forge.user, "body": given["body"]}
        self._numbered(number).comments.append(comment)
        return self.comment(comment, self._numbered(number))

    def _edit_comment(self, given, *numbers):
        # Both forges let a token with enough rights edit anyone's comment.
        comments = {c["id"]: (c, pull) for pull in self.forge.pulls for c in pull.comments}
        comment, pull = comments[numbers[-1]]
        comment["body"] = given["body"]
        return self.comment(comment, pull)

    def _file(self, number):
        if number not in self.forge.files:
            raise RefusedError(410, "Gone")
        return Redirect(number)


class GitHubRoutes(_Routes):
    prefix = "/api/v3"

    def table(self):
        forge, root = self.forge, f"{self.prefix}/repos/{self.forge.project}"
        builds, runs = forge.builds, f"{root}/actions/runs"
        return {
            f"GET {self.prefix}/user": self._user,
            "POST /api/graphql": lambda _: {"data": {"viewer": {"login": forge.user}}},
            f"GET {root}": lambda _: self._repository(),
            f"GET {root}/installation": lambda _: {"id": 5},
            f"POST {self.prefix}/app/installations/5/access_tokens": lambda _: {
                "token": forge.env["FORGE_TOKEN"]
            },
            f"GET {runs}": lambda query: ("workflow_runs", self._runs(query)),
            f"GET {runs}/{N}": lambda _, n: self._run(builds[n]),
            f"GET {runs}/{N}/attempts/{N}/jobs": lambda _, n, __: ("jobs", self._jobs(builds[n])),
            f"GET {runs}/{N}/artifacts": lambda _, n: ("artifacts", self._artifacts(builds[n])),
            f"GET {root}/actions/jobs/{N}/logs": lambda _, n: self._file(n),
            f"GET {root}/actions/artifacts/{N}/zip": lambda _, n: self._file(n),
            f"GET {root}/pulls": lambda query: self._pulls(
                query.get("state"), query.get("head", "").partition(":")[2]
            ),
            f"POST {root}/pulls": lambda given: self.pull(
                forge.add_draft(*(given[key] for key in ("head", "base", "title", "body", "draft")))
            ),
            f"GET {root}/pulls/{N}": lambda _, n: self.pull(self._numbered(n)),
            f"GET {root}/pulls/{N}/comments": lambda _, n: [
                self._review(review, self._numbered(n)) for review in self._numbered(n).reviews
            ],
            f"GET {root}/issues/{N}/comments": lambda _, n: [
                self.comment(comment, None) for comment in self._numbered(n).comments
            ],
            f"POST {root}/issues/{N}/comments": self._add_comment,
            f"PATCH {root}/issues/comments/{N}": self._edit_comment,
            f"POST {root}/code-scanning/sarifs": lambda given: (
                forge.sarifs.append(given) or {"id": "a-1"}
            ),
            f"GET {root}/code-scanning/sarifs/a-1": lambda _: {
                "processing_status": "failed" if forge.sarif_errors else "complete",
                "errors": forge.sarif_errors or None,
            },
        }

    def head_ref(self, number):
        return f"refs/pull/{number}/head"

    def build_event(self, build):
        run, repository = self._run(build), self._repository()
        return {"action": "completed", "workflow_run": run, "repository": repository}

    def pull_event(self, pull):
        repository = self._repository()
        return {"action": "edited", "pull_request": self.pull(pull), "repository": repository}

    def pull(self, pull):
        source = {"full_name": "stranger/shop"} if pull.from_fork else self._repository()
        return {
            "number": pull.number,
            "state": "open" if pull.state == "open" else "closed",
            "draft": pull.draft,
            "title": pull.title,
            "body": pull.body or None,
            "html_url": f"{self.forge.url}/{self.forge.project}/pull/{pull.number}",
            "head": {"sha": pull.head, "ref": pull.branch, "repo": source},
            "base": {
                "sha": self.forge.git("rev-parse", pull.base),
                "ref": pull.base,
                "repo": self._repository(),
            },
            "merge_commit_sha": pull.merge_commit,
            "updated_at": pull.updated,
            "closed_at": None if pull.state == "open" else pull.updated,
            "merged_at": pull.updated if pull.state == "merged" else None,
        }

    def comment(self, comment, _):
        return {"id": comment["id"], "body": comment["body"], "user": {"login": comment["author"]}}

    def _review(self, review, pull):
        return {
            **self.comment(review, pull),
            "pull_request_review_id": 1,
            "pull_request_url": f"{self.forge.api}/repos/{self.forge.project}/pulls/{pull.number}",
            "diff_hunk": "@@ -1 +1 @@",
            "path": review["path"],
            "original_commit_id": pull.head,
            "original_line": review["line"],
            "updated_at": pull.updated,
        }

    def _user(self, _):
        if self.forge.user.endswith("[bot]"):
            raise RefusedError(403, "Resource not accessible by integration")
        return {"login": self.forge.user}

    def _repository(self):
        return {"full_name": self.forge.project, "default_branch": "main"}

    def _runs(self, query):
        return [
            self._run(build)
            for build in reversed(self.forge.builds.values())
            if query.get("branch", build["branch"]) == build["branch"]
            and build.get("created", build["time"]) >= query.get("created", "").removeprefix(">=")
        ]

    def _run(self, build):
        pull = build["pull"]
        return {
            "head_repository": self.pull(pull)["head"]["repo"] if pull else self._repository(),
            "pull_requests": [{"number": pull.number}] if pull and not pull.from_fork else [],
            "id": build["id"],
            "run_attempt": build["attempt"],
            "name": build["name"],
            "head_sha": build["commit"],
            "head_branch": build["branch"],
            "event": "pull_request" if pull else build["event"],
            "status": "in_progress" if build["state"] == "running" else "completed",
            "conclusion": {"running": None, "cancelled": "cancelled"}.get(
                build["state"], "success" if build["passed"] else "failure"
            ),
            "run_started_at": build["time"],
        }

    def _jobs(self, build):
        others = [{"id": n, "name": "lint", "conclusion": "success"} for n in (1, 2)]
        conclusion = self._run(build)["conclusion"]
        return [*others, {"id": build["job"], "name": "unit", "conclusion": conclusion}]

    def _artifacts(self, build):
        stale = {"id": 3, "name": "earlier", "expired": False, "created_at": "2020-01-01T00:00:00Z"}
        fresh = {**stale, "id": build["artifact"], "name": "unit", "created_at": build["time"]}
        return [stale, fresh] if build["artifact"] else [stale]


class GitLabRoutes(_Routes):
    prefix = "/api/v4"

    def table(self):
        forge = self.forge
        root = f"{self.prefix}/projects/{forge.project.replace('/', '%2F')}"
        builds, requests = forge.builds, f"{root}/merge_requests"
        return {
            f"GET {self.prefix}/user": lambda _: {"username": forge.user},
            f"GET {root}": lambda _: self._project(),
            f"GET {root}/pipelines": lambda query: [
                self._pipeline(build)
                for build in builds.values()
                if bool(build["parent"]) == (query.get("source") == "parent_pipeline")
                and query.get("ref") in (None, self._pipeline(build)["ref"])
            ],
            f"GET {root}/pipelines/{N}/test_report": lambda _, n: {
                "test_suites": [
                    {"name": "unit", "test_cases": builds[n]["cases"]},
                    {"name": "lint", "test_cases": [{"status": "failed", "name": "allowed"}]},
                ]
            },
            **{
                f"GET {root}/repository/commits/{build['merge']}": lambda _, it=build["merge"]: {
                    "parent_ids": forge.git("rev-parse", f"{it}^@").split()
                }
                for build in builds.values()
                if build["pull"]
            },
            f"GET {requests}/{N}/pipelines": lambda _, n: [
                self._pipeline(b) for b in builds.values() if b["pull"] is self._numbered(n)
            ],
            f"GET {root}/pipelines/{N}/bridges": lambda _, n: [
                {"downstream_pipeline": self._pipeline(build)}
                for build in builds.values()
                if build["parent"] == n
            ],
            f"GET {root}/pipelines/{N}": lambda _, n: self._pipeline(builds[n]),
            f"GET {root}/pipelines/{N}/jobs": lambda query, n: (
                self._failed_jobs(builds[n])
                if query["scope[]"] == ("canceled" if builds[n]["state"] else "failed")
                else []
            ),
            f"GET {root}/jobs/{N}/trace": lambda _, n: forge.files[n],
            f"GET {root}/jobs/{N}/artifacts": lambda _, n: self._file(
                {build["job"]: build["artifact"] for build in builds.values()}[n]
            ),
            f"GET {requests}": lambda query: self._pulls(
                query.get("state", "all"), query.get("source_branch", "")
            ),
            f"POST {requests}": self._open,
            f"GET {requests}/{N}": lambda _, n: self.pull(self._numbered(n)),
            f"GET {requests}/{N}/notes": lambda _, n: [
                self.comment(comment, self._numbered(n))
                for comment in self._numbered(n).comments + self._numbered(n).reviews
            ],
            f"POST {requests}/{N}/notes": self._add_comment,
            f"PUT {requests}/{N}/notes/{N}": self._edit_comment,
        }

    def head_ref(self, number):
        return f"refs/merge-requests/{number}/head"

    def build_event(self, build):
        return self._event("pipeline", self._pipeline(build))

    def pull_event(self, pull):
        return self._event("merge_request", self.pull(pull))

    def pull(self, pull):
        return {
            "iid": pull.number,
            "state": "opened" if pull.state == "open" else pull.state,
            "draft": pull.draft,
            "title": pull.title,
            "description": pull.body or None,
            "web_url": f"{self.forge.url}/{self.forge.project}/-/merge_requests/{pull.number}",
            "sha": pull.head,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 8 if pull.from_fork else 7,
            "target_project_id": 7,
            "merge_commit_sha": pull.merge_commit,
            "squash_commit_sha": None,
            "updated_at": pull.updated,
            "closed_at": pull.updated if pull.state == "closed" else None,
            "merged_at": pull.updated if pull.state == "merged" else None,
        }

    def comment(self, comment, pull):
        place = {"new_path": comment.get("path"), "new_line": comment.get("line")}
        return {
            "id": comment["id"],
            "body": comment["body"],
            "author": {"username": comment["author"]},
            "system": False,
            "noteable_type": "MergeRequest",
            "noteable_id": 100 + pull.number,
            "noteable_iid": pull.number,
            "updated_at": pull.updated,
            **({"position": {"head_sha": pull.head, **place}} if "path" in comment else {}),
        }

    def _open(self, given):
        keys = ("source_branch", "target_branch", "title", "description")
        is_draft = given["title"].startswith("Draft: ")
        return self.pull(self.forge.add_draft(*(given[key] for key in keys), is_draft))

    def _event(self, kind, attributes):
        return {"object_kind": kind, "object_attributes": attributes, "project": self._project()}

    def _project(self):
        return {"id": 7, "path_with_namespace": self.forge.project, "default_branch": "main"}

    def _pipeline(self, build):
        pull = build["pull"]
        return {
            "id": build["id"],
            "name": build["name"],
            "sha": build["merge"] if pull else build["commit"],
            "ref": f"refs/merge-requests/{pull.number}/merge" if pull else build["branch"],
            "project_id": 7,
            "source": "parent_pipeline" if build["parent"] else build["event"],
            "status": {"running": "running", "cancelled": "canceled"}.get(
                build["state"], "success" if build["passed"] else "failed"
            ),
            "updated_at": build["time"],
            "finished_at": f"2026-01-01T00:{build['attempt']:02}:00.000Z",
        }

    def _failed_jobs(self, build):
        allowed = [{"id": n, "name": "lint", "allow_failure": True} for n in (1, 2)]
        kinds = ["trace", *["archive"] * bool(build["artifact"]), *["junit"] * bool(build["cases"])]
        files = [{"file_type": kind} for kind in kinds]
        job = {"id": build["job"], "name": "unit 1/2", "allow_failure": False, "artifacts": files}
        return allowed if build["passed"] else [*allowed, job]
