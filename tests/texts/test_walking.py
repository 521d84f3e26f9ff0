"""Which files a folder or a glob gives, and which are listed as left out."""

import glob
import os
import shutil
import subprocess

import pytest

import tokenwerk
from corpora import save

RECORD = '{"text": "a"}\n'


@pytest.fixture
def found(tmp_path, monkeypatch):
    """Makes these files, and gives the paths that are read and those that are left out."""
    monkeypatch.chdir(tmp_path)

    def run(files, paths="in", **options):
        for name in files:
            save(tmp_path / name, RECORD if ".jsonl" in name else "words")
        texts = tokenwerk.read_texts(paths, **options)
        read, left_out = ([each.path.replace(os.sep, "/") for each in listed] for listed in (texts, texts.left_out))
        return read, left_out

    return run


BESIDE = ["in/LICENSE", "in/README.md", "in/data/_SUCCESS", "in/data/_committed_1", "in/docs/readme.txt"]


def test_what_describes_a_folder_of_records_is_left_out(found):
    assert found([*BESIDE, "in/data/a.jsonl"]) == (["in/data/a.jsonl"], BESIDE)


def test_among_other_texts_a_readme_is_a_text(found):
    read, left_out = found(["in/README.md", "in/notes.txt", "in/a.jsonl", "in/data/README.md", "in/data/b.jsonl"])
    assert read == ["in/README.md", "in/a.jsonl", "in/data/b.jsonl", "in/notes.txt"]
    assert left_out == ["in/data/README.md"]


def test_a_readme_is_read_alone_or_by_name(found):
    assert found(["in/README.md", "in/LICENSE"]) == (["in/LICENSE", "in/README.md"], [])
    assert found(["in/a.jsonl"], ["in", "in/README.md"])[0] == ["in/a.jsonl", "in/README.md"]


@pytest.mark.posix
def test_no_file_is_read_twice_and_no_link_leads_out(found, tmp_path):
    for name in "in/m.txt", "in/.data/hidden.txt", "secret/key.txt":
        save(tmp_path / name, "words")
    links = {"a": "m.txt", "kept": ".data/hidden.txt", "loop": ".", "out": "../secret", "out.txt": "../secret/key.txt"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    os.mkfifo(tmp_path / "in/pipe")
    left_out = ["in/a", "in/loop", "in/out", "in/out.txt", "in/pipe", "./in/m.txt"]
    assert found([], ["in", "./in/m.txt"]) == (["in/kept", "in/m.txt"], left_out)
    assert found([], "in/out.txt") == found([], "in/*t.txt") == (["in/out.txt"], [])


def test_a_glob_gives_each_file_once_in_order(found):
    files = ["in/a/b/c.md", "in/a/d.txt", "in/a.md", "in/e.md"]
    assert found(files, "in/**") == (files, [])
    assert found([], "**/*.md") == (["in/a/b/c.md", "in/a.md", "in/e.md"], [])
    with pytest.raises(FileNotFoundError, match=r"in/\*\.rst"):
        found([], "in/*.rst")


@pytest.mark.parametrize("paths", ["in", "in/", "in/**/*.*", ["in/a.md", "in/a.lock", "in/old/b.md", "in/x/old/c.md"]])
@pytest.mark.parametrize(
    ("exclude", "read"),
    [
        ("*.lock", ["in/a.md", "in/old/b.md", "in/x/old/c.md"]),
        (["old", "*.lock"], ["in/a.md"]),
        (["./in/old/", "a.*"], ["in/x/old/c.md"]),
    ],
)
def test_exclude_takes_globs_for_names_and_for_paths(found, paths, exclude, read):
    assert found(["in/a.md", "in/a.lock", "in/old/b.md", "in/x/old/c.md"], paths, exclude=exclude) == (read, [])


@pytest.mark.parametrize("is_repository", [False, True])
def test_gitignore_leaves_what_git_would_track(found, tmp_path, is_repository):
    git = shutil.which("git") or pytest.skip("needs Git")
    save(tmp_path / "in/.gitignore", "*.log\n!keep.log\n/build/\n")
    save(tmp_path / "in/src/.gitignore", "\ufeffmade.py\r\n")
    for name in "a.log", "keep.log", "made.py", "build/x", "src/build/y", "src/made.py", "src/b.log", "src/main.py":
        save(tmp_path / "in" / name, "words")
    repository = tmp_path / ("in/.git" if is_repository else "elsewhere")
    command = [git, f"--git-dir={repository}", "--work-tree=in"]
    subprocess.run([*command, "init", "-q"], check=True)
    listed = subprocess.check_output([*command, "ls-files", "-o", "--exclude-per-directory=.gitignore"], text=True)
    tracked = [f"in/{name}" for name in listed.split() if ".gitignore" not in name]
    assert len(tracked) == 4
    if is_repository:
        save(tmp_path / ".gitignore", "*\n")
    assert found([], gitignore=True)[0] == found([], "in/**", gitignore=True)[0] == tracked
    assert found([], "in/src", gitignore=True)[0] == [name for name in tracked if "src" in name]
    assert len(found([])[0]) == 8


def test_finding_nothing_is_an_error(found, tmp_path):
    with pytest.raises(ValueError, match=r"no files of text.*a\.png: it is not text"):
        found(["in/a.png"])
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="has no files"):
        found(["a.txt"], ["a.txt", "empty"])


def test_braces_and_faulty_lines_in_gitignore_mean_what_they_do_to_git(found, tmp_path):
    save(tmp_path / "in/.gitignore", "*.{js,map}\n{{name}}/\n[z-a]\n[{]x\n")
    files = ["in/a.js", "in/b.{js,map}", "in/{{name}}/c", "in/name/d", "in/{x"]
    assert found(files, gitignore=True)[0] == ["in/a.js", "in/name/d"]


def test_exclude_takes_an_absolute_path(found, tmp_path):
    assert found(["in/a.txt", "in/old/b.txt"], exclude=str(tmp_path / "in/old"))[0] == ["in/a.txt"]


@pytest.mark.parametrize("paths", ["in", "in/**/*.txt", "in/*/*.txt", "in/*"])
def test_a_folder_that_cannot_be_listed_is_an_error_under_a_glob_too(found, monkeypatch, paths):
    # No mode keeps root out, so the refusal is staged.
    def refusing(folder, scandir=os.scandir):
        if os.path.basename(folder) == "closed":
            raise PermissionError(13, "Permission denied", folder)
        return scandir(folder)

    with monkeypatch.context() as patch, pytest.raises(PermissionError, match="closed"):
        patch.setattr(os, "scandir", refusing)
        found(["in/open/a.txt", "in/closed/b.txt"], paths)


@pytest.mark.posix
@pytest.mark.parametrize("paths", ["in/**", "in/**/*", "in/**/*.jsonl", "in/*/*"])
def test_a_glob_follows_links_as_the_hubs_cache_has_them_and_ends_at_loops(found, tmp_path, paths):
    save(tmp_path / "blobs/1", RECORD)
    (tmp_path / "in/data").mkdir(parents=True)
    (tmp_path / "in/data/train.jsonl").symlink_to(tmp_path / "blobs/1")
    for name in ("one", "two") * ("**" in paths):
        (tmp_path / "in/data" / name).symlink_to(tmp_path / "in")
    assert found([], paths) == (["in/data/train.jsonl"], [])


@pytest.mark.posix
def test_a_glob_reaches_a_folder_under_its_own_name(found, tmp_path):
    for name in "in/src/a.py", "far/b.py":
        save(tmp_path / name, "words")
    (tmp_path / "in/alias").symlink_to("src")
    (tmp_path / "in/out").symlink_to("../far")
    assert found([], "in/**/*.py") == (["in/out/b.py", "in/src/a.py"], [])
    assert found([], "in/**/*.py", exclude="src") == (["in/out/b.py"], [])


@pytest.mark.posix
@pytest.mark.parametrize(
    "pattern", ["**/*.md", "*/b/*", "*/?.m[a-d]", "a/**/b/*.md", "./**/.h*", "a/../*.md", "{}/*/c.md"]
)
def test_a_glob_matches_what_pythons_does(found, tmp_path, pattern):
    files = ["x.md", "a/c.md", "a/b/d.md", "a/e/b/f.md", "a/b/g.txt", "a/.h.md", ".i/j.md"]
    pattern = pattern.format(tmp_path)
    assert sorted(found(files, pattern)[0]) == sorted(glob.glob(pattern, recursive=True))


def test_empty_parts_and_uncommitted_ones_do_not_change_a_data_set(found, tmp_path):
    save(tmp_path / "in/part-1.json", "")
    read, left_out = found(["in/README.md", "in/_temporary/0/part-0.jsonl", "in/part-0.jsonl", "in/readme.jsonl"])
    assert read == ["in/part-0.jsonl", "in/part-1.json", "in/readme.jsonl"]
    assert left_out == ["in/README.md", "in/_temporary/0/part-0.jsonl"]
