"""Checks the dashboards against the models of Grafana's foundation SDK, which are generated from Grafana's schema."""

import enum
import importlib.metadata
import json
import re
import sys
import types
import typing
import unittest
from pathlib import Path

GRAFANA = Path(__file__).parents[3] / "deploy/grafana"
SKIPPED = 77

try:
    from grafana_foundation_sdk.cog.encoder import JSONEncoder
    from grafana_foundation_sdk.cog.plugins import register_default_plugins
    from grafana_foundation_sdk.models import prometheus, stat, timeseries, units
    from grafana_foundation_sdk.models.dashboard import Dashboard
except ImportError:
    print("grafana-foundation-sdk is not installed")
    sys.exit(SKIPPED)

sys.path.insert(0, str(GRAFANA))
import make_dashboards  # noqa: E402

register_default_plugins()


def is_of_type(value: object, kind: type) -> bool:
    """The SDK's own loader takes any value for any field."""
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (typing.Union, types.UnionType):
        return any(is_of_type(value, each) for each in arguments)
    if origin is typing.Literal:
        return value in arguments
    if origin is list:
        return isinstance(value, list) and all(is_of_type(each, arguments[0]) for each in value)
    if origin is dict:
        return isinstance(value, dict) and all(is_of_type(each, arguments[1]) for each in value.values())
    if issubclass(kind, enum.Enum):
        return value in [member.value for member in kind]
    if not isinstance(value, (int, float) if kind is float else kind):
        return False
    fields = typing.get_type_hints(type(value)) if hasattr(value, "to_json") else {}
    return all(is_of_type(getattr(value, name), field) for name, field in fields.items())


def fits_schema(text: str) -> bool:
    """A key that the schema lacks is lost on the way through its models."""
    loaded = Dashboard.from_json(json.loads(text))
    return is_of_type(loaded, Dashboard) and json.loads(json.dumps(loaded, cls=JSONEncoder)) == json.loads(text)


class Dashboards(unittest.TestCase):
    texts = {path: path.read_text(encoding="utf-8") for path in (GRAFANA / "dashboards").glob("*.json")}

    def test_are_what_their_script_writes(self) -> None:
        self.assertEqual(self.texts, make_dashboards.dashboards())

    def test_fit_the_schema(self) -> None:
        for path, text in self.texts.items():
            self.assertTrue(fits_schema(text), path)

    def test_have_the_schema_of_the_pinned_grafana(self) -> None:
        """Each release of the SDK is generated from the Grafana whose number it has behind the "!"."""
        compose = (GRAFANA / "../container/compose.yaml").read_text()
        (pinned,) = re.findall(r"image: \S*grafana/grafana:(\d+\.\d+)\.", compose)
        self.assertIn(f"!{pinned}.", importlib.metadata.version("grafana-foundation-sdk"))
        for path, text in self.texts.items():
            self.assertEqual(json.loads(text)["schemaVersion"], Dashboard().schema_version, path)

    def test_would_not_fit_it_with_a_fault(self) -> None:
        text = self.texts[GRAFANA / "dashboards/workers.json"]
        for right, wrong in [('"expr"', '"exp"'), ('"h": 8', '"h": "8"'), ('"never"', '"no"'), ('"calcs"', '"calc"')]:
            self.assertFalse(fits_schema(text.replace(right, wrong)), wrong)

    def test_have_known_panels_and_units_and_the_provisioned_source(self) -> None:
        provisioned = (GRAFANA / "provisioning/datasources/prometheus.yml").read_text()
        for text in self.texts.values():
            for panel in Dashboard.from_json(json.loads(text)).panels:
                self.assertIsInstance(panel.options, (stat.Options, timeseries.Options))
                self.assertIn(panel.field_config.defaults.unit, vars(units).values())
                for target in panel.targets:
                    self.assertIsInstance(target, prometheus.Dataquery)
                    self.assertIn(f" uid: {target.datasource.uid}\n", provisioned)


if __name__ == "__main__":
    unittest.main()
