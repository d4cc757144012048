import pytest

from bot.errors import BadInput
from bot.history.change import FIRST_SYNTHETIC_NUMBER
from bot.history.git.clone import Clone
from bot.local.clone_history import read_clone
from tests.history.clones import ADA, GITHUB, LIN, NOOR, START, Repository, git

BORS = "bors <bors@x.example>"


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "project").commit("Start", ["README"], author=NOOR)


def changes_in(path):
    clone = Clone(path)
    return read_clone(clone, clone.default_branch(), None)


def outline(repository):
    return [(each.number, each.author, each.reviewers, each.files) for each in changes_in(repository.write())[1:]]


def test_a_merged_branch_is_one_change_that_its_merger_reviewed(repository):
    repository.commit("One (#3)", ["a.c"], branch="fix").commit(
        "Meanwhile (#4)", ["m.c"], author=NOOR, committer=GITHUB
    )
    repository.commit("Merge branch 'main' into fix", branch="fix", merge=["main"]).commit("Two", ["b.c"], branch="fix")
    repository.commit("Merge pull request #5 from abyron/fix\n\nFix", author=LIN, committer=GITHUB, merge=["fix"])
    assert outline(repository) == [(4, "Noor Aziz", [], ["m.c"]), (5, "abyron", ["Lin Wei"], ["a.c", "b.c"])]


def test_an_organisations_name_is_nobodys_login(repository):
    for number, author in enumerate([ADA, LIN, ADA], 1):
        repository.commit("Work", ["a.c"], branch=f"b{number}", author=author)
        repository.commit(f"Merge pull request #{number} from acme/b\n\nWork", author=NOOR, merge=[f"b{number}"])
    assert [author for _, author, _, _ in outline(repository)] == ["Ada Byron", "Lin Wei", "Ada Byron"]


def test_a_rollup_gives_its_pull_requests_and_not_itself(repository):
    repository.commit("A", ["a.rs"], branch="a").commit("B", ["b.rs"], branch="b", author=LIN)
    repository.commit("Rollup merge of #1 - ada:a, r=lin\n\nA", branch="up", merge=["a"], author=NOOR)
    repository.commit("Rollup merge of #2 - lin:b, r=ada\n\nB", branch="up", merge=["b"], author=NOOR)
    repository.commit("Auto merge of #3 - noor:up, r=noor\n\nRollup of 2 pull requests", merge=["up"], author=BORS)
    assert outline(repository) == [(1, "ada", ["lin"], ["a.rs"]), (2, "lin", ["ada"], ["b.rs"])]
    assert {change.merged_by for change in changes_in(repository.path)[1:]} == {None}


def test_a_batch_gives_each_pull_request_its_own_files(repository):
    repository.commit("A", ["a.rs"], branch="a").commit("B", ["b.rs"], branch="b", author=LIN)
    repository.commit("Merge #1 #2\n\n1: A r=lin a=ada\n\n2: B r=ada a=lin", merge=["a", "b"], author=BORS)
    assert outline(repository) == [(1, "ada", ["lin"], ["a.rs"]), (2, "lin", ["ada"], ["b.rs"])]


def test_a_pulled_subsystem_tree_gives_each_patch_with_the_maintainer_who_signed(repository):
    helper = "Kim Ito <kim@x.example>"
    signed = f"Co-developed-by: {helper}\nSigned-off-by: {ADA}\nSigned-off-by: {helper}\nSigned-off-by: {LIN}"
    repository.commit(f"net: one\n\n{signed}", ["net/a.c"], branch="net")
    repository.commit(f"net: two\n\nSigned-off-by: {LIN}\nSigned-off-by: {ADA}", ["net/b.c"], branch="net")
    repository.commit("Merge tag 'net-1' of git://x.example/net", merge=["net"], author=NOOR)
    assert [row[1:] for row in outline(repository)] == [
        ("Ada Byron", ["Lin Wei"], ["net/a.c"]),
        ("Ada Byron", [], ["net/b.c"]),
    ]


def test_commits_in_a_row_with_one_link_are_one_change(repository):
    for name in ("a.js", "b.js"):
        repository.commit(f"Fix\n\nPR-URL: https://github.com/a/b/pull/8\nReviewed-By: {LIN}", [name], committer=NOOR)
    assert outline(repository) == [(8, "Ada Byron", ["Lin Wei"], ["a.js", "b.js"])]


def test_made_up_numbers_are_distinct_and_stay_as_history_grows(repository):
    repository.commit("Fix (#1)", ["a"]).commit("Tidy", ["a"]).commit("Fix (#1)", ["b"])
    before = [change.number for change in changes_in(repository.write())]
    after = [change.number for change in changes_in(repository.commit("More", ["c"]).write())]
    assert after[:4] == before and len(set(after)) == 5
    assert [number for number in after if number < FIRST_SYNTHETIC_NUMBER] == [1]


def test_a_pull_request_was_open_when_a_higher_number_merged_and_never_merges_in_the_future(repository):
    repository.commit("Quick (#9)", ["a"]).commit("Slow (#8)", ["b"]).commit("Odd clock", ["c"], at=2**33)
    _, quick, slow, odd = changes_in(repository.write())
    assert slow.created_at == quick.merged_at < slow.merged_at == odd.merged_at
    assert quick.merged_at.timestamp() == START + 2 * 3600


def test_odd_paths_and_renames_survive_any_git_config(repository):
    odd = ["--output=x", "dócs/€ $(x).md", 'line\nbreak"']
    repository.commit("--exec=x", odd).commit("Move", moves={odd[1]: "docs/euro.md"})
    for setting in (("diff.renames", "copies"), ("color.ui", "always"), ("i18n.logOutputEncoding", "UTF-16")):
        git(repository.path, "config", *setting)
    _, added, moved = changes_in(repository.write())
    assert (added.title, added.files) == ("--exec=x", odd)
    assert (moved.files, moved.renames) == (["docs/euro.md"], {odd[1]: "docs/euro.md"})


def test_a_bots_change_counts_only_for_its_reviewer(repository):
    bot = "dependabot[bot] <9+dependabot[bot]@users.noreply.github.com>"
    repository.commit("Bump (#1)", ["lock"], author=bot).commit("Bump (#2)", ["lock"], author=bot, committer=LIN)
    assert outline(repository) == [(2, None, ["Lin Wei"], ["lock"])]


@pytest.fixture
def copy(repository, tmp_path):
    repository.commit("Map", {".mailmap": "Ada King <ada@x.example>\n"}).commit("Move", moves={"README": "README.md"})
    git(repository.write(), "config", "uploadpack.allowFilter", "true")

    def clone(*options):
        git(tmp_path, "clone", *options, repository.path.as_uri(), "copy")
        return tmp_path / "copy"

    return clone


@pytest.mark.parametrize("options", [["--bare"], ["--filter=blob:none"]])
def test_bare_and_partial_clones_give_the_same_history(repository, copy, options):
    changes = changes_in(copy(*options))
    assert changes == changes_in(repository.path) and changes[-1].author == "Ada King"


def test_a_partial_clone_is_read_without_fetching(copy):
    path = copy("--bare", "--filter=blob:none")
    packs = sorted(path.glob("objects/pack/*"))
    assert len(changes_in(path)) == 3 and sorted(path.glob("objects/pack/*")) == packs


def test_a_shallow_clones_oldest_commit_is_not_credited_with_every_file(copy, capsys):
    assert [change.title for change in changes_in(copy("--depth=2"))] == ["Move"]
    assert "--unshallow" in capsys.readouterr().err


def test_a_treeless_clone_is_refused_with_the_fix(copy):
    with pytest.raises(BadInput, match="blob:none"):
        changes_in(copy("--filter=tree:0"))


def test_an_empty_repository_has_no_changes(tmp_path):
    assert changes_in(Repository(tmp_path).path) == []


def test_trailers_name_the_approvers_and_without_them_the_log_does_not_tell(repository):
    repository.commit(f"One (#3)\n\nReviewed-by: {LIN}\nAcked-by: {NOOR}", ["a.c"], author=ADA)
    repository.commit("Two (#4)", ["b.c"], author=ADA, committer=LIN)
    assert [each.approvers for each in changes_in(repository.write())[1:]] == [["Lin Wei", "Noor Aziz"], None]


def test_whoever_signs_off_for_many_authors_is_the_merger_where_github_commits(repository):
    for number in range(1, 7):
        message = f"Work (#{number})\n\nCo-authored-by: {LIN}\nSigned-off-by: {LIN}"
        repository.commit(message, ["a.c"], author=f"Author Number{number} <a{number}@x.example>", committer=GITHUB)
    repository.commit("Own (#7)\n\nSigned-off-by: Other Name <o@x.example>", ["a.c"], author=ADA, committer=GITHUB)
    assert [reviewers for _, _, reviewers, _ in outline(repository)] == [["Lin Wei"]] * 6 + [[]]


def test_someone_who_changed_their_login_goes_by_the_newest(repository):
    for number, login in enumerate(["abyron", "abyron", "abyron", "ada-b"], 1):
        repository.commit("Work", ["a.c"], branch=f"b{number}", author=ADA)
        repository.commit(f"Merge pull request #{number} from {login}/b\n\nWork", author=NOOR, merge=[f"b{number}"])
    assert {author for _, author, _, _ in outline(repository)} == {"ada-b"}
