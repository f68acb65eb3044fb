"""Room names and facts from file names and from facts.txt."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomreel.core.errors import RoomreelError
from roomreel.core.progress import Progress
from roomreel.narration.claims import Claim
from roomreel.narration.facts import UNPLACED, WHOLE_HOME, facts_by_room, read_facts, unopposed
from roomreel.narration.home import Home, Room
from roomreel.narration.naming import labels_of
from roomreel.narration.wording import says_who

HOME = Home(
    rooms=[
        Room(id="kitchen", name="Kitchen", kind="kitchen", photos=["kitchen - gas hob.jpg"]),
        Room(id="living", name="Living room", kind="living", photos=["a.jpg"]),
        Room(id="bedroom-1", name="Bedroom", kind="bedroom", photos=["b.jpg"]),
        Room(id="bedroom-2", name="Bedroom", kind="bedroom", photos=["c.jpg"]),
    ]
)


@pytest.mark.parametrize(
    ("photo", "name", "kind", "facts"),
    [
        ("12_kitchen.jpg", "Kitchen", "kitchen", ()),
        ("03 Master Bedroom 2.jpg", "Master Bedroom", "bedroom", ()),
        ("MasterBedroom.jpg", "Master Bedroom", "bedroom", ()),
        ("bedroom2_1.jpg", "Bedroom 2", "bedroom", ()),
        ("living-room-04.jpg", "Living room", "living", ()),
        ("bedroom closet.jpg", "Bedroom closet", "closet", ()),
        ("Kitchen - new oven, gas hob (2).jpg", "Kitchen", "kitchen", ("new oven", "gas hob")),
        ("bathroom with underfloor heating.jpg", "Bathroom", "bathroom", ("underfloor heating",)),
        ("12 Garden Street - kitchen.jpg", "Kitchen", "kitchen", ()),
        ("kitchen - 12 Garden Street.jpg", "Kitchen", "kitchen", ()),
        ("kitchen - Copy.jpg", "Kitchen", "kitchen", ()),
        ("kitchen.mp4-0003.jpg", "Kitchen", "kitchen", ()),
        ("02 Anna's room/IMG_1.jpg", "Anna's room", None, ()),
        ("Se\u0301jour été (2)/1.jpg", "Séjour été (2)", "living", ()),
        ("客厅/1.jpg", "客厅", None, ()),
        ("Upstairs/study.jpg", "Study", "study", ()),
    ],
)
def test_a_name_is_used_as_given(photo, name, kind, facts):
    label = labels_of([photo, "other.jpg"])[photo]
    assert (label.name, label.kind, label.facts) == (name, kind, facts)


@pytest.mark.parametrize(
    "photo",
    [
        "IMG_0001.jpg", "DCIM/100APPLE/IMG_2.jpg", "2026-03-01/a.jpg", "Edited photos/1.jpg", "12 Garden Street_04.jpg",
        "3 bed house 01.jpg", "embedded.jpg", "9 Pool Lane/1.jpg", "3bed1f09.jpg", "Day 2/DSC_1.jpg",
    ],
)  # fmt: skip
def test_other_names_say_nothing(photo):
    assert not labels_of([photo, "other.jpg"])


@given(st.lists(st.text(st.characters(exclude_characters="\0", exclude_categories=["Cs"]), min_size=1), max_size=3))
def test_any_names_give_labels_that_a_room_can_hold(stems):
    for label in labels_of([f"{stem}/kitchen {stem}.jpg" for stem in stems] + [f"{s}/1.jpg" for s in stems]).values():
        assert Room(id="a", name=label.name, photos=["a"]).name


@pytest.mark.parametrize(
    "saved",
    [
        b"Kitchen: new in 2024\nBuilt in 1920\n",
        b"\xef\xbb\xbfKitchen: new in 2024\r\n\r\nBuilt in 1920",
        "# Notes\n- Kitchen:\N{NO-BREAK SPACE}new in 2024 \n\N{BULLET}\tBuilt in 1920\n".encode(),
    ],
)
def test_facts_as_people_save_them(tmp_path, saved):
    (file := tmp_path / "facts.txt").write_bytes(saved)
    assert read_facts(file) == ["Kitchen: new in 2024", "Built in 1920"]


@pytest.mark.parametrize("saved", ["Café".encode("cp1252"), "a".encode("utf-16-le"), rb"{\rtf1 a}", b"a" * 200_000])
def test_facts_that_are_not_plain_text_are_refused(tmp_path, saved):
    (file := tmp_path / "facts.txt").write_bytes(saved)
    with pytest.raises(RoomreelError, match=r"facts\.txt"):
        read_facts(file)


def test_facts_go_to_their_rooms_and_none_says_who_should_live_there():
    notes = []
    lines = ["kitchen: new in 2024", "Lounge: faces south", "Bedrooms: 3", "Bedroom: a sea view", "Ideal for families"]
    lines += ["Master bedroom: a shower", "Conservatory: new roof"]
    assert facts_by_room(lines, HOME, HOME.room_of(), Progress(on_note=notes.append)) == {
        "kitchen": ["New in 2024.", "Gas hob."],
        "living": ["Faces south."],
        WHOLE_HOME: ["Bedrooms: 3."],
        UNPLACED: ["Bedroom: a sea view.", "Master bedroom: a shower.", "Conservatory: new roof."],
    }
    assert notes[0].endswith("of bedroom-1 (b.jpg), bedroom-2 (c.jpg)") and "living (a.jpg)" in notes[1]
    assert "Ideal for families" in notes[3]


def test_fair_housing_is_about_people_and_not_rooms():
    assert all(map(says_who, ["Family-friendly", "An adult building", "Suits a young professional", "No children"]))
    assert not any(map(says_who, ["A family room", "A couple of steps to the park", "A single garage"]))


def test_the_user_outranks_the_models():
    seen = [Claim(phrase="wood flooring", topic="floor"), Claim(phrase="a fireplace"), Claim(phrase="an island")]
    assert unopposed(seen, {"a": ["New laminate.", "The fireplace is a mock one."], "b": ["Island."]}, "a") == seen[2:]
    assert unopposed(seen, {WHOLE_HOME: ["Laminate throughout."]}, "a") == seen[1:]
    assert unopposed(seen, {WHOLE_HOME: ["On two floors."]}, "a") == seen
