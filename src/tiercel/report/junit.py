"""JUnit XML for CI servers. A reader that counts failures and errors reaches the same verdict as we do."""

import re
import time
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from tiercel.core.text import strip_styles
from tiercel.core.verdicts import Check, LayerResult, Origin, Report, Verdict, judge

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {Verdict.FAILED: "failure", Verdict.UNPROVEN: "error", Verdict.SKIPPED: "skipped"}
_TOTALS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def write(report: Report, path: Path) -> None:
    """Write the report as JUnit XML, with one suite for each layer."""
    root = Element("testsuites", name="tiercel")
    layers = list(report.layers)
    is_explained = any(layer.verdict is Verdict.UNPROVEN and not layer.advisory for layer in layers)
    if report.verdict is Verdict.UNPROVEN and not is_explained:
        layers.append(LayerResult("tiercel", report.verdict, " ".join(report.doubts) or "nothing was proven"))
    for layer in layers:
        suite = SubElement(root, "testsuite", name=_text(layer.name), time=f"{layer.seconds:.3f}")
        if report.origin:
            _add_origin(suite, report.origin)
        for check in _cases(layer):
            _add_case(suite, layer, check)
        if layer.notes:
            SubElement(suite, "system-out").text = _text("\n".join(layer.notes))
        _add_counts(suite)
    _add_counts(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _add_origin(suite: Element, origin: Origin) -> None:
    """In each suite, since JUnit's schemas allow properties nowhere above it."""
    facts = {
        "command": origin.command,
        "started": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(origin.started)),
        "commit": origin.commit,
        "clean": None if origin.clean is None else str(origin.clean).lower(),
        "profile": origin.profile,
        "left_out": ", ".join(origin.left_out),
    }
    properties = SubElement(suite, "properties")
    for name, value in facts.items():
        if value:
            SubElement(properties, "property", name=f"tiercel.{name}", value=_text(value))


def _cases(layer: LayerResult) -> tuple[Check, ...]:
    """Its checks, and a case for the layer itself when they do not explain its verdict."""
    verdicts = {check.verdict for check in layer.checks}
    told = layer.verdict in verdicts and judge(layer.checks)[0] is layer.verdict
    if told or (layer.checks and layer.verdict is Verdict.PASSED):
        return layer.checks
    message = "" if layer.verdict is Verdict.PASSED else f"{layer.reason}\n{layer.output}".strip()
    return (*layer.checks, Check(layer.name, layer.verdict, message, seconds=layer.seconds))


def _add_case(suite: Element, layer: LayerResult, check: Check) -> None:
    attributes = {"classname": _text(layer.name), "name": _text(check.id), "time": f"{check.seconds:.3f}"}
    case = SubElement(suite, "testcase", attributes)
    if check.verdict is not Verdict.PASSED:
        advice = (check.advisory or layer.advisory) and check.verdict is not Verdict.SKIPPED
        message = _text(f"advisory, {check.verdict}: {check.message}" if advice else check.message)
        tag = "skipped" if advice else _TAGS[check.verdict]
        heading = message.partition("\n")[0][:500]
        SubElement(case, tag, message=heading, type=check.verdict.value).text = message
    if check.evidence:
        attachments = (f"[[ATTACHMENT|{path}]]" for path in check.evidence)
        SubElement(case, "system-out").text = _text("\n".join(attachments))


def _add_counts(element: Element) -> None:
    tags = Counter(inner.tag for inner in element.iter())
    for attribute, tag in _TOTALS.items():
        element.set(attribute, str(tags[tag]))


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", strip_styles(text))
