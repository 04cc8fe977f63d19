"""Cases, verdicts and unsure cases, as version 1 wrote them."""

import shutil
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

from tiercel.config import Config
from tiercel.evals.cases import read_cases
from tiercel.evals.judge import Judge
from tiercel.project.evidence import Evidence

V1 = Path(__file__).with_name("v1")


@pytest.mark.parametrize(("name", "tries"), [("cases.jsonl", 2), ("cases.csv", "2")])
def test_cases(name, tries):
    origin = {"failed_test": "test_a.py::test_refund", "failed_with": "assert 1 == 2"}
    case = {"id": "66fcbfaf", **origin, "ask": 'Refund "7", 谢谢\nnow', "tries": tries}
    assert read_cases(V1 / "cases" / name) == [case]


def test_verdicts_still_apply_to_the_same_text_and_pixels(tmp_path):
    shutil.copytree(V1 / "verdicts", tmp_path, dirs_exist_ok=True)
    judge, picture = Judge(Config(tmp_path), dict), Image.new("RGB", (64, 32), "white")
    ImageDraw.Draw(picture).rectangle((8, 8, 40, 20), fill="black")
    assert judge.grade("Très bien.", "It is kind.") == "yes"
    assert judge.sees(picture, "Is there a cat?", Evidence.at(tmp_path / "evidence")) == "no"


def test_unsure_cases_can_still_be_decided(project):
    shutil.copytree(V1 / "review", project.root / ".tiercel")
    assert "db4864da2389  It is kind." in project.tiercel("evals", "review").stdout
    assert "1 case to review, 1 decided" in project.tiercel("evals", "review", "7837328606b8", "yes").stdout
    assert (project.root / "tiercel-verdicts/68dc124ea596271a.png").exists()
