import numpy as np
import pytest
import torch
from torch import nn

from tests.classification.cases import CASES, accuracy, codec_for, examples, fit, rows, trained
from tests.toys import planned
from textmill.errors import UserError

CORNERS = ["0,0", "0,1", "1,0", "1,1"], ["0", "1", "1", "0"]


def untrained(model, width, classes=2):
    data = [",".join([str(row)] * width) for row in range(classes)], list(map(str, range(classes)))
    codec = codec_for("numbers", *data, scaling="none")
    return planned(model, {}, codec, examples(codec, *data))[0]


def test_mlp_solves_xor_for_ten_seeds_where_the_perceptron_cannot():
    for seed in range(10):
        assert accuracy(fit({"kind": "mlp"}, "numbers", CORNERS, seed=seed, epochs=30, lr="auto"), *CORNERS) == 1
    assert accuracy(fit({"kind": "perceptron"}, "numbers", CORNERS, epochs=30), *CORNERS) <= 0.75


def test_mlp_shapes_and_stages():
    model = untrained({"kind": "mlp", "hidden": [100]}, 3, classes=4)
    assert model(torch.ones(2, 3)).shape == (2, 4)
    inputs = model.codec.encode(["1,2,3", "-1,0,4"])
    points, first, active, second = model.stages(inputs).values()
    assert (points + 1.5).tolist() == [[1, 2, 3], [-1, 0, 4]] and first.min() < 0
    assert (active == first.clip(0)).all()
    np.testing.assert_allclose(second, model.all_logits(inputs), atol=1e-6)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "adagrad"])
def test_the_perceptron_is_a_sigmoid_with_binary_cross_entropy(optimizer):
    data = rows("numbers", 80, shares=(1, 1))
    model = fit({"kind": "perceptron"}, "numbers", data, optimizer=optimizer)
    batch = examples(model.codec, *data)
    z, y = model.linear(model.as_tensor(batch.inputs)), torch.tensor(batch.targets.values).float()
    assert z.shape == (80, 1) and accuracy(model, *data) > 0.95
    expected = nn.functional.binary_cross_entropy_with_logits(z[:, 0], y, reduction="sum")
    torch.testing.assert_close(model.loss(batch, model.Training(), 0), expected)


def test_char_mlp_blocks():
    model = trained("char-mlp")
    block = [nn.Linear, nn.BatchNorm1d, nn.ReLU, nn.Dropout]
    assert all(isinstance(*pair) for pair in zip(model.head, [*block, *block, nn.Linear], strict=True))
    assert model.head[0].bias is None and model.head[3].p == 0.2
    layered = fit(CASES["char-mlp"][0] | {"norm": "layer"}, "characters", rows("words", 150))
    assert isinstance(layered.head[1], nn.LayerNorm) and accuracy(layered, *rows("words", 50, seed=1)) > 0.9


def test_textcnn_sees_the_first_and_last_window():
    model = trained("textcnn")
    middle = "a" * 30
    logits = model.all_logits(model.codec.encode([middle, "z" + middle, middle + "z"]))
    assert not np.allclose(logits[0], logits[1]) and not np.allclose(logits[0], logits[2])


def test_textcnn_trains_in_bfloat16_with_embedding_dropout_and_muon():
    model = CASES["textcnn"][0] | {"embedding_dropout": 0.1}
    built = fit(model, "characters", rows("words", 150), precision="bfloat16", optimizer="muon")
    assert accuracy(built, *rows("words", 50, seed=1)) > 0.9
    assert not built.embedding.weight[1].any()  # Padding must stay zero.


def test_conv2d_sizes():
    model = untrained({"kind": "conv2d", "shape": [3, 256, 256]}, 3 * 256 * 256)
    assert model.output.in_features == 32_768
    assert model(torch.zeros(1, 3 * 256 * 256)).shape == (1, 2)
    varied = untrained(
        {"kind": "conv2d", "shape": [2, 13, 17], "dilation": 2, "groups": 2, "padding_mode": "reflect"}, 442
    )
    for convolution in varied.features[0], varied.features[3]:
        assert (convolution.dilation, convolution.groups, convolution.padding_mode) == ((2, 2), 2, "reflect")
    assert varied(torch.zeros(5, 442)).shape == (5, 2)


@pytest.mark.parametrize(("side", "stride", "places"), [(8, None, 2), (16, None, 4), (28, None, 4), (8, 2, 1)])
def test_conv2d_keeps_several_places_of_a_small_image(side, stride, places):
    assert untrained({"kind": "conv2d", "stride": stride}, side * side).output.in_features == 32 * places**2


@pytest.mark.parametrize(
    ("settings", "width", "message"),
    [
        ({}, 10, "model.shape.*10 numbers"),
        ({"shape": [1, 4, 5]}, 16, "model.shape"),
        ({"groups": 3}, 16, "model.groups"),
        ({"padding_mode": "reflect", "stride": 2}, 16, "model.padding_mode"),
    ],
)
def test_conv2d_refuses_what_cannot_fit(settings, width, message):
    with pytest.raises(UserError, match=message):
        untrained({"kind": "conv2d"} | settings, width)


def test_a_diverging_training_is_an_error():
    with pytest.raises(UserError, match=r"Lower train\.lr"):
        fit({"kind": "mlp"}, "numbers", rows("numbers", 60), lr=1e30, optimizer="sgd", clip=None)
