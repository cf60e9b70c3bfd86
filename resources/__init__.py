"""Files that ship with the program."""

from pathlib import Path

DEMO_MODEL = Path(__file__).with_name("demo-model.safetensors")
