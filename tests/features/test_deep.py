import numpy as np
import pytest
import torch
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import KNeighborsClassifier
from torch.nn.functional import conv1d, relu

from cardiopipe.core.recipe import DeepSettings, EncodeSettings
from cardiopipe.features.deep_training import with_deep_features
from cardiopipe.features.encoding import Encoder
from cardiopipe.features.inputs import Design
from cardiopipe.search.neighbours import NeighbourScorer
from tests.bodynet.support import newborns

SETTINGS = DeepSettings(epochs=20, learning_rate=0.01)


@pytest.fixture(scope="module")
def fitted():
    cohort = newborns(1200)
    training, test = cohort.take(np.arange(600)), cohort.take(np.arange(600, 1200))
    flipped = training.model_copy(update={"labels": 1 - training.labels})
    plain = Encoder.fit(training.values, training.about, EncodeSettings())
    return training, test, plain, with_deep_features([plain] * 2, [training, flipped], SETTINGS, 0)


def test_the_code_holds_the_vitals_and_the_cnn_makes_the_label_linear(fitted):
    training, test, plain, (deep, _) = fitted
    seen, new = deep.transform(training.values), deep.transform(test.values)
    assert deep.names(training.about)[7:9] == ["autoencoder 8", "CNN 1"]
    assert LinearRegression().fit(seen[:, :8], training.values).score(new[:, :8], test.values) > 0.97
    raw = LogisticRegression().fit(plain.transform(training.values), training.labels)
    learned = LogisticRegression().fit(seen[:, 8:], training.labels)
    assert raw.score(plain.transform(test.values), test.labels) + 0.02 < learned.score(
        new[:, 8:], test.labels
    )


def test_the_cnn_is_pytorchs(fitted):
    _, test, plain, (deep, _) = fitted
    weights = {name: torch.from_numpy(array) for name, array in deep.deep.weights["cnn"].items()}
    x = torch.tensor(plain.transform(test.values), dtype=torch.float32)[:, None]
    for layer in ("first", "second"):
        x = relu(conv1d(x, weights[f"{layer}.weight"].permute(2, 1, 0), weights[f"{layer}.bias"], padding=1))
    hidden = relu(x.amax(dim=2) @ weights["code.weight"] + weights["code.bias"]).numpy()
    expected = ((hidden - deep.deep.centre[8:]) / deep.deep.scale[8:]).clip(-6, 6)
    np.testing.assert_allclose(deep.transform(test.values)[:, 8:], expected, atol=1e-3)


def test_a_training_set_gets_the_same_features_alone_and_after_storage(fitted, tmp_path):
    training, test, plain, (stacked, _) = fitted
    (alone,) = with_deep_features([plain], [training], SETTINGS, 0)
    alone.save(tmp_path / "encoder")
    np.testing.assert_array_equal(
        Encoder.load(tmp_path / "encoder").transform(test.values), stacked.transform(test.values)
    )


def test_a_mask_is_scored_as_scikit_learns_neighbours_would(fitted):
    training, test, plain, _ = fitted
    scorer = NeighbourScorer(training, test, Design(encoder=plain, centres=None), "balanced")
    mask = np.array([True, False, True])
    model = KNeighborsClassifier(5).fit(plain.transform(training.values)[:, mask], training.labels)
    flagged = model.predict_proba(plain.transform(test.values)[:, mask])[:, 1] > training.labels.mean()
    assert scorer.error(mask) == pytest.approx(1 - balanced_accuracy_score(test.labels, flagged), abs=0.002)
