import json
import re
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pandas as pd
import pytest
from fastapi.testclient import TestClient

from cardiopipe import load_model
from cardiopipe.registry.choices import promote
from cardiopipe.registry.issued import read_issued
from cardiopipe.serving.app import make_app
from tests.registry.trained import PATIENT, STUDY, altered, stocked

JSON = {"content-type": "application/json"}


@pytest.fixture
def study(model, tmp_path):
    bundles = [altered(model, tmp_path / str(shift), shift=shift, id="mrn") for shift in (-1, 0)]
    return stocked(tmp_path / "work", *bundles)


def client_of(workspace, token=None):
    """In this process: it opens no socket."""
    return TestClient(make_app(workspace, STUDY, token), base_url="http://127.0.0.1")


@pytest.fixture
def client(study):
    with client_of(study[0]) as client:
        yield client


def test_one_or_many_patients_get_the_risks_that_python_gives(client, study):
    patients = [PATIENT, PATIENT | {"age": "41,5", "pain": "z", "sex": None}, dict.fromkeys(PATIENT)]
    expected = load_model(STUDY, study[0].root).predict(pd.DataFrame(patients), explain=True)
    many = client.post("/predict?explain=true", json=patients).json()
    singles = [client.post("/predict", json=patient).json()["predictions"][0] for patient in patients]
    assert many["version"] == 2
    for got in (many["predictions"], singles):
        assert [each["risk"] for each in got] == [*map(pytest.approx, expected["risk"][:2]), None]
        assert [each["prediction"] for each in got] == [*expected["prediction"][:2], None]
        assert (got[1]["missing"], got[1]["unknown"]) == (["sex"], ["pain"])
    parts = many["predictions"][0]["explanation"].items()
    assert "; ".join(f"{name} {part:+.2f}" for name, part in parts) == expected["explanation"][0]


def test_issued_risks_are_logged_under_their_ids(client, study):
    shouted = {name.upper(): cell for name, cell in PATIENT.items()} | {"MRN": "A-1"}
    [first] = client.post("/predict", json=shouted).json()["predictions"]
    client.post(
        "/predict", json=[PATIENT, PATIENT | {"mrn": 10**20 + 1}, dict.fromkeys(PATIENT) | {"mrn": 3}]
    )
    log = read_issued(study[0], STUDY)
    assert first["identifiers"] == {"mrn": "A-1"}
    assert (log["id"].tolist(), log["version"].tolist()) == (["a-1", str(10**20 + 1)], [2, 2])
    assert log["risk"][0] == first["risk"]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (b"", 400, "body"),
        (b'{"age": NaN}', 400, "body"),
        (b"\xff\xfe", 400, "body"),
        (b"[" * 5000, 400, "body"),
        ([], 422, "body"),
        ([PATIENT, 3], 422, "body"),
        ([PATIENT, {name: PATIENT[name] for name in PATIENT if name != "weight"}], 422, "weight"),
        (PATIENT | {"age": [1]}, 422, "age"),
        (PATIENT | {"AGE": 1}, 422, "AGE"),
        (PATIENT | {"weight": "1,250"}, 422, "weight"),
        ([PATIENT | {"height": 1.7}] * 6, 422, "height"),
        ([PATIENT | {"sex": 2}] * 6, 422, "sex"),
        (PATIENT | {"pain": "a" * 300}, 413, "pain"),
        ([{}] * 10_001, 413, "body"),
        (PATIENT | {"notes": [[]] * 100_000}, 413, "body"),
        (b" " * 10_000_001, 413, "body"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused_by_its_field(client, body, status, field):
    reply = client.post(
        "/predict", content=body if isinstance(body, bytes) else json.dumps(body), headers=JSON
    )
    assert (reply.status_code, reply.json()["field"]) == (status, field)


@pytest.mark.parametrize("copies", [1, 2])
@pytest.mark.parametrize("number", ["1e999", "9" * 200, "-1e308"], ids=["infinite", "long", "huge"])
def test_an_absurd_number_is_flagged(client, number, copies):
    body = json.dumps([PATIENT | {"weight": "X"}, PATIENT][:copies]).replace('"X"', number)
    first = client.post("/predict", content=body, headers=JSON).json()["predictions"][0]
    assert first["implausible"] == ["weight"]
    assert 0 < first["risk"] < 1


def test_with_no_token_only_local_json_is_taken(client):
    assert client.post("/predict", content=json.dumps(PATIENT)).status_code == 415
    assert client.post("/predict", json=PATIENT, headers={"host": "clinic.example"}).status_code == 403
    assert client.post("/predict?explain=maybe", json=PATIENT).json()["field"] == "explain"


def test_a_token_guards_all_but_health(study):
    with client_of(study[0], "secret") as client:
        assert [client.get(path).status_code for path in ("/health", "/docs", "/openapi.json")] == [
            200,
            401,
            401,
        ]
        tries = ({"authorization": text} for text in ("", "Bearer wrong", "Bearer secret"))
        assert [client.post("/predict", json=PATIENT, headers=h).status_code for h in tries] == [
            401,
            401,
            200,
        ]


def test_the_openapi_document_describes_real_requests_and_replies(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Patient"]["required"] == list(PATIENT)
    jsonschema.validate(example := schemas["Patient"]["examples"][0], schemas["Patient"])
    reply = client.post("/predict?explain=1", json=[example, dict.fromkeys(example)])
    jsonschema.validate(reply.json(), schemas["Reply"])
    jsonschema.validate(client.post("/predict", json={}).json(), schemas["Refusal"])


def test_the_docs_fetch_nothing_and_keep_names_as_text(model, tmp_path):
    features = (model.schema.features[0].model_copy(update={"name": "<script>"}), *model.schema.features[1:])
    workspace, _ = stocked(tmp_path / "work", altered(model, tmp_path / "bundle", features=features))
    with client_of(workspace) as client:
        page = client.get("/docs").text
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|src=|//|url\(|@import", page)


def test_no_request_is_lost_or_misattributed_while_the_champion_changes(client, study):
    workspace, registry = study

    def ask(number):
        if number % 20 == 0:
            promote(registry, 1 + number // 20 % 2)
        reply = client.post("/predict", json=PATIENT | {"mrn": number}).json()
        return reply["version"], reply["predictions"][0]["risk"]

    with ThreadPoolExecutor(6) as pool:
        replies = set(pool.map(ask, range(160)))
    for version in (1, 2):
        promote(registry, version)
        replies.remove(
            (version, load_model(STUDY, workspace.root).predict(pd.DataFrame([PATIENT]))["risk"][0])
        )
        assert client.get("/health").json()["version"] == version
    assert not replies
    assert sorted(read_issued(workspace, STUDY)["id"].astype(int)) == list(range(160))


def test_a_champion_that_cannot_be_opened_leaves_the_last_in_service(client, study):
    promote(study[1], 1)
    (study[1].path(1) / "model.safetensors").write_text("")
    assert client.post("/predict", json=PATIENT).json()["version"] == 2
    assert client.get("/health").json() == {"status": "stale", "study": STUDY, "version": 2}


def test_the_service_waits_for_a_first_champion(model, tmp_path):
    workspace, _ = stocked(tmp_path)
    with client_of(workspace) as client:
        assert client.get("/health").status_code == 503
        assert "cardiopipe run" in client.post("/predict", json=PATIENT).json()["detail"]
        stocked(tmp_path, model.folder)
        assert client.post("/predict", json=PATIENT).json()["version"] == 1
