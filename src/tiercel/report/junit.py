"""JUnit XML for CI servers. A reader that counts failures and errors reaches the same verdict as we do."""

import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from tiercel.core.text import strip_styles
from tiercel.core.verdicts import Check, LayerResult, Report, Verdict, judge

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {Verdict.FAILED: "failure", Verdict.UNPROVEN: "error", Verdict.SKIPPED: "skipped"}


def write(report: Report, path: Path) -> None:
    root = Element("testsuites", name="tiercel")
    layers = list(report.layers)
    if report.verdict is Verdict.UNPROVEN and not any(
        layer.verdict is Verdict.UNPROVEN and not layer.advisory for layer in layers
    ):
        layers.append(
            LayerResult("tiercel", Verdict.UNPROVEN, " ".join(report.doubts) or "nothing was proven")
        )
    for layer in layers:
        suite = SubElement(root, "testsuite", name=_text(layer.name), time=f"{layer.seconds:.3f}")
        for check in _cases(layer):
            _add_case(suite, layer, check)
        if layer.notes:
            SubElement(suite, "system-out").text = _text("\n".join(layer.notes))
        _add_counts(suite)
    _add_counts(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def _cases(layer: LayerResult) -> tuple[Check, ...]:
    """Its checks, and a case for the layer itself when they do not explain its verdict."""
    told = judge(layer.checks)[0] is layer.verdict and any(
        check.verdict is layer.verdict for check in layer.checks
    )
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
        SubElement(
            case, tag, message=message.partition("\n")[0][:500], type=check.verdict.value
        ).text = message
    if check.evidence:
        SubElement(case, "system-out").text = _text(
            "\n".join(f"[[ATTACHMENT|{path}]]" for path in check.evidence)
        )


def _add_counts(element: Element) -> None:
    tags = Counter(inner.tag for inner in element.iter())
    for attribute, tag in (
        ("tests", "testcase"),
        ("failures", "failure"),
        ("errors", "error"),
        ("skipped",) * 2,
    ):
        element.set(attribute, str(tags[tag]))


def _text(text: str) -> str:
    return _NOT_XML.sub("\ufffd", strip_styles(text))
