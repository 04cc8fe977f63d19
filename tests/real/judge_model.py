"""Installs Ollama and a small vision model, converted from its publisher's weights, under `.peers/`."""

import subprocess
from pathlib import Path

from devtools.peers import conda_env, installed, python_env

MODEL = "HuggingFaceTB/SmolVLM-500M-Instruct"
DOWNLOAD = (
    "import sys, huggingface_hub as h;"
    "h.snapshot_download(sys.argv[1], local_dir=sys.argv[2], allow_patterns=['*.json', 'model.safetensors'])"
)


def ollama() -> Path:
    return conda_env("ollama", "ollama=0.24.0=cpu*") / "ollama"


def weights(converter: Path) -> Path:
    """The folder with smolvlm-text.gguf and smolvlm-mmproj.gguf."""

    def install(folder: Path) -> None:
        python = python_env("gguf", "gguf==0.17.1", "huggingface_hub==0.36.0") / "python"
        subprocess.run([python, "-c", DOWNLOAD, MODEL, folder / "source"], check=True)
        subprocess.run([python, converter, folder / "source", folder / "smolvlm", "512"], check=True)
        (folder / "source/model.safetensors").unlink()

    return installed("smolvlm", MODEL, install)
