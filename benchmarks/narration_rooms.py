"""Narrates real listings with their file names hidden: room types, claims, the voice's word errors, time and memory.

python -m benchmarks.narration_rooms ROOMS -o DIR [--homes N] [--timed]

ROOMS holds `HOME_KIND.jpg`. DIR gets each project, and for checking against the photos, `claims.tsv`, 100 claims
drawn from the summaries, and `once.tsv`, what the same image-text model writes when prompted once for each photo.
With `--timed`, it only times `roomreel narrate` on a home of six rooms.
"""

import argparse
import random
import re
import shutil
from pathlib import Path

import torch
from nltk import edit_distance
from PIL import Image

from benchmarks.commands import measure
from roomreel import pipeline
from roomreel.core.files import read_document, value_hash
from roomreel.core.progress import SILENT
from roomreel.core.project import Project
from roomreel.narration.claims import Claims
from roomreel.narration.home import Home, NarrationFiles
from roomreel.narration.loading import chosen, load_vlm
from roomreel.narration.script import Script
from roomreel.narration.spatial.transcription import Transcriber

ONCE = "Describe this for a property listing in two sentences: its materials, fixtures and light."


def hide(photos: list[Path], folder: Path) -> dict[str, Path]:
    """Copy the photos under names that say nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    hidden = {f"{value_hash(photo.name)[:8]}.jpg": photo for photo in photos}
    for name, photo in hidden.items():
        shutil.copyfile(photo, folder / name)
    return hidden


def words(text: str) -> list[str]:
    return re.findall(r"[a-z']+", text.casefold().replace("gray", "grey"))


def survey(rooms: Path, output: Path, count: int) -> None:
    typed, in_summary, in_cue, claims, voices = [], [], [], [], []
    for number in sorted({int(photo.name.split("_")[0]) for photo in rooms.glob("*.jpg")})[:count]:
        hidden = hide(sorted(rooms.glob(f"{number}_*.jpg")), output / f"photos-{number}")
        pipeline.narrate(output / f"photos-{number}", output / str(number))
        files = NarrationFiles.of(project := Project.open(output / str(number)))
        home, seen = Home.from_project(project), read_document(files.claims, Claims).rooms
        cues, summary = read_document(files.script, Script).cues, files.summary.read_text().casefold()
        for name, room in home.room_of().items():
            typed.append(hidden[name].stem.split("_")[1].startswith(room.kind))
            paragraph = next((text for text in summary.splitlines() if room.name.casefold() in text), "")
            spoken = " ".join(cue.text for cue in cues if cue.id == room.id).casefold()
            own = [claim for claim in seen[room.id] if claim.phrase in paragraph]
            claims += [f"{hidden[claim.photos[0]].name}\t{claim.phrase}\n" for claim in own if claim.photos[0] == name]
            in_summary.append(len(own))
            in_cue.append(sum(claim.phrase in spoken for claim in own))
        voices.append((files.voice, " ".join(cue.text for cue in cues)))
        print(number, voices[-1][1], flush=True)
    (output / "claims.tsv").write_text("".join(sorted(random.Random(0).sample(claims, min(100, len(claims))))))
    print(f"Room type right: {sum(typed)} of {len(typed)}. {len(claims)} claims")
    print(
        f"Three claims or more: {sum(n >= 3 for n in in_summary)} in the summary, {sum(n >= 3 for n in in_cue)} spoken"
    )
    listener = Transcriber("cpu")
    errors = sum(edit_distance(words(listener.transcribe(file, SILENT)), words(text)) for file, text in voices[:8])
    print(f"Word errors: {errors} of {sum(len(words(text)) for _, text in voices[:8])}")


@torch.inference_mode()
def prompt_once(photos: list[Path], file: Path) -> None:
    model, processor = load_vlm(chosen("vision", "cpu"), "cpu")
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": ONCE}]}
    prompt = processor.apply_chat_template([message], add_generation_prompt=True)
    with file.open("w") as table:
        for photo in photos:
            inputs = processor(text=prompt, images=[Image.open(photo)], do_image_splitting=False, return_tensors="pt")
            tokens = model.generate(**inputs, max_new_tokens=70, do_sample=False)[0, inputs.input_ids.shape[1] :]
            print(
                photo.name, " ".join(processor.decode(tokens, skip_special_tokens=True).split()), sep="\t", file=table
            )


def timed(rooms: Path, output: Path) -> None:
    names = "20_frontal", "20_kitchen", "20_bedroom", "20_bathroom", "19_bedroom", "19_bathroom"
    hide([rooms / f"{name}.jpg" for name in names], output / "photos-six")
    shutil.rmtree(output / "six", ignore_errors=True)
    made, cost = measure("narrate", output / "photos-six", "-o", output / "six")
    print(f"{made['cues']} rooms: {cost}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rooms", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument("--homes", type=int, default=20)
    parser.add_argument("--timed", action="store_true")
    options = parser.parse_args()
    if options.timed:
        timed(options.rooms, options.output)
    else:
        survey(options.rooms, options.output, options.homes)
        photos = random.Random(0).sample(sorted(options.rooms.glob("*.jpg")), 28)
        prompt_once(sorted(photos), options.output / "once.tsv")


if __name__ == "__main__":
    main()
