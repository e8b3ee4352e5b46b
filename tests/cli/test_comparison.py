"""A paper's table and figure, and points that should be white."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import load, save, texture

from uwsynth import metrics

CYAN_DEG, RED_DEG = 35.2644, 54.7356
POINTS = "file,x,y\n0.png,10,20\n0.png,50,20\n1.png,10,20\n"


@pytest.fixture(autouse=True)
def _folders(tmp_path, monkeypatch):
    """The boards are cyan on the left and grey on the right. `dim` and `near` are `clear` with two offsets."""
    monkeypatch.chdir(tmp_path)
    for index in range(3):
        save(Path(f"clear/{index}.png"), texture(index))
        save(Path(f"dim/{index}.bmp"), texture(index) - 16)
        save(Path(f"results/near/{index}.png"), texture(index) - 2)
        board = np.full((48, 64, 3), 200, np.uint8)
        board[:, :32, 0] = 0
        save(Path(f"boards/{index}.png"), board)
    Path("white.csv").write_text(POINTS)


def test_the_white_angle_is_of_the_mean_of_5x5_pixels():
    image = np.full((9, 9, 3), (255, 0, 0), np.uint8)
    image[2:7, 2:7] = 0, 90, 90
    assert metrics.white_angle(image, 4, 4) == pytest.approx(CYAN_DEG, abs=1e-3)
    assert metrics.white_angle(image, 5, 4) < CYAN_DEG - 5
    assert metrics.white_angle(image[:1], 0, 0) == pytest.approx(RED_DEG, abs=1e-3)
    assert metrics.white_angle(0 * image, 4, 4) == pytest.approx(RED_DEG, abs=1e-3)


def test_white_points_are_averaged_by_point_and_before_resizing(command):
    printed = command("evaluate", "boards", "--white", "white.csv", "--size", "16", "--json", "--csv", "a.csv")[1]
    report = json.loads(printed)
    assert report["mean"]["white_deg"] == pytest.approx(2 / 3 * CYAN_DEG, abs=1e-3)
    assert [row["white_deg"] for row in report["images"]] == pytest.approx([CYAN_DEG / 2, CYAN_DEG, None], abs=1e-3)
    assert list(csv.DictReader(Path("a.csv").read_text().splitlines()))[2]["white_deg"] == ""


@pytest.mark.parametrize(
    "text",
    [
        "Boards\n\nImage;X (px);Y (px);note\n0.JPG;10,5;20;\n;;;\n0;50;20,0;left\nC:\\dive\\1.png;10;20;\n",
        "y\tx\tfile\r\n20\t10\t./1.png\r\n20\t10\t0.png\r\n20\t50.7\t0.png\r\n20\t10\t0.png\r\n",
        "file,x,y\n0.png,1.0e+01,2.0e+01\n0.png,5E1,20\n1.png,10,20\n",
    ],
)
def test_tables_as_people_save_them(command, text):
    expected = command("evaluate", "boards", "--white", "white.csv")
    Path("white.csv").write_text(text)
    assert command("evaluate", "boards", "--white", "white.csv") == expected
    assert "White angle" in expected[1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("7.png,1,1", "line 2: boards has no photo named '7.png'"),
        ("0.png,64,1", "0.png: the white point at x 64, y 1 lies outside its 64x48 pixels"),
        ("0.png,-1,1", "line 2: x is '-1'"),
        ("0.png,1,", "line 2: y is ''"),
        ("0.png,1.073,5", "thousands or a fraction"),
        ("0.png,0.25,0.5", "fractions of the photo"),
        (",1,1", "name is missing"),
        ("", "no points"),
    ],
)
def test_bad_points_are_named(command, row, cause):
    Path("white.csv").write_text(f"file,x,y\n{row}\n")
    status, _, said = command("evaluate", "boards", "--white", "white.csv")
    assert (status, cause in said) == (1, True), said


def test_points_cannot_fit_two_sizes_or_two_photos(command):
    for index in range(3):
        save(Path(f"large/{index}.png"), texture(index, 96, 128))
    assert "has it at another size" in command("evaluate", "boards", "large", "--white", "white.csv")[2]
    for name in "ab":
        shutil.copytree("boards", f"dives/{name}")
    assert "could be a/0.png or b/0.png" in command("evaluate", "dives", "--white", "white.csv")[2]


def test_the_real_boards(command, real_data):
    printed = command(
        "evaluate", real_data / "charts", "--white", real_data / "charts/white.csv", "--size", 64, "--json"
    )
    assert json.loads(printed[1])["mean"]["white_deg"] == pytest.approx(29.67, abs=0.05)


def test_markdown_marks_the_best_of_each_column(command):
    printed = command("evaluate", "dim", "results/near", "--reference", "clear", "--table", "Markdown")[1]
    headings, _, dim, near = ([cell.strip() for cell in line.split("|")[1:-1]] for line in printed.splitlines()[:4])
    assert headings == ["Method", "MSE ↓", "PSNR ↑", "SSIM ↑", "PCQI ↑", "UIQM ↑", "UCIQE ↑"]
    assert (dim[:3], near[:3]) == (["dim", "256.0", "24.05"], ["near", "**4.0**", "**42.11**"])
    assert "PSNR rgb" in printed


def test_names_stay_text_and_ties_are_all_marked(command):
    arguments = "evaluate", "dim", "dim", "--reference", "clear", "--names", '[1] a_b|<i>,"50% & \\x, {y}"', "--table"
    markdown, latex = (command(*arguments, kind)[1].splitlines() for kind in ("markdown", "latex"))
    assert markdown[2].startswith(r"| \[1\] a\_b\|\<i\> | **256.0** |")
    code = [line for line in latex if not line.startswith("%")]
    assert (code[0], code[-1]) == (r"\begin{tabular}{lrrrrrr}", r"\end{tabular}")
    assert code[4].startswith(r"{[}1{]} a\_b\textbar{}\textless{}i\textgreater{} & \textbf{256.0} &")
    assert code[5].startswith(r"50\% \& \textbackslash{}x, \{y\} & \textbf{256.0} &")


def test_folders_of_other_photos_are_told_apart_and_not_ranked(command):
    save(Path("other/near/9.png"), texture(9))
    printed = command("evaluate", "results/near", "other/near", "--table", "markdown")[1]
    assert [line.split()[1] for line in printed.splitlines()[2:4]] == ["results/near", "other/near"]
    assert "**" not in printed


def test_the_figure_has_the_named_photos_in_rows_and_the_folders_in_columns(command):
    for _ in range(2):
        arguments = "dim results/near --reference clear --figure figure.png --photos 2,0.jpg"
        assert command("evaluate", *arguments.split())[0] == 0
    figure = load("figure.png")
    assert figure.shape == (38 + 2 * 338, 3 * 408 - 8, 3)
    for row, photo in enumerate((2, 0)):
        for column, offset in enumerate((16, 2, 0)):
            tile = figure[38 + 338 * row :, 408 * column :][:300, :400]
            assert tile.mean((0, 1)) == pytest.approx(texture(photo).mean((0, 1)) - offset, abs=0.5)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--figure f.png --photos 9", "dim has no photo named '9'"),
        ("--figure f.png", "--photos for its rows"),
        ("--figure clear/0.png --photos 0", "is no earlier sheet"),
        ("--table latex --json", "choose one"),
        ("--names a,b", "--names needs one name for each folder"),
    ],
)
def test_mistakes_write_nothing(command, arguments, cause):
    status, printed, said = command("evaluate", "dim", *arguments.split())
    assert (status, printed, cause in said, Path("f.png").exists()) == (1, "", True, False), said
