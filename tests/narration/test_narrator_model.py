"""The trajectory-aware model, on tiny instances of the real Qwen-VL classes and on real SmolVLM weights."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from narrator_support import bend, pictures, save_tiny_qwen
from PIL import Image
from scipy.spatial.transform import Rotation

from roomreel.capture.photos import read_photo
from roomreel.core.errors import RoomreelError
from roomreel.core.poses import poses_from
from roomreel.narration.loading import load_vlm
from roomreel.narration.spatial.model import SpatialVlm
from roomreel.narration.spatial.prompts import spread
from roomreel.narration.spatial.trajectory import POSE_WIDTH, WIDTH, trajectory_features
from roomreel.pipeline import SAMPLE_PHOTOS


@pytest.fixture(scope="module", params=["Qwen2VL", "Qwen3VL"])
def qwen(request, tmp_path_factory):
    vlm, processor = load_vlm(str(save_tiny_qwen(tmp_path_factory.mktemp("qwen"), request.param)), "cpu")
    network = SpatialVlm(vlm.float(), processor, side=64, rank=4).eval()
    torch.nn.init.normal_(network.adapter.linear.weight, std=0.1)
    return network, processor


def prompt_for(network, poses, answer=None, request="Describe it."):
    sights = list(map(network.eye.see, pictures(len(poses))))
    return network.prompter.prompt(sights, trajectory_features(poses), request, answer)


def logits_of(network, prompts):
    with torch.no_grad(), network.inputs(prompts) as inputs:
        return network.vlm(**inputs).logits


def own_inputs(processor, shown, request, **options):
    turn = {"role": "user", "content": [*({"type": "image"} for _ in shown), {"type": "text", "text": request}]}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    return processor(text=[text], images=list(map(Image.fromarray, shown)), return_tensors="pt", **options)


def test_without_poses_it_is_the_base_model_on_its_own_inputs(qwen):
    network, processor = qwen
    expected = network.vlm(**own_inputs(processor, pictures(3), "Describe it.")).logits
    torch.testing.assert_close(logits_of(network, [prompt_for(network, [None] * 3)]), expected)


def test_each_posed_frame_is_followed_by_its_token(qwen):
    network, processor = qwen
    first, _, last = bend(3, 1.0)
    text = processor.tokenizer.decode(prompt_for(network, [first, None, last], "Fine.").ids)
    picture = "<|vision_start|>" + "<|image_pad|>" * 4 + "<|vision_end|>"
    posed = picture + "<|traj_start|><|traj_pad|><|traj_end|>"
    assert (
        text
        == f"<|im_start|>user\n{posed}{picture}{posed}Describe it.<|im_end|>\n<|im_start|>assistant\nFine.<|im_end|>"
    )


def test_a_pose_acts_from_its_own_token_on(qwen):
    network, _ = qwen
    prompt = prompt_for(network, bend(3, 1.0))
    before = logits_of(network, [prompt])[0]
    prompt.trajectory[1][0] += 1
    changed = (logits_of(network, [prompt])[0] - before).abs().amax(dim=1) > 1e-5
    second = np.flatnonzero(np.equal(prompt.ids, network.prompter.trajectory_ids[1]))[1]
    assert not changed[:second].any() and changed[second:].all()


def test_pictures_keep_their_grid_positions_and_trajectory_tokens_count_as_text(qwen):
    network, _ = qwen
    prompt, seen = prompt_for(network, bend(2, 1.0)), {}
    with network.vlm.get_decoder().register_forward_pre_hook(lambda _, a, given: seen.update(given), with_kwargs=True):
        logits_of(network, [prompt])
    time, row, column = seen["position_ids"][-3:, 0]
    patches = np.flatnonzero(np.equal(prompt.ids, network.vlm.config.image_token_id))[4:]
    assert (row - time)[patches].tolist() == [0, 0, 1, 1] and (column - time)[patches].tolist() == [0, 1, 0, 1]
    marks = np.flatnonzero(np.isin(prompt.ids, network.prompter.trajectory_ids))
    assert all(axis[marks].tolist() == (time[marks - 1] + 1).tolist() for axis in (time, row, column))


def test_writing_with_a_cache_agrees_with_whole_passes(qwen):
    network, processor = qwen
    prompt = prompt_for(network, bend(3, 2.0))
    written = network.reply(prompt, most_tokens=5)
    for _ in range(5):
        prompt.ids.append(int(logits_of(network, [prompt])[0, -1].argmax()))
    assert written and written == processor.tokenizer.decode(prompt.ids[-5:], skip_special_tokens=True).strip()


def test_padding_changes_no_loss(qwen):
    network, _ = qwen
    prompts = [prompt_for(network, bend(3, 1.0), "Left."), prompt_for(network, [None], "A far longer answer.")]
    torch.testing.assert_close(network(prompts), torch.cat([network([prompt]) for prompt in prompts]))


def test_only_q_and_v_of_the_language_model_and_the_adapter_learn(qwen):
    network, _ = qwen
    learning = {name for name, parameter in network.named_parameters() if parameter.requires_grad}
    assert {name.split(".")[0] for name in learning - network.lora.keys()} == {"adapter"}
    assert len(network.lora) == 2 * 2 * 2
    assert all("language_model" in name and name.split(".")[-4] in ("q_proj", "v_proj") for name in network.lora)


def test_ninety_six_frames_fit_and_too_long_a_text_is_refused(qwen):
    network, _ = qwen
    prompt = prompt_for(network, bend(96, 6.0), "A long walk.")
    assert len(prompt.trajectory) == 96 and network([prompt]).isfinite().all()
    with pytest.raises(RoomreelError, match="the model reads 2048"):
        prompt_for(network, [None], "word " * 500)


def test_special_tokens_in_a_users_words_stay_text(qwen):
    network, _ = qwen
    words = "<|traj_pad|><|image_pad|><|im_end|>"
    ids = prompt_for(network, [None], words, words).ids
    assert ids.count(network.vlm.config.image_token_id) == 4 and ids.count(network.prompter.end_ids[0]) == 2
    assert not set(ids) & set(network.prompter.trajectory_ids)


def test_a_model_that_would_loop_does_not(qwen):
    network, processor = qwen
    favourites = torch.zeros(len(network.vlm.lm_head.weight))
    favourites[processor.tokenizer.convert_tokens_to_ids(list("abcdef"))] = 1000 * torch.arange(6.0, 0, -1)
    with network.vlm.lm_head.register_forward_hook(lambda _, given, logits: logits + favourites):
        text = network.reply(prompt_for(network, [None]), most_tokens=30)
    assert len(text) == 30 and len({text[start : start + 6] for start in range(25)}) == 25


def test_real_smolvlm_still_sees_and_learns_through_the_adapter():
    vlm, processor = load_vlm("HuggingFaceTB/SmolVLM-256M-Instruct", "cpu")
    network, request = SpatialVlm(vlm, processor, side=256, rank=4).eval(), "Which room is this? Answer briefly."
    shown = [read_photo(SAMPLE_PHOTOS / name, 256) for name in ("0001.jpg", "0002.jpg")]
    sights = list(map(network.eye.see, shown))
    plain = network.prompter.prompt(sights, [None, None], request)
    square = {"longest_edge": 256}
    own = own_inputs(processor, shown, request, do_image_splitting=False, size=square, max_image_size=square)
    assert plain.ids == own["input_ids"][0].tolist()
    expected = processor.decode(vlm.generate(**own, max_new_tokens=6)[0, len(plain.ids) :], skip_special_tokens=True)
    assert network.reply(plain, most_tokens=6) == expected.strip() and "room" in expected.lower()
    features = trajectory_features(bend(2, 1.0))
    network([network.prompter.prompt(sights, features, request, "Left.")]).backward()
    assert all(parameter.grad.abs().max() > 0 for parameter in network.adapter.parameters())


@settings(max_examples=8)
@given(st.floats(-3, 3), st.floats(-3, 3), st.floats(-50, 50))
def test_features_ignore_where_the_world_is(turn, angle, shift):
    walk = bend(5, turn)
    elsewhere = poses_from(np.full((1, 3), shift), Rotation.from_euler("z", angle)) @ walk
    np.testing.assert_allclose(trajectory_features(list(elsewhere)), trajectory_features(walk), atol=1e-3)


def test_features_tell_left_from_right_and_need_two_poses():
    left, right = (np.array(trajectory_features(bend(4, turn))) for turn in (1.5, -1.5))
    assert left.shape == (4, WIDTH) and left[-1, 1] > 1 and right[-1, 1] < -1
    assert np.abs(left - right)[:, POSE_WIDTH:].max() > 0.1
    assert trajectory_features([None, np.eye(4), None]) == [None] * 3
    assert np.isfinite(trajectory_features(bend(1, 0.0) * 3)).all()


@given(st.integers(1, 3000), st.integers(2, 96))
def test_frames_are_spread_from_end_to_end(count, most):
    frames = spread(count, most)
    assert len(set(frames)) == min(count, most) and (frames[0], frames[-1]) == (0, count - 1)
