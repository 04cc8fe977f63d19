"""Option types that several commands share. Light, since `tiercel acp fake` must answer at once."""

import argparse


def duration(text: str) -> float:
    from tiercel.core.waiting import parse_duration

    try:
        return parse_duration(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error).removesuffix(".")) from None


def port(text: str) -> int:
    if not (text.isdecimal() and int(text) <= 65535):
        raise argparse.ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)
