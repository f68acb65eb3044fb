"""`eval narration`: the paper's figures, the laws of Bradley-Terry scores, and a real judge."""

import json
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from narrator_support import bend

from roomreel.cli.main import main
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.narration.scoring.judge import compare
from roomreel.narration.scoring.overlap import overlap_scores
from roomreel.narration.scoring.scores import bradley_terry, spatio_linguistic_score
from roomreel.paths.pose_text import write_poses
from roomreel.pipeline import eval_narration

HOMES = {
    "flat": "The kitchen has white cabinets and an oak floor. It opens to a bright living room.",
    "house": "Stone stairs lead up to a bedroom with a vaulted ceiling and a tiled bathroom.",
}
CLOSE = {
    "flat": "White cabinets and an oak floor mark the kitchen, which opens to a bright living room.",
    "house": "Up the stone stairs is a bedroom with a vaulted ceiling, and a tiled bathroom.",
}
FAR = {"flat": "There is a garage with a red car in it.", "house": "A swimming pool lies beside the tennis court."}


@pytest.fixture
def wordnet():
    try:
        overlap_scores(["a"], ["a"])
    except RoomreelError as reason:
        pytest.skip(str(reason))


def written(folder, texts):
    folder.mkdir()
    for home, text in texts.items():
        (folder / f"{home}.txt").write_text(text)
    return folder


@pytest.mark.parametrize(("parts", "score"), [((60.2, 97.1, 79.5), 76.0), ((57.1, 96.8, 71.4), 71.7), ((0, 90, 50), 0)])
def test_the_papers_first_table(parts, score):
    assert round(spatio_linguistic_score(*parts), 1) == score


def test_bradley_terry_recovers_the_strengths_behind_the_wins():
    strengths = np.array([1.0, 2.0, 5.0, 12.0])
    scores = bradley_terry(100 * strengths[:, None] / (strengths[:, None] + strengths) * (1 - np.eye(4)))
    found = scores / (100 - scores)
    assert found / found[0] == pytest.approx(strengths)
    assert bradley_terry(np.array([[0, 3.0], [1, 0]])) == pytest.approx([60, 100 / 3])


@given(arrays(int, (4, 4), elements=st.integers(0, 3)))
def test_more_wins_score_higher_even_for_methods_that_never_win_or_lose(table):
    wins = np.triu(table, 1) + np.tril(3 - table.T, -1)
    scores, totals = bradley_terry(wins), wins.sum(axis=1)
    assert ((scores > 0) & (scores < 100)).all()
    assert (np.sign((scores[:, None] - scores).round(4)) == np.sign(totals[:, None] - totals)).all()
    assert bradley_terry(wins[::-1, ::-1]) == pytest.approx(scores[::-1])


def test_a_clean_sweep_beats_a_near_one():
    sweep, near = (bradley_terry(np.array([[0, 130.0 - lost], [lost, 0]])) for lost in (0, 1))
    assert sweep[0] > near[0] and 0 < sweep[1] < near[1]


def test_the_order_is_shuffled_by_the_seed_and_favours_no_method():
    texts = [[f"{method}{home}" for home in range(10)] for method in "abc"]

    def shown(seed):
        firsts = []
        verdicts = compare(lambda _, a, b: firsts.append(a) or 1.0, ["true"] * 10, texts, seed, True, SILENT)
        assert bradley_terry(verdicts.wins) == pytest.approx([50] * 3) and all(verdicts.firsts)
        return firsts

    assert shown(0) == shown(0) != shown(1)


def test_asking_both_ways_sees_through_a_judges_lean():
    texts = [["long text"] * 4, ["short"] * 4, ["short"] * 4]
    verdicts = compare(lambda _, a, b: 100 + len(a) - len(b), ["true"] * 4, texts, 0, False, SILENT)
    assert verdicts.wins.tolist() == [[0, 4, 4], [0, 0, 2], [0, 2, 0]]


def test_overlap_scores_of_known_cases(wordnet):
    truth = list(HOMES.values())
    same = overlap_scores([f"# {text.upper()}" for text in truth], truth)
    assert same == pytest.approx(dict.fromkeys(same, 1.0) | {"cider": 10}, abs=1e-3) and len(same) == 7
    assert max(overlap_scores(["", "…"], truth).values()) < 1e-6
    # Three of four words match, and METEOR also knows the synonym.
    one = overlap_scores(["a big grey sofa"], ["a big grey couch"])
    assert (one["bleu_1"], one["rouge_l"], one["meteor"]) == pytest.approx((0.75, 0.75, 1 - 0.5 / 4**3))
    assert "cider" not in one


def test_a_real_judge_and_paths_give_the_joint_score(wordnet, tmp_path, capsys):
    folders = [written(tmp_path / name, texts) for name, texts in (("true", HOMES), ("close", CLOSE), ("far", FAR))]
    poses = np.array(bend(4, 1.0))
    write_poses(folders[0] / "flat.poses.txt", np.arange(4.0), poses)
    poses[-1, 2, 3] += 1
    write_poses(folders[1] / "flat.poses.txt", np.arange(4.0), poses)
    assert (
        main(["eval", "narration", *map(str, folders), "--judge", "HuggingFaceTB/SmolLM2-360M-Instruct", "--json"]) == 0
    )
    result = json.loads(capsys.readouterr().out)
    close, far = result["methods"].values()
    assert result["judgements"] == 2 and all(close[name] > far[name] for name in far) and "sls" not in far
    assert (close["recall_75cm"], close["rotation_score"]) == pytest.approx((75, 100))
    assert close["sls"] == pytest.approx(3 / (1 / 75 + 1 / 100 + 1 / close["bradley_terry"]))


def test_texts_as_users_save_them_score_alike(wordnet, tmp_path, capsys):
    truth, clean, saved = written(tmp_path / "true", HOMES), written(tmp_path / "clean", CLOSE), tmp_path / "saved"
    (Project.create(saved / "house").root / "narration").mkdir()
    (saved / "house" / "narration" / "summary.md").write_text(f"**{CLOSE['house']}**\n")
    (saved / "Flat.TXT").write_bytes(b"\xef\xbb\xbf" + CLOSE["flat"].replace(", ", ",\r\n").encode())
    (saved / "._Flat.TXT").write_bytes(b"\xff")
    first, second = eval_narration(truth, [clean, saved]).methods.values()
    assert first == second
    assert main(["eval", "narration", str(truth / "house.txt"), str(saved / "house")]) == 0
    assert "ROUGE-L" in (table := capsys.readouterr().out) and "CIDEr" not in table


def test_mistakes_name_their_cause(wordnet, tmp_path, monkeypatch):
    truth, close = written(tmp_path / "true", HOMES), written(tmp_path / "close", CLOSE)
    write_poses(truth / "flat.poses.txt", np.arange(4.0), np.array(bend(4, 1.0)))
    write_poses(close / "flat.poses.txt", np.arange(2.0), np.array(bend(2, 1.0)))
    for references, methods, judge, cause in (
        (truth, [written(tmp_path / "part", {"flat": "A flat."})], None, "no text for the home 'house'"),
        (written(tmp_path / "blank", {"flat": " \n"}), [close], None, "has no words"),
        (truth, [close], "any", "at least two"),
        (truth, [close, close], None, "named twice"),
        (truth, [close], None, "does not cover the times"),
        (truth, [truth, written(tmp_path / "far", FAR)], str(tmp_path), "cannot be loaded"),
    ):
        with pytest.raises(RoomreelError, match=cause):
            eval_narration(references, methods, judge=judge)
    monkeypatch.setitem(sys.modules, "nltk", None)
    for module in ("evaluation", "overlap"):
        monkeypatch.delitem(sys.modules, f"roomreel.narration.scoring.{module}")
    with pytest.raises(RoomreelError, match=r"needs nltk.*roomreel\[eval\]"):
        eval_narration(truth, [close])
