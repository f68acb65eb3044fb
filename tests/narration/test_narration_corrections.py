"""The user's changes to rooms and claims outlive a new look at the photos."""

from roomreel.narration.claims import Claim, Claims, corrected_claims
from roomreel.narration.home import Home, Room
from roomreel.narration.rooms import corrected_rooms


def room(name, photos, title="", kind=None):
    return Room(id=name, name=title, kind=kind or name.partition("-")[0], photos=list(photos))


def home(*rooms):
    return Home(rooms=list(rooms))


def claims(**rooms):
    """Each from its phrase and then the letter of its photo."""
    return Claims(rooms={key: [Claim(phrase=one[:-1], photos=[one[-1]]) for one in own] for key, own in rooms.items()})


def test_merged_rooms_stay_one_and_the_others_follow_the_models():
    base = home(room("living", "ab"), room("dining", "c"), room("bedroom", "d"))
    theirs = home(room("living", "abc", "Open plan"), base.rooms[2])
    fresh = home(room("living", "bx"), room("dining", "c"), room("bedroom-1", "d"), room("bedroom-2", "y"))
    once = corrected_rooms(base, theirs, fresh)
    assert once == home(room("living", "bcx", "Open plan"), *fresh.rooms[2:])
    assert corrected_rooms(fresh, once, fresh) == once


def test_a_real_kitchen_does_not_join_a_room_that_was_mistaken_for_one():
    theirs = home(room("kitchen", "a", "Utility", "laundry"))
    made = corrected_rooms(home(room("kitchen", "a")), theirs, home(room("kitchen", "ab")))
    assert made == home(*theirs.rooms, room("kitchen-2", "b"))


def test_a_deleted_claim_stays_out_and_a_reworded_one_stays_in_while_its_photo_does():
    base, theirs = (
        claims(bedroom=["beams a", "rug a", "fan b", "desk b"]),
        claims(bedroom=["kilim a", "fan b", "bureau b"]),
    )
    fresh = claims(first=["beams c", "rug a", "blinds c"], second=["beams d"])
    rooms = [room("first", "ac", kind="bedroom"), room("second", "d", kind="bedroom")]
    once = corrected_claims(rooms, base, theirs, fresh)
    assert once == claims(first=["kilim a", "blinds c"], second=["beams d"])
    assert corrected_claims(rooms, fresh, once, fresh) == once
