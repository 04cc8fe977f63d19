"""tiercel.toml: its tables, and how it is found, read and checked."""

from tiercel.core.config.load import find_config, load, load_or_default, read_config
from tiercel.core.config.model import FILE_NAME, Config

__all__ = ["FILE_NAME", "Config", "find_config", "load", "load_or_default", "read_config"]
