"""The app as a Tauri window: python window.py URL"""

import sys
from pathlib import Path

from pytauri_wheel.lib import builder_factory, context_factory

folder = Path(__file__).resolve().parent
context = context_factory(folder, tauri_config={"build": {"frontendDist": sys.argv[1]}})
sys.exit(builder_factory().build(context, invoke_handler=None).run_return())
