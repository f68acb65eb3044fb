"""The geometric guide, against the true frames of a ray-cast room."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from guide_support import END, OTHER_ROOM, SIZE, START, between, photo, picture

from benchmarks.reconstruct_rooms import pose
from roomreel.core.images import read_image
from roomreel.core.progress import SILENT
from roomreel.inbetween.chain import Run
from roomreel.inbetween.evaluation import mean_gradient
from roomreel.inbetween.generators import evenly
from roomreel.inbetween.join import NotJoined, join
from roomreel.inbetween.photo import Photo
from roomreel.pipeline import SAMPLE_PHOTOS
from roomreel.splats.cpu.rasteriser import CpuRasteriser

RASTERISER = CpuRasteriser()
SHARED = np.s_[30:200, 80:260]
"""What both photos see. The depth of the rest is a guess."""


def move_between(first, second, light=0, size=SIZE, joined=None):
    return Run(0, [first, second], [joined or join(first, second, SILENT)], light).moves(size, RASTERISER)[0]


@pytest.fixture(scope="module")
def pair():
    first, second = photo(START), photo(END)
    return first, second, join(first, second, SILENT)


def test_a_step_and_a_turn_give_the_true_frames_and_the_true_lens(pair):
    first, second, joined = pair
    move = move_between(first, second, joined=joined)
    assert move.course.first.lens[0] == pytest.approx(220, rel=0.05)
    for share in (0.25, 0.5, 0.75):
        frame = move.frame(share, RASTERISER)
        assert cv2.PSNR(frame.pixels[SHARED], picture(between(START, END, share))[SHARED]) > 28
        assert mean_gradient(frame.pixels) > 0.8 * mean_gradient(first.pixels)
    assert cv2.PSNR(move.frame(1e-6, RASTERISER).pixels, first.pixels) > 35


@pytest.mark.parametrize(("end", "steps"), [(pose((1.0, 0.3, 1.45), -18), False), (pose((1.9, 0.45, 1.45), 12), True)])
def test_a_turn_on_the_spot_and_a_step_straight_ahead(end, steps):
    move = move_between(photo(START), photo(end))
    assert move.course.second.position.any() == steps
    assert cv2.PSNR(move.frame(0.5, RASTERISER).pixels[SHARED], picture(between(START, end, 0.5))[SHARED]) > 28


def test_a_good_guess_at_depth_places_what_only_one_photo_saw(pair):
    """The near box on the left is out of the second photo's view. The guess comes from a third view."""
    first, second, plain = pair
    nearness = join(first, photo(pose((1.0, 0.2, 1.5), 12)), SILENT).surfaces[0].nearness
    guided = join(replace(first, depth=1 / (nearness + 1e-3)), second, SILENT)

    def error(joined):
        ratio = np.log((joined.surfaces[0].nearness + 1e-3) / (nearness + 1e-3))
        return np.abs(ratio - np.median(ratio)).mean()

    assert error(guided) < 0.8 * error(plain)


def test_pixels_that_no_photo_saw_are_marked(pair):
    move = move_between(*pair[:2], joined=pair[2])
    camera = move.course.camera(0.5)
    seen = move.frame(0.5, RASTERISER, replace(camera, lens=camera.lens * [0.5, 0.5, 1, 1])).seen
    assert seen[90:150, 120:200].mean() > 0.95
    assert not seen[:10].any()


@pytest.mark.parametrize("light", [0, 1])
def test_the_light_is_the_chosen_photos_in_every_frame(pair, light):
    def dusk(pixels):
        return (255 * (pixels / 255) ** 1.3 * [0.9, 0.7, 0.5]).astype(np.uint8)

    first, second, joined = pair
    move = move_between(first, Photo("dusk", dusk(second.pixels)), light, joined=joined)
    for share in evenly(5):
        true = picture(between(START, END, share))
        wanted = (dusk(true) if light else true).mean(axis=(0, 1))
        assert move.frame(share, RASTERISER).pixels.mean(axis=(0, 1)) == pytest.approx(wanted, abs=3)


def test_photos_of_another_lens_shape_and_exposure_are_joined():
    tall = Photo("tall", (picture(END, focal=420, size=(300, 400)) * 0.6).astype(np.uint8))
    move = move_between(photo(START), tall)
    assert move.course.second.lens[0] == pytest.approx(420 * 320 / 300, rel=0.12)
    frame = move.frame(0.5, RASTERISER)
    assert frame.pixels.shape == (240, 320, 3)
    assert frame.seen.mean() > 0.9


def test_a_passer_by_is_replaced_by_what_the_other_photo_saw_and_a_portrait_stays():
    pixels = picture(START)
    pixels[70:190, 140:180] = 255, 0, 255
    boxes = np.array([[136, 66, 184, 194], [215, 40, 300, 150]]) / np.tile(SIZE, 2)
    first, second = Photo("with people", pixels, people=boxes), photo(END)
    joined = join(first, second, SILENT)
    assert joined.moved[0].tolist() == [True, False]
    frame = move_between(first, second, joined=joined).frame(1 / 16, RASTERISER).pixels
    assert (np.abs(frame.astype(int) - [255, 0, 255]).max(axis=2) > 60).all()
    assert cv2.PSNR(frame, picture(between(START, END, 1 / 16))) > 22


def test_other_rooms_are_refused_even_with_the_same_poster():
    first, second = picture(START), picture(END, boxes=OTHER_ROOM)
    second[60:130, 60:130] = first[70:140, 120:190]
    with pytest.raises(NotJoined, match="agree on only"):
        join(Photo("a", first), Photo("b", second), SILENT)


def test_a_photo_that_is_upside_down_is_refused():
    with pytest.raises(NotJoined, match="upside down"):
        join(photo(START), Photo("turned", np.ascontiguousarray(picture(START)[::-1, ::-1])), SILENT)


def test_a_mirrored_copy_is_refused():
    pixels = read_image(SAMPLE_PHOTOS / "0003.jpg", (480, 270))
    with pytest.raises(NotJoined):
        join(Photo("photo", pixels), Photo("mirrored", np.ascontiguousarray(pixels[:, ::-1])), SILENT)


def test_blank_pictures_are_refused():
    blank = Photo("blank", np.full((100, 150, 3), 200, np.uint8))
    with pytest.raises(NotJoined, match="too little"):
        join(blank, blank, SILENT)


def test_one_photo_twice_stands_still():
    same = photo(START)
    assert cv2.PSNR(move_between(same, same).frame(0.5, RASTERISER).pixels, same.pixels) > 35
