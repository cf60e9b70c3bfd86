import asyncio
import hashlib
import io
import json
import shutil
import subprocess
import sys
import threading

import pytest
import torch
from mock_hub import TOKEN, MockHub
from PySide6.QtWidgets import QLineEdit
from safetensors.torch import save
from typer.testing import CliRunner

from groundstation import doctor
from groundstation.cli.main import app
from groundstation.link.client import connect
from groundstation.logs.reader import FlightLog
from groundstation.messages import Action, Failure, Status
from groundstation.mission.files import read_mission
from groundstation.mission.goals import read_goal
from groundstation.models import hub, library
from groundstation.session import Session
from groundstation.ui.dialogs import Sheet
from groundstation.ui.models_page import ModelsPage
from planner.errors import InputError
from planner.model.config import RELEASED_ENCODER
from resources import DEMO_MODEL

STATISTICS = json.dumps({"mean": [1, 2, 3, 4], "std": [5, 6, 7, 8]}).encode()


@pytest.fixture(autouse=True)
def _empty_library(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))


@pytest.fixture
def tiny(vectors, tmp_path):
    return shutil.copy(vectors / "tiny_checkpoint.pt", tmp_path / "My Team (v2).PT")


@pytest.fixture
def mock_hub(vectors, tmp_path, monkeypatch):
    """For other processes: the authors' repository without the encoder, which is gated."""
    checkpoint, prefix = torch.load(vectors / "tiny_checkpoint.pt", weights_only=True), "encoder.model."
    weights = checkpoint["model"]
    encoder = {key.removeprefix(prefix): weights.pop(key) for key in list(weights) if key.startswith(prefix)}
    torch.save(checkpoint, packed := io.BytesIO())
    settings = {"model_type": "dinov3_vit", "hidden_act": "gelu", "num_attention_heads": 3, "layer_norm_eps": 1e-5}
    repositories = {
        hub.AUTHORS_REPOSITORY: {hub.AUTHORS_FILE: packed.getvalue(), "other.pt": b"", hub.STATISTICS: STATISTICS},
        RELEASED_ENCODER: {"config.json": json.dumps(settings).encode(), "model.safetensors": save(encoder)},
    }
    with MockHub(repositories, gated=[RELEASED_ENCODER]) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        for name in "HF_TOKEN", "HF_HUB_CACHE", "HF_HUB_OFFLINE":
            monkeypatch.delenv(name, raising=False)
        for name, value in {"HF_ENDPOINT": server.url, "HF_HOME": tmp_path / "hub", "no_proxy": "127.0.0.1"}.items():
            monkeypatch.setenv(name, str(value))
        yield server
        server.shutdown()


def models(*arguments, status=0):
    result = CliRunner().invoke(app, ["models", *map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout)


def in_a_process(*arguments, typed=""):
    command = sys.executable, "-m", "groundstation", *arguments, "--json"
    result = subprocess.run(command, input=typed, capture_output=True, text=True)
    assert "Traceback" not in result.stderr, result.stderr
    return json.loads(result.stdout)


def test_a_model_is_added_chosen_and_removed(tiny):
    assert (models()["default"], library.default_model()) == ("demo", DEMO_MODEL)
    sha256, added = hashlib.sha256(tiny.read_bytes()).hexdigest(), models("add", tiny)
    assert (added["name"], added["sha256"], added["default"], added["encoder"]) == ("my-team-v2", sha256, False, None)
    assert models("add", tiny.parent)["name"] == "my-team-v2"
    tiny.unlink()
    models("use", "My-Team-V2")
    assert hub.sha256_of(library.default_model()) == models("verify")["sha256"] == sha256
    assert [each["name"] for each in models("list")["models"]] == ["demo", "my-team-v2"]
    assert models("remove", "my-team-v2")["default"] == "demo"
    assert library.names() == ["demo"]


def test_the_default_plans_a_mission_that_names_no_model(tiny, example_mission, tmp_path):
    async def until_the_planner_is_ready(address):
        async with asyncio.timeout(180), connect(address) as core:
            async for message in core:
                assert not isinstance(message, Failure), message.reason
                if isinstance(message, Status) and Action.START in message.actions:
                    return

    chosen, mission = models("add", tiny, "--use"), read_mission(example_mission)
    goals = [read_goal(goal)[0] for goal in mission.goals]
    with Session(mission, goals, simulate=True, log=tmp_path / "flight.mcap") as session:
        asyncio.run(until_the_planner_is_ready(session.address))
    with FlightLog(session.log) as log:
        assert log.summary.model_sha256 == chosen["sha256"]


def test_the_demo_models_record_is_true():
    with DEMO_MODEL.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    config, record = json.loads(header["__metadata__"]["config"]), library.find("demo").record
    assert (record.encoder, record.training_source) == (config["encoder"], config["training_source"])


def test_what_cannot_be_used_never_enters_or_leaves_the_library(tiny, tmp_path):
    models("add", tiny, "--name", "kept")
    (cut := tmp_path / "cut.pt").write_bytes(tiny.read_bytes()[:5000])
    tiny.with_name(hub.STATISTICS).write_bytes(STATISTICS)
    for arguments, cause in [
        (("add", cut), "cut short"),
        (("add", tmp_path), "Name one with --file"),
        (("add", tmp_path / "absent"), "no file or folder"),
        (("add", tiny, "--name", "../out"), "cannot name a model"),
        (("add", tiny, "--name", "kept"), "already a model"),
        (("remove", ".."), "no model"),
        (("remove", "demo"), "part of the program"),
        (("use", "absent"), "There are: demo, kept"),
    ]:
        assert cause in models(*arguments, status=2)["error"]
    assert [each.name for each in library.folder().iterdir()] == ["kept"]


def test_no_other_model_stands_in_for_a_damaged_default(tiny):
    tiny.with_name(hub.STATISTICS).write_bytes(STATISTICS)
    models("add", tiny, "--name", "chosen", "--use")
    (library.folder() / "chosen" / hub.STATISTICS).unlink()
    assert "has changed" in models("verify", status=2)["error"]
    with pytest.raises(InputError, match="missing or damaged"):
        library.default_model()
    shutil.rmtree(library.folder() / "chosen")
    with pytest.raises(InputError, match="'chosen' is missing"):
        library.default_model()


def test_the_page_leads_through_the_gated_encoder(mock_hub, qtbot):
    qtbot.addWidget(page := ModelsPage())
    page.show()
    said = []
    page.bar.valueChanged.connect(lambda _: said.append(page.message.text()))
    page.buttons["Download UA-NWM"].click()
    qtbot.waitUntil(lambda: bool(page.findChild(Sheet)), timeout=180_000)
    sheet = page.findChild(Sheet)
    assert f"https://huggingface.co/{RELEASED_ENCODER}" in [each.text() for each in sheet.findChildren(QLineEdit)]
    assert library.names() == ["demo"]
    sheet.findChild(QLineEdit, "token").setText(f" {TOKEN} ")
    sheet.buttons["Continue"].click()
    qtbot.waitUntil(page.bar.isHidden, timeout=180_000)
    assert page.message.text().startswith("Added ua-nwm.")
    assert any(words.startswith(f"Downloading {hub.AUTHORS_FILE}: ") for words in said)
    assert sorted(mock_hub.downloads) == [hub.STATISTICS, "config.json", "model.safetensors", hub.AUTHORS_FILE]
    page.list.setCurrentItem(page.list.topLevelItem(1))
    page.buttons["Make default"].click()
    assert library.default_model().with_name(hub.STATISTICS).read_bytes() == STATISTICS

    (blob,) = (library.folder().parents[2] / "hub").glob("hub/*/snapshots/*/model.safetensors")
    blob.write_bytes((whole := blob.read_bytes())[:-4] + bytes(4))
    code = "from groundstation.models import installing, library; installing.fetch(library.find('ua-nwm'), print)"
    subprocess.run([sys.executable, "-c", code], check=True)
    assert blob.read_bytes() == whole


def test_the_hubs_refusals_are_explained(mock_hub):
    assert "no public model" in in_a_process("models", "add", "nobody/nothing")["error"]
    assert "does not accept" in in_a_process("models", "login", typed="hf_wrong0123456789\n")["error"]


def test_the_window_loads_no_torch():
    code = (
        "import sys; from PySide6.QtWidgets import QApplication; from groundstation.ui.models_page import ModelsPage;"
        "application = QApplication([]); ModelsPage(); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_doctor_names_a_library_that_does_not_load(monkeypatch):
    for check in "_models", "_programs":
        monkeypatch.setattr(doctor, check, tuple)
    monkeypatch.setitem(sys.modules, "groundstation.ui.fly.speech", None)
    (broken,) = (each for each in doctor.examine([], lambda *_: None) if each.name == "libraries")
    assert not doctor.is_ready([broken]) and broken.remedy


def test_doctor_fails_with_a_remedy_until_the_laptop_is_ready(tiny, tmp_path, example_mission, monkeypatch):
    def examine(*missions):
        result = CliRunner().invoke(app, ["doctor", *map(str, missions), "--json"], catch_exceptions=False)
        report = json.loads(result.stdout)
        assert result.exit_code == (not report["ready"])
        assert all(each["remedy"] for each in report["checks"] if not each["passed"])
        return {each["name"] for each in report["checks"] if each["required"] and not each["passed"]}

    models("add", tiny, "--name", "chosen", "--use")
    assert examine(example_mission) == set()
    monkeypatch.setattr(doctor.sys, "executable", shutil.which("false"))
    library.default_model().write_bytes(b"")
    shutil.rmtree(logs := library.folder().with_name("flights"))
    logs.touch()
    (moved := tmp_path / "moved.toml").write_text('[[goals]]\nphoto = "left-behind.jpg"')
    assert examine(moved) == {"model", "aircraft link", "video", "window", "flight logs", "mission moved.toml"}
