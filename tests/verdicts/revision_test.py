import types

import pytest

from iree_bench.base.errors import UserError
from iree_bench.bazel import revision
from tests.support.workspace import git


def commit(repository, files):
    for name, text in files.items():
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(text)
    git(repository, "init")
    git(repository, "add", ".")
    git(repository, "commit", "-m", "A change")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    root = tmp_path / "my project"
    commit(root / "vendored", {"version": "1"})
    commit(root, {"models/kws": "old", "models/dropped": "", ".gitignore": "user.bazelrc"})
    (root / "models/dropped").unlink()
    commit(root / "vendored", {"version": "2"})
    commit(root, {"models/kws": "committed"})
    (root / "models/kws").write_text("edited")
    (root / "user.bazelrc").write_text("mine")
    (tmp_path / "neighbour").write_text("beside")
    monkeypatch.setenv("BUILD_WORKSPACE_DIRECTORY", str(root))
    monkeypatch.setenv("BUILD_WORKING_DIRECTORY", str(root / "models"))
    return root


def test_a_checkout_has_the_commit_and_its_surroundings(repository, monkeypatch, tmp_path):
    (tmp_path / "home").mkdir()
    before = contents(repository)
    monkeypatch.setenv("GIT_DIR", str(repository / ".git"))  # As in a hook.
    for name, expected in {"HEAD~": ("old", "1", True), "HEAD": ("committed", "2", False)}.items():
        folder = revision.Checkout(tmp_path / "home").at(revision.resolve(name), []).folder
        texts = [(folder / path).read_text() for path in ("kws", "../vendored/version")]
        assert (*texts, (folder / "dropped").exists()) == expected
        assert (folder / "../user.bazelrc").read_text() == "mine"
        assert (folder / "../../neighbour").read_text() == "beside"
    assert contents(repository) == before


@pytest.mark.parametrize("name", ["nowhere", "--all", ""])
@pytest.mark.usefixtures("repository")
def test_what_is_no_commit(name):
    with pytest.raises(UserError, match="is no commit here"):
        revision.resolve(name)


def test_a_revision_with_other_rules_is_refused():
    def with_targets(*names):
        labels = "\n".join(f"@rules_iree_bench//bench_rules/private:{name}" for name in names)
        return types.SimpleNamespace(output=lambda *_: labels)

    assert revision.with_our_rules(ours := with_targets("setup", "descriptions_v2")) is ours
    with pytest.raises(UserError, match="rules of that revision are too old") as refusal:
        revision.with_our_rules(with_targets("setup"))
    assert not refusal.value.repeatable  # Or a search would skip the revision.
