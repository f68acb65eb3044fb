"""The list of homes, as spreadsheets save it, and the checks made before any home starts."""

import csv
import io
import unicodedata
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from batch_support import make_homes, no_models  # noqa: F401
from roomreel import pipeline
from roomreel.batch import batch
from roomreel.batch.plan import read_plan
from roomreel.batch.sheet import MOST_ROWS, sheet_bytes
from roomreel.cli.arguments import parse
from roomreel.core.errors import RoomreelError
from roomreel.core.progress import SILENT

CLEAN = (
    "input,output,fps,narrate,known_distance,shapes,resolution\n"
    'homes/Séjour,"films/12, Elm St",29.97,false,ceiling=2.6,16:9,1080\n'
    "homes/b,,23.976,true,,9:16 1:1,\n"
)
GERMAN = (
    "Input;Output;FPS;Narrate;Known distance;Shapes;Resolution\r\n"
    "homes\\Séjour;films\\12, Elm St;29,97;FALSCH;ceiling=2,6;16:09:00;1.080\r\n"
    'homes\\b;;23,976;WAHR;;"tall; square";\r\n'
)
SAVED = {
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "Windows-1252": CLEAN.encode("cp1252"),
    "German Excel": GERMAN.encode("cp1252"),
    "Unicode text": GERMAN.replace(";", "\t").replace("tall\t", "tall").encode("utf-16"),
    "sep=": f"sep=;\r\n{GERMAN}".encode("utf-8-sig"),
    "empty rows and columns": (CLEAN.replace("\n", ",,\n") + ",,,,,,,,\n\n").encode(),
    "a title": f"Homes for May,,\n\n{CLEAN}".encode(),
    "capitals and spaces": CLEAN.replace("input,", " INPUT , ").replace("false", " FALSE\xa0").encode(),
    "accents apart": unicodedata.normalize("NFD", CLEAN).encode(),
    "a time": CLEAN.replace("16:9", "4:09:00 PM").encode(),
    "own columns": CLEAN.replace("resolution", "resolution,Notes,#Agent").replace("1080", '1080,"a\nb",c').encode(),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return make_homes(tmp_path_factory.mktemp("tables") / "homes", "Séjour", "b").parent


def homes_of(folder, content, **defaults):
    (folder / "homes.csv").write_bytes(content)
    return list(read_plan(folder / "homes.csv", None, defaults, SILENT).homes.values())


def test_cells_become_settings_and_empty_ones_take_the_commands(folder):
    first, second = homes_of(folder, CLEAN.encode(), fps=25, resolution=720)
    assert (first.input, first.output) == (folder / "homes/Séjour", folder / "films/12, Elm St")
    assert (first.fps, first.narrate, first.known_distance, first.resolution) == (29.97, False, "ceiling=2.6", 1080)
    assert (second.output, second.shapes, second.resolution) == (folder / "homes-films/b", ["9:16", "1:1"], 720)
    assert "titles" not in second.model_fields_set


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_as_a_clean_one(folder, way):
    assert homes_of(folder, SAVED[way]) == homes_of(folder, CLEAN.encode())


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('input,seconds\nhomes/b,"1,200"', "may be 1.2 or 1200"),
        ("input,fps\nhomes/b,29,97", "row 2, has a cell under no column"),
        ("input,seconds,fps\nhomes/b,29,5,\nhomes/Séjour,30,", "row 2, has a cell under no column"),
        ('input,notes\nhomes/b,"open\nhomes/Séjour,', "row 2, is not CSV"),
        ("input,presett\nhomes/b,best", "Did you mean 'preset'"),
        ("input,Output,project\nhomes/b,x,y", "2 columns for 'output'"),
        ("input,seconds\nhomes/b,01:30:00", "time of day"),
        ("input,cuts\nhomes/b,branded", "needs a kit"),
        ("homes/b,films/b", "no column named 'input'"),
        ("input,output\n,,\n", "names no home"),
        ("input,output\nhomes/b,#REF!", "formula's error"),
        ("input,output\nhomes/b,D:\\films\\b", "place on Windows"),
        ("PK\3\4\0\0", "workbook"),
        pytest.param("input\n" + "homes/b\n" * (MOST_ROWS + 1), "over the limit", id="too long"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(folder, content, words):
    with pytest.raises(RoomreelError, match=words):
        homes_of(folder, content.encode())


def test_every_faulty_row_is_named_and_nothing_starts(tmp_path):
    make_homes(tmp_path, "a", "theirs/photos")
    rows = ["a,one,,", "gone,two,,", "a,three,quick,", "a,ONE,,", "a,one/in,,", "a,theirs,,", "a,six,,no.mp3", ",x,,"]
    (tmp_path / "homes.csv").write_text("\n".join(["input,output,preset,music", *rows]))
    before = set(tmp_path.rglob("*"))
    with pytest.raises(RoomreelError) as caught:
        batch(tmp_path / "homes.csv")
    causes = [
        "gone does not",
        "'quick' under preset",
        "row 2",
        "row 2",
        "would overwrite",
        "no.mp3 does not",
        "no input",
    ]
    for number, (line, cause) in enumerate(zip(str(caught.value).splitlines()[1:], causes, strict=True), 3):
        assert line.startswith(f"  Row {number}: ")
        assert cause in line
    assert set(tmp_path.rglob("*")) == before


def test_all_the_faults_of_a_header_or_a_row_are_named_at_once(folder):
    with pytest.raises(RoomreelError, match=r"(?s)'address' is unknown.*'subline'.*'price' is unknown"):
        homes_of(folder, b"Input,Title,Address,Length,Price\nhomes/b,a,b,3,4")
    with pytest.raises(RoomreelError) as caught:
        homes_of(folder, b"input,facts,seconds,size,brand,transform\ngone,3 bedrooms,x,1080p,homes,homes.csv")
    causes = [
        "under seconds: it should be",
        "WIDTHxHEIGHT",
        "not a brand kit",
        "gone does not",
        "'splats'",
        "one fact a",
    ]
    assert [cause in line for cause, line in zip(causes, str(caught.value).splitlines()[1:], strict=True)] == [True] * 6


def test_titles_and_units_are_read_as_people_write_them(folder):
    table = "Input,Title,Length,Resolution\nhomes/b,12 Elm St,1:30,4K\nhomes/Séjour,,12 s,720p"
    read = [(home.headline, home.seconds, home.resolution) for home in homes_of(folder, table.encode())]
    assert read == [("12 Elm St", 90, 2160), ("", 12, 720)]


def test_none_takes_off_what_the_command_or_an_earlier_run_gave(folder):
    (home,) = homes_of(folder, b"input,brand,seconds\nhomes/b,None,none", brand="kit.json", seconds=30)
    assert home.model_dump(include={"brand", "seconds"}, exclude_unset=True) == {"brand": None, "seconds": None}


def test_settings_are_spelled_as_cells_are_and_blamed_once(folder):
    assert homes_of(folder, b"input\nhomes/b", size="320x180", shapes="tall")[0].size == (320, 180)
    with pytest.raises(RoomreelError, match=r"^The settings.*under presett: there is no such column.$"):
        homes_of(folder, CLEAN.encode(), presett="best")


def test_another_home_of_the_same_name_is_kept_out_of_a_project(tmp_path, no_models):  # noqa: F811
    make_homes(tmp_path, "may/Unit 2", "june/Unit 2")
    first, second, project = tmp_path / "may", tmp_path / "june", tmp_path / "films/Unit 2"
    pipeline.prepare(first / "Unit 2", project)
    for job in (partial(batch, second, project.parent, check=True), partial(pipeline.tour, second / "Unit 2", project)):
        with pytest.raises(RoomreelError, match="shares no picture"):
            job()
    assert batch(first.rename(tmp_path / "moved"), project.parent, check=True).homes
    pipeline.gather(second / "Unit 2", project)
    assert batch(second, project.parent, check=True).homes


def test_a_folder_gives_its_homes_and_checking_writes_nothing(tmp_path):
    homes = make_homes(tmp_path / "May", "10 Elm", "2 Elm", ".trash", "films/old")
    (homes / "contracts").mkdir()
    before = set(tmp_path.rglob("*"))
    checked = batch(homes, homes / "films", check=True)
    assert [one.output for one in checked.homes] == [str(homes / "films" / name) for name in ("2 Elm", "10 Elm")]
    assert checked.passed_over == [str(homes / "contracts")]
    assert set(tmp_path.rglob("*")) == before


def test_the_commands_options_become_columns():
    job, options, _ = parse(["batch", "h.csv", "--size", "64x48", "--no-titles", "--ray", "auto"])
    assert (job, options) == (
        "batch",
        {"homes": "h.csv", "ray": "auto", "settings": {"size": (64, 48), "titles": False}},
    )
    assert parse(["render", "p", "--ray", "auto"])[0] == "render_on_ray"


@settings(max_examples=200)
@given(st.lists(st.text("=+-@a ,;\t\r\n\"'"), min_size=1, max_size=3), st.sampled_from(",;\t"), st.sampled_from(",;\t"))
def test_no_written_cell_is_a_formula_whatever_delimiter_is_assumed(cells, written, assumed):
    text = sheet_bytes([cells], written).decode("utf-8-sig")
    for row in csv.reader(io.StringIO(text, newline=""), delimiter=assumed):
        assert not any(cell.lstrip().startswith(tuple("=+-@")) for cell in row)
    (back,) = csv.reader(io.StringIO(text, newline=""), delimiter=written)
    assert [cell.replace("'", "") for cell in back] == [cell.replace("'", "") for cell in cells]
