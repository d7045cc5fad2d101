"""The outcome of several claims as JUnit XML, which CI systems show as a list of tests."""

import json
import re
from xml.etree import ElementTree

from galactics.core.specs.spec import MARK
from galactics.pipeline.results import Audits
from galactics.tables import summary

# XML 1.0 has no way to write these, escaped or not.
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def junit(audits: Audits) -> str:
    """A claim that fails is a failure. One that is undecided or malformed is an error, and never
    a skipped test, so that it stops a build too."""
    statuses = [each.status for each in audits.claims]
    counts = {
        "name": "galactics audit",
        "tests": str(len(statuses)),
        "failures": str(statuses.count(1)),
        "errors": str(sum(status > 1 for status in statuses)),
        "time": f"{sum(each.seconds for each in audits.claims):.2f}",
    }
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts)
    for each in audits.claims:
        named = {"classname": "galactics", "name": each.claim, "time": f"{each.seconds:.2f}"}
        case = ElementTree.SubElement(suite, "testcase", named)
        if each.status:
            kind = "bad input" if each.status == 2 else each.verdict
            tag = "failure" if each.status == 1 else "error"
            ElementTree.SubElement(case, tag, type=kind, message=summary(each)).text = summary(each)
        ElementTree.SubElement(case, "system-out").text = json.dumps(each.to_json(), indent=1)
    ElementTree.indent(root)
    text = _NOT_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- {MARK}. -->\n{text}\n'
