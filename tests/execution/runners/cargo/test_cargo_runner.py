"""One workspace, and so one build folder, for all of these."""

import io
import json
import subprocess
import tarfile
from hashlib import sha256

import pytest

from faultlens.core.home import Home
from faultlens.core.stacks.signature import TIMEOUT
from faultlens.execution.runners.protocol import RunSpec
from support.executors import executor_on
from support.projects import configure
from support.repos import Repo
from support.tools import need
from support.versions import changed

pytestmark = pytest.mark.slow

CART = """\
/// ```
/// assert_eq!(cart::fee(1), 5);
/// ```
/// ```
/// assert_eq!(cart::fee(50), 0);
/// ```
pub fn fee(total: u32) -> u32 {
    if total > 50 {
        return 0;
    }
    5
}

pub fn price(index: usize) -> u8 {
    vec![1][index]
}

pub fn poke(address: usize) {
    unsafe { *(address as *mut u8) = 1 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crashes() { poke(8) }

    #[test]
    fn edge() { assert_eq!(fee(50), 0) }

    #[test]
    fn edge_above() { assert_eq!(fee(51), 0) }

    #[test]
    #[ignore]
    fn later() {}
}
"""
API = """\
#[test]
fn panics() {
    cart::price(3);
}

#[test]
fn returns() -> Result<(), String> { Err("no".into()) }
"""
MANIFEST = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    need("cargo"), need("llvm-cov"), need("addr2line")
    folder = tmp_path_factory.mktemp("cargo")
    repo, home = Repo(folder / "a project"), Home(folder / "home")
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["cart", "till"]\nresolver = "2"\n',
        "cart/Cargo.toml": MANIFEST.format("cart"),
        "cart/src/lib.rs": CART,
        "till/Cargo.toml": MANIFEST.format("till")
        + '[dependencies]\ncart = { path = "../cart" }\n[[test]]\nname = "own"\nharness = false\n',
        "till/tests/api.rs": API,
        "till/tests/own.rs": "fn main() {}\n",
    }
    repo.commit("Start", files)
    configure(home, "[tests]\nhang_timeout_s = 1\n")
    with executor_on(home, repo, command=None) as executor:
        yield executor


@pytest.fixture
def whole(executor):
    return executor.run(executor.head, None, trace=True)


def places(result):
    return [(frame.path, frame.line) for frame in result.stack.exceptions[0].frames]


def test_it_sees_every_kind_of_test_and_a_crash_hides_none(whole):
    assert whole.error is None
    assert {test: result.outcome for test, result in whole.results.items()} == {
        "cart::tests::crashes": "errored",
        "cart::tests::edge": "failed",
        "cart::tests::edge_above": "passed",
        "cart::tests::later": "skipped",
        "till::api::panics": "failed",
        "till::api::returns": "failed",
        "till::own": "passed",
        "cart/src/lib.rs - fee": "passed",
        "cart/src/lib.rs - fee #2": "failed",
    }
    edge = whole.results["cart::tests::edge"]
    assert (edge.path, edge.line) == ("cart/src/lib.rs", 30)


def test_failures_have_their_places(whole):
    results = whole.results
    assert places(results["till::api::panics"]) == [
        ("cart/src/lib.rs", 15),
        ("till/tests/api.rs", 3),
    ]
    assert (
        results["cart::tests::edge"].signature.statement == "fn edge() { assert_eq!(fee(50), 0) }"
    )
    assert results["till::api::returns"].summary == '"no"'
    assert places(results["cart/src/lib.rs - fee #2"]) == []
    crash = results["cart::tests::crashes"]
    assert "SIGSEGV" in crash.summary
    assert places(crash)[:2] == [("cart/src/lib.rs", 19), ("cart/src/lib.rs", 27)]


def test_each_test_has_its_own_lines(whole):
    lines = {t: set(r.lines.get("cart/src/lib.rs", ())) for t, r in whole.results.items()}
    assert lines["cart::tests::edge"] & {9, 11, 15} == {11}
    assert lines["cart::tests::edge_above"] & {9, 11, 15} == {9}
    assert lines["till::api::panics"] & {9, 11, 15} == {15}
    assert 19 in lines["cart::tests::crashes"]


def test_chosen_tests_fail_as_in_the_traced_run(executor, whole):
    chosen = ["cart::tests::edge", "cart::tests::crashes", "till::api::panics"]
    chosen.append("cart/src/lib.rs - fee #2")
    suite = executor.run(executor.head, dict.fromkeys(chosen, "test"))
    assert {t: r.signature for t, r in suite.results.items()} == {
        test: whole.results[test].signature for test in chosen
    }
    assert executor.command_for(["till::api::panics"]).endswith(
        "cargo test --workspace -- panics --exact"
    )


def test_a_compile_error_is_one_failure_at_its_place(executor):
    broken = changed(executor, {"cart/src/lib.rs": CART.replace("return 0", 'return "free"')})
    (failure,) = executor.run(broken, {"cart::tests::edge": "test"}).results.values()
    assert (failure.test, failure.summary) == (".", "cart/src/lib.rs:9: E0308: mismatched types")


def test_a_hang_does_not_hide_the_tests_after_it(executor):
    hangs = "#[test]\nfn a() { loop {} }\n#[test]\nfn b() {}\n"
    tests = dict.fromkeys(["till::api::a", "till::api::b"], "test")
    version = changed(executor, {"till/tests/api.rs": hangs})
    suite = executor.runner.run(version, RunSpec(tests, hung={"till::api::a"}))
    assert suite.results["till::api::a"].signature.type == TIMEOUT
    assert suite.passes(["till::api::b"])
    assert suite.error is None


def test_no_version_runs_what_was_built_for_another(executor):
    """The build script reads a file, and does not tell Cargo so."""
    script = """fn main() {
        println!("cargo:rerun-if-changed=build.rs");
        println!("cargo:rustc-env=RATE={}", std::fs::read_to_string("rate").unwrap());
    }"""
    test = '#[test]\nfn rate() { assert_eq!(env!("RATE"), "1") }\n'
    files = {"till/build.rs": script, "till/tests/api.rs": test}
    runs = (
        executor.runner.run(
            changed(executor, files | {"till/rate": rate}), RunSpec({"till::api::rate": "test"})
        )
        for rate in "12"
    )
    assert [suite.passes(["till::api::rate"]) for suite in runs] == [True, False]


def cache_a_crate(cargo_home, index):
    """Has Cargo fill its cache with the crate `rates`, from a registry in a folder."""
    index.mkdir()
    with tarfile.open(crate := index / "rates.crate", "w:gz") as archive:
        for name, text in {
            "Cargo.toml": MANIFEST.format("rates"),
            "src/lib.rs": "pub const VAT: u8 = 20;",
        }.items():
            entry = tarfile.TarInfo(f"rates-0.1.0/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    checksum = sha256(crate.read_bytes()).hexdigest()
    release = {"name": "rates", "vers": "0.1.0", "deps": [], "cksum": checksum, "features": {}}
    settings = {"dl": f"file://{index}/{{crate}}.crate"}
    Repo(index / "git").commit(
        "Publish", {"config.json": json.dumps(settings), "ra/te/rates": json.dumps(release)}
    )
    cargo_home.mkdir()
    (cargo_home / "config.toml").write_text(
        f'[registries.ours]\nindex = "file://{index}/git"\ntoken = "not-for-tests"\n'
    )


def test_crates_come_from_the_cache_without_tokens_and_are_compiled_once(
    repo, home, tmp_path, monkeypatch
):
    cache_a_crate(tmp_path / "cargo", tmp_path / "index")
    monkeypatch.setenv("CARGO_HOME", str(tmp_path / "cargo"))
    test = """#[test]
    fn works() {
        assert_eq!(rates::VAT, 20);
        let settings = std::fs::read_to_string(concat!(env!("CARGO_HOME"), "/config.toml"));
        assert!(!settings.unwrap().contains("token"));
    }"""
    wanted = '[dependencies]\nrates = { version = "0.1", registry = "ours" }\n'
    files = {"Cargo.toml": MANIFEST.format("shop") + wanted, "src/main.rs": test}
    repo.commit("Start", files | {".gitignore": "Cargo.lock\n"})
    subprocess.run([need("cargo"), "fetch", "--quiet"], cwd=repo.path, check=True)

    with executor_on(home, repo, command=None) as executor:
        built = []
        for version in (executor.head, changed(executor, {"data.txt": "new"})):
            assert executor.run(version, None).having("passed") == ["shop::bin/shop::works"]
            (crate,) = executor.workspace.files.exchange.rglob("librates-*.rlib")
            built.append(crate.stat().st_mtime_ns)
    assert built[0] == built[1]
