from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import load

from cardiopipe import load_model
from cardiopipe.core.errors import UserError
from cardiopipe.core.release import PredictSettings
from cardiopipe.registry.bundle import Model
from cardiopipe.registry.export import export_model
from tests.registry.trained import PATIENT, altered, as_table


@pytest.mark.parametrize("name", ["model", "my model.zip"])
def test_an_export_predicts_alike_outside_any_workspace(model, tmp_path, monkeypatch, name):
    strict = Model.open(model.folder, PredictSettings(min_usable=1))
    export_model(strict, tmp_path / name)
    monkeypatch.chdir(tmp_path)
    table, opened = as_table(model.reference)[:40], load_model(name)
    pd.testing.assert_frame_equal(opened.predict(table, explain=True), strict.predict(table, explain=True))
    with pytest.raises(UserError, match="holds no training rows"):
        len(opened.reference)


def test_an_export_holds_no_patients(model, tmp_path):
    values = model.reference.values.copy()
    values[values[:, 6] == 0, 6] = 1
    values[0, [2, 6]] = 187.654321, 0
    pain = model.schema.features[6].model_copy(update={"levels": ("after a lion's bite", "b", "c", "d")})
    features = (*model.schema.features[:6], pain, *model.schema.features[7:])
    rare = Model.open(altered(model, tmp_path / "bundle", values=values, features=features))
    file = tmp_path / "model.zip"
    assert export_model(rare, file) == ["pain"]

    secrets = [b"lion", *(each.tobytes() for each in (*rare.reference.keys, *rare.reference_risk))]
    stored = b"".join(each.read_bytes() for each in rare.folder.iterdir())
    assert all(secret in stored for secret in secrets)
    assert not any(secret in file.read_bytes() for secret in secrets)
    with ZipFile(file) as archive:
        arrays = load(archive.read("model.safetensors")).values()
    assert not any(np.isclose(array, 187.654321).any() for array in arrays)
    table = pd.DataFrame([PATIENT])
    assert load_model(file).predict(table).equals(rare.predict(table))


@pytest.mark.parametrize(
    "damage", [lambda b: b[:-50], lambda b: b[:9000] + b"x" * 9 + b[9009:], lambda b: b"a,b"]
)
def test_a_damaged_export_is_refused(model, tmp_path, damage):
    export_model(model, file := tmp_path / "model.zip")
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(UserError, match="or it is damaged"):
        load_model(file)
