"""`stat` and `lstat` whose `st_ctime` is the time of the last change. Windows gives the creation time."""

import os
import sys

__all__ = ["is_exact", "lstat", "stat"]

if sys.platform != "win32":
    from os import lstat, stat

    def is_exact(changed_ns: int) -> bool:
        """Whether the file system gave this change time."""
        return True

else:
    import ctypes
    from ctypes import wintypes
    from typing import Any

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _INVALID = wintypes.HANDLE(-1).value
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING = 0x80, 7, 3
    _FOLDERS_TOO, _THE_LINK_ITSELF = 0x2000000, 0x200000
    _BASIC_INFO, _CHANGE_TIME = 0, 3
    _TICK_NS = 100
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000

    def stat(path: str | os.PathLike[str]) -> os.stat_result:
        """As `os.stat`."""
        return _corrected(os.stat(path), _change_ticks(path, 0))

    def lstat(path: str | os.PathLike[str]) -> os.stat_result:
        """As `os.lstat`."""
        return _corrected(os.lstat(path), _change_ticks(path, _THE_LINK_ITSELF))

    def is_exact(changed_ns: int) -> bool:
        """Whether the file system gave this change time. An estimate lies between two ticks."""
        return not changed_ns % _TICK_NS

    def _change_ticks(path: str | os.PathLike[str], flags: int) -> int:
        """0 if the file cannot be opened, or its file system keeps no such time, as FAT does not."""
        times = (ctypes.c_int64 * 5)()
        handle = _kernel.CreateFileW(
            os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO | flags, None
        )
        if handle != _INVALID:
            handle = wintypes.HANDLE(handle)
            _kernel.GetFileInformationByHandleEx(handle, _BASIC_INFO, times, ctypes.sizeof(times))
            _kernel.CloseHandle(handle)
        return int(times[_CHANGE_TIME])

    def _corrected(found: os.stat_result, ticks: int) -> os.stat_result:
        estimate = max(found.st_ctime_ns, found.st_mtime_ns) + 1
        changed = (ticks - _TICKS_BEFORE_1970) * _TICK_NS if ticks else estimate
        named: Any = found.__reduce__()[1][1]  # the fields that are not in its tuple
        return os.stat_result(found, named | {"st_ctime": changed / 1e9, "st_ctime_ns": changed})
