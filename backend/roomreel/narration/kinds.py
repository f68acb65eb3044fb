"""How each kind of room is titled, how it looks, and what people call it in file names."""

from dataclasses import dataclass

from roomreel.narration.home import Kind


@dataclass(frozen=True)
class Known:
    title: str
    captions: tuple[str, ...]
    """What a photo of it may show."""
    called: str
    """A pattern, in lower case."""


KINDS: dict[Kind, Known] = {
    "bathroom": Known(
        "Bathroom",
        ("a bathroom", "a bathroom vanity and mirror", "a shower", "a toilet"),
        r"bath ?room|bath|shower( room)?|en ?-?suite|wc|toilet|powder room|cloakroom"
        r"|salle de bains?|badezimmer|baño",
    ),
    "closet": Known("Closet", ("a walk-in closet",), r"closet|dressing room|pantry"),
    "bedroom": Known(
        "Bedroom",
        ("a bedroom", "a bed in a bedroom", "a master bedroom"),
        r"bed ?room|bed|guest ?room|nursery|chambre|schlafzimmer|dormitorio",
    ),
    "kitchen": Known(
        "Kitchen", ("a kitchen", "kitchen cabinets and appliances"), r"kitchen(ette)?|cuisine|küche|cocina"
    ),
    "dining": Known("Dining area", ("a dining room",), r"dining( ?room| area)?|salle à manger|esszimmer|comedor"),
    "living": Known(
        "Living room",
        ("a living room", "a sofa in a living room"),
        r"living( ?room| area)?|lounge|(sitting|family|great) ?room|den|snug|salon|salón|séjour|wohnzimmer",
    ),
    "study": Known("Study", ("a home office", "a desk in a study"), r"study|home office|library|bureau"),
    "laundry": Known("Laundry room", ("a laundry room",), r"laundry( room)?|utility( room)?"),
    "garage": Known("Garage", ("the inside of a garage",), r"garage"),
    "gym": Known("Gym", ("a home gym",), r"gym"),
    "entrance": Known("Entrance hall", (), r"entrance( hall)?|entry(way)?|foyer|mud ?room|entrée"),
    "hall": Known("Hall", ("a hallway", "an entrance hall", "a corridor"), r"hall(way)?|corridor|landing|couloir|flur"),
    "stairs": Known("Staircase", ("a staircase",), r"stair(s|case|way)?"),
    "pool": Known("Pool", ("a swimming pool",), r"(swimming )?pool|piscine"),
    "balcony": Known(
        "Terrace", ("a patio or terrace", "a balcony"), r"balcony|terrace|terrasse|patio|deck|porch|verandah?"
    ),
    "garden": Known("Garden", ("a back garden", "a view across a lawn"), r"garden|(back ?)?yard|jard[ií]n|garten"),
    "front": Known(
        "Exterior",
        ("the front of a house", "the exterior of a building", "a house with a driveway and a front yard"),
        r"front(al)?|exterior|fa[cç]ade",
    ),
    "unknown": Known("", ("an empty room", "a blank wall", "a close-up of an object"), r"attic|basement|loft|cellar"),
}
"""Where a name fits several, the first counts: a "bedroom closet" is a closet."""
SEEN_KINDS: list[Kind] = [kind for kind, known in KINDS.items() if known.captions]
"""Those that a photo can be told to show. The last is "unknown"."""
