"""Rooms, doorways and turns along a walk, and the words that are fitted to their time."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from roomreel.core.cameras import Camera
from roomreel.core.progress import SILENT
from roomreel.narration.claims import Claim, Sighting, confirmed, further_views
from roomreel.narration.drafts import write_drafts
from roomreel.narration.grouping import Looks, add_unposed, along_walk
from roomreel.narration.home import Entry, Home, Room, Span
from roomreel.narration.kinds import SEEN_KINDS
from roomreel.narration.moving import moved_script
from roomreel.narration.script import Cue, Script
from roomreel.narration.timing import HURRY, fit_script, unspoken
from roomreel.narration.walk import Walk
from roomreel.scene.model import View
from roomreel.scene.space import FREE, SOLID, FreeSpace, Grid


def walk_through(corners, mirror=1):
    """In a house of 4 m rooms, with doors at (4, 2), (6, 4) and (4, 6)."""
    x, y, _ = (np.indices((80, 80, 26)) + 0.5) / 10
    door = np.min([np.hypot(x - a, y - b) for a, b in ((4, 2), (6, 4), (4, 6))], axis=0) < 0.5
    states = np.where(((abs(x - 4) < 0.1) | (abs(y - 4) < 0.1)) & ~door, SOLID, FREE).astype(np.uint8)
    space = FreeSpace([Grid(states[:, ::mirror], np.array([0, min(0, 8 * mirror), 0]), 0.1)])
    views = []
    for start, end in pairwise(np.array(corners) * [1, mirror]):
        for place in np.linspace(start, end, round(4 * np.linalg.norm(end - start)), endpoint=False):
            pose, heading = np.eye(4), np.arctan2(*(end - start)[::-1])
            pose[:3, :3] = Rotation.from_euler("xz", [-np.pi / 2, heading - np.pi / 2]).as_matrix()
            pose[:3, 3] = *place, 1.4
            views.append(View("", Path(), Camera(pose, np.ones(4), (2, 2)), np.zeros(0, int)))
    return Walk.from_views(views, space)


def looking_ahead(walk):
    """Each photo shows the room that lies 1.5 m on."""
    x, y = (walk.positions[:, :2] + 1.5 * walk.headings).T
    rooms = np.array([["living", "bedroom"], ["hall", "kitchen"]])[(x > 4).astype(int), (abs(y) > 4).astype(int)]
    kinds = np.array([[room == kind for kind in SEEN_KINDS] for room in rooms], float)
    return Looks(kinds, kinds, np.ones(len(kinds)))


@pytest.mark.parametrize(("mirror", "side"), [(1, "left"), (-1, "right")])
def test_rooms_change_at_their_doors_and_turns_follow_a_mirror(mirror, side):
    walk = walk_through([(0.5, 2), (6, 2), (6, 6), (1, 6)], mirror)
    groups = along_walk(walk, np.arange(len(walk.along)), looking_ahead(walk), {})
    assert [group.kind for group in groups] == ["living", "hall", "kitchen", "bedroom"]
    assert [(group.way.side, group.way.doorway) for group in groups[1:]] == [("ahead", True), *[(side, True)] * 2]
    entered = walk.positions[[group.photos[0] for group in groups[1:]], :2]
    assert np.allclose(entered, np.array([(4, 2), (6, 4), (4, 6)]) * [1, mirror], atol=0.3)


def test_a_room_that_is_passed_twice_is_one_room():
    walk = walk_through([(7.5, 2), (1, 2), (7, 2), (6, 2.5), (6, 7)])
    groups = along_walk(walk, np.arange(len(walk.along)), looking_ahead(walk), {})
    assert [group.kind for group in groups] == ["hall", "living", "kitchen"]


def test_with_no_model_doorways_still_part_the_rooms():
    walk = walk_through([(0.5, 2), (6, 2), (6, 6), (1, 6)])
    kinds = np.eye(len(SEEN_KINDS))[[-1] * len(walk.along)]
    assert len(along_walk(walk, np.arange(len(kinds)), Looks(0 * kinds, kinds, kinds[:, -1]), {})) == 4


def test_bedrooms_that_only_resemble_each_other_stay_apart():
    angles, groups = np.arccos([1, 0.88, 0.96]) * [1, -1, 1], []
    kinds = np.eye(len(SEEN_KINDS))[[SEEN_KINDS.index("bedroom")] * 3]
    add_unposed(groups, "abc", Looks(np.column_stack([np.cos(angles), np.sin(angles)]), kinds, np.ones(3)), {})
    assert [group.photos for group in groups] == [[0, 2], [1]]


def test_a_doubtful_sighting_needs_a_second_view():
    def seen(*margins):
        views = [(f"{n}.jpg", [Sighting("a fireplace", "fireplace", 5, margin)]) for n, margin in enumerate(margins)]
        return [claim.photos for claim in confirmed(views)]

    assert seen(0.5) == [["0.jpg"]]
    assert seen(-0.5) == seen(0.5, -5, -5) == []
    assert seen(-0.5, -5, -0.5) == [["0.jpg", "2.jpg"]]


HOME = Home(
    rooms=[
        Room(id="a", name="Hall", kind="hall", photos=["a.jpg"]),
        Room(id="b", name="Kitchen", kind="kitchen", photos=["b.jpg"], entry=Entry(after="a", side="left")),
        Room(id="c", name="Study", kind="study", photos=["c.jpg"], entry=Entry(after="b", climb="upstairs")),
    ]
)
CLAIMS = {room.id: [Claim(phrase=f"a {room.id}{n}", photos=room.photos) for n in range(5)] for room in HOME.rooms}
FACTS = {"": ["Call 020 7946 0000."], "b": ["New in 2024."]}
DRAFTS = write_drafts(HOME.rooms, CLAIMS, FACTS, None, None, SILENT, long_stays=["c"])


def film(visits):
    ends = np.cumsum([seconds for _, seconds in visits]).round(3)
    return [
        Span(room=room, start=start, end=end) for (room, _), start, end in zip(visits, [0, *ends], ends, strict=False)
    ]


def seconds_of(text):
    return len(text.split()) / 2.7


def cues_for(spans, drafts=DRAFTS, moments=None):
    return fit_script(drafts, HOME, spans, seconds_of, lambda photo: (moments or {}).get(photo, ())).cues


FILMS = st.lists(st.tuples(st.sampled_from("abc"), st.floats(0.1, 15) | st.floats(15, 90)), min_size=1, max_size=6).map(
    film
)


@given(FILMS, st.dictionaries(st.sampled_from(["a.jpg", "b.jpg", "c.jpg"]), st.lists(st.floats(0, 100), max_size=3)))
def test_each_cue_fits_inside_its_room_and_tells_only_of_the_way_taken(spans, moments):
    cues = cues_for(spans, moments=moments)
    said = re.findall(r"[abc]\d", " ".join(cue.text for cue in cues))
    assert len(said) == len(set(said))
    assert len({cue.id for cue in cues}) == len(cues)
    for cue in cues:
        (index,) = (n for n, span in enumerate(spans) if span.start <= cue.start and cue.end <= span.end)
        assert spans[index].room == cue.id[0] and cue.photos == [f"{cue.id[0]}.jpg"]
        assert seconds_of(cue.text) <= HURRY * (cue.end - cue.start) + 0.01
        assert "left" not in cue.text or (index == 1 and spans[0].room == "a")
        assert "Upstairs" not in cue.text or spans[index - 1].room == "b"
        assert "020" not in cue.text


def test_words_are_cut_to_the_time_and_the_users_fact_goes_last():
    texts = [cues_for(film([("a", 5), ("b", s)]))[1].text for s in (19, 4.6, 2.8)]
    assert texts == [
        "To the left, the kitchen: a b0, a b1 and a b2. A b3 and a b4. New in 2024.",
        "The kitchen: a b0 and a b1. New in 2024.",
        "The kitchen. New in 2024.",
    ]


def test_however_short_a_cue_is_it_keeps_the_most_telling_claim():
    phrases = "a deep and freestanding bathtub", "wall tiling all round", "a vanity", "a mirror", "carpet"
    drafts = write_drafts(HOME.rooms, {"a": [Claim(phrase=phrase) for phrase in phrases]}, {}, None, None, SILENT)
    texts = [cues_for(film([("a", seconds)]), drafts)[0].text for seconds in (5.2, 4.2, 3)]
    assert texts == [
        "The hall: a deep and freestanding bathtub, wall tiling all round and a vanity.",
        "The hall: a deep and freestanding bathtub, a vanity and carpet.",
        "The hall: a deep and freestanding bathtub.",
    ]


def test_a_long_stay_is_spoken_of_all_through_and_each_thing_while_it_is_in_view():
    claims = {"a": [Claim(phrase=phrase, photos=[f"{phrase}.jpg"]) for phrase in ("beams", "carpet", "curtains")]}
    drafts = write_drafts(HOME.rooms, claims, {"": ["Built in 1920."], "a": ["Heated."]}, None, None, SILENT, ["a"])
    cues = cues_for(film([("a", 90)]), drafts, {"carpet.jpg": [80], "curtains.jpg": [33, 200]})
    assert [cue.text for cue in cues] == ["The hall: beams.", "Heated.", "Curtains.", "Built in 1920.", "Carpet."]
    assert cues[2].start < 33 < cues[2].end and cues[4].start < 80 < cues[4].end
    assert cues[0].start < 1 and max(after.start - cue.end for cue, after in pairwise(cues)) < 26


def test_the_film_opens_on_the_homes_first_fact_and_those_left_unsaid_are_known():
    facts = {"": ["At 14 Elm Street in the old town.", "Word " * 90], "?": ["Attic: boarded."], "c": ["Not shown."]}
    drafts = write_drafts(HOME.rooms, CLAIMS, facts, None, None, SILENT)
    script = fit_script(drafts, HOME, film([("a", 5.5), ("b", 15)]), seconds_of, lambda _: ())
    assert script.cues[0].text == "The hall: a a0. At 14 Elm Street in the old town."
    left = unspoken(drafts, script)
    assert "Attic" not in script.cues[1].text and list(left) == [facts[""][1], "Not shown."]
    assert "want of time" in left[facts[""][1]] and "does not show" in left["Not shown."]


def test_a_long_stay_takes_more_facts_than_one_cue_could_hold():
    facts = [f"Fact {number} of a great many is this one." for number in range(99)]
    cues = cues_for(film([("a", 400)]), write_drafts(HOME.rooms, {}, {"a": facts}, None, None, SILENT))
    assert [cue.text for cue in cues] == ["The hall.", *facts]


def test_further_views_come_from_the_stretches_that_the_best_ones_miss():
    taken = [f"{number:02}" for number in range(30)]
    best = ["07", "08", "20", "29", "03", "14"]
    room = Room(id="a", name="", photos=list(dict.fromkeys(best + taken)))
    assert further_views(room, ["other", *taken]) == ["03", "14", "29"]
    assert further_views(room.model_copy(update={"photos": best}), taken) == []


@given(FILMS)
def test_edited_cues_follow_their_rooms_and_none_is_lost(spans):
    before = film([("a", 5), ("b", 5), ("c", 5)])
    cues = [Cue(id=span.room, start=span.start + 1, end=span.end - 1, text=span.room) for span in before]
    moved = moved_script(Script(cues=cues, timed_for=before), HOME, spans)
    assert {cue.text for cue in moved.cues} == {span.room for span in spans}
    for cue in moved.cues:
        assert any(span.room == cue.text and span.start <= cue.start < cue.end <= span.end for span in spans)
    assert [cue.text for cue in moved_script(moved, HOME, before).cues] == ["a", "b", "c"]


def test_a_long_stair_with_a_half_landing_climbs_one_storey():
    along = np.arange(0, 14, 0.25)
    heights = np.interp(along, [0, 3, 5, 6.5, 11, 14], [0, 0, 1.4, 1.4, 4.5, 4.5])
    walk = Walk(np.column_stack([along, 0 * along, heights]), None, along, None, None)
    assert walk.storeys.tolist() == sorted(walk.storeys) and set(walk.storeys) == {0, 1}
