"""tiercel.toml: its tables, and how it is found, read and checked."""

from tiercel.config.load import find_config, load, load_or_default, read_config
from tiercel.config.model import FILE_NAME, Config

__all__ = ["FILE_NAME", "Config", "find_config", "load", "load_or_default", "read_config"]
