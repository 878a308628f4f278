"""Writes dashboards/*.json with Grafana's foundation SDK (see requirements.txt)."""

import json
import re
from pathlib import Path
from typing import TypeAlias

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common as styles
from grafana_foundation_sdk.models import dashboard as model

Panel: TypeAlias = stat.Panel | timeseries.Panel
Queries = dict[str, str]  # From a legend to its query.

FOLDER = Path(__file__).parent / "dashboards"
SOURCE = model.DataSourceRef("prometheus", "fles-prometheus")
WORKERS = '{role="worker"}'


def of_chosen_farm(query: str) -> str:
    def select(metric: re.Match[str]) -> str:
        return metric[1] + '{instance="$farm"' + (", " if metric[2] else "}")

    return re.sub(r"\b(fles_\w+)(\{)?", select, query)


def target(legend: str, query: str, number: int = 0) -> prometheus.Dataquery:
    built = prometheus.Dataquery().datasource(SOURCE).ref_id(chr(ord("A") + number))
    return built.expr(of_chosen_farm(query)).legend_format(legend)


def rate(metric: str) -> str:
    return f"rate({metric}[$__rate_interval])"


def quantile(share: float, histogram: str, by: str = "le") -> str:
    name, brace, labels = histogram.partition("{")
    return f"histogram_quantile({share}, sum by ({by}) ({rate(name + '_bucket' + brace + labels)}))"


def spread(histogram: str) -> Queries:
    return {"16%": quantile(0.16, histogram), "median": quantile(0.5, histogram), "84%": quantile(0.84, histogram)}


def mean(histogram: str) -> Queries:
    return {"mean": f"{rate(histogram + '_sum')} / {rate(histogram + '_count')}"}


def figure(title: str, query: str, unit: str = "short", legend: str = "") -> stat.Panel:
    """The latest value, or with a legend, that in its place."""
    panel = stat.Panel().title(title).datasource(SOURCE).unit(unit).span(4).height(4)
    panel.with_target(target(legend or title, query).instant())
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"]))
    panel.graph_mode(styles.BigValueGraphMode.NONE).color_mode(styles.BigValueColorMode.NONE)
    return panel.text_mode(styles.BigValueTextMode.NAME if legend else styles.BigValueTextMode.VALUE)


def plot(title: str, queries: Queries, unit: str, about: str = "", width: int = 8) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).description(about).datasource(SOURCE).unit(unit).span(width).height(8)
    for number, (legend, query) in enumerate(queries.items()):
        panel.with_target(target(legend, query, number).range())
    panel.legend(common.VizLegendOptions().show_legend(True).placement(styles.LegendPlacement.BOTTOM))
    panel.tooltip(common.VizTooltipOptions().mode(styles.TooltipDisplayMode.MULTI))
    return panel.axis_soft_min(0).show_points(styles.VisibilityMode.NEVER)


def event_rates() -> list[Panel]:
    live, lost = "fles_live_seconds_total", "fles_lost_seconds_total"
    return [
        figure("Run", "fles_run_state == 1", legend="{{state}}").span(3),
        figure("Number", "fles_run_number", "none").span(3),
        figure("Collisions", "fles_events_total"),
        figure("Selected", "fles_events_selected_total"),
        figure("Slices done", 'fles_slices_total{outcome="done"}').span(3),
        figure("Slices lost", 'sum(fles_slices_total{outcome!="done"})').span(3),
        figure("Live time", f"{live} / ({live} + {lost})", "percentunit"),
        plot(
            "Collision rate",
            {"all": rate("fles_events_total"), "selected": rate("fles_events_selected_total")},
            "hertz",
        ),
        plot("Track rate", {"tracks": rate("fles_tracks_total")}, "hertz"),
        plot("Hit rate", {"hits": rate("fles_hits_total")}, "hertz"),
        plot(
            "Accepted by trigger line", {"{{line}}": rate("fles_line_accepted_total")}, "hertz", "After prescales.", 12
        ),
        plot("Data sent", {"{{role}}s": f"sum by (role) ({rate('fles_daemon_sent_bytes_total')})"}, "Bps", width=12),
        plot("Slices by outcome", {"{{outcome}} {{reason}}": rate("fles_slices_total")}, "hertz"),
        plot(
            "Live time of late",
            {
                "time": f"{rate(live)} / ({rate(live)} + {rate(lost)})",
                "data": f"{rate('fles_live_rows_total')} / {rate('fles_offered_rows_total')}",
            },
            "percentunit",
            "The shares of the beam time, and of the offered data, that arrived whole and were searched in full.",
        ),
        plot("Time lost", {"{{reason}}": rate("fles_reason_lost_seconds_total")}, "percentunit"),
        plot("Losses of the input", {"{{reason}}": rate("fles_input_losses_total")}, "hertz"),
        plot("Silence of the input", {"source {{id}}": "fles_input_silent_seconds"}, "s"),
        plot(
            "Latency",
            {
                "median": quantile(0.5, "fles_slice_latency_seconds"),
                "99%": quantile(0.99, "fles_slice_latency_seconds"),
            },
            "s",
            "From a slice's cut to its commit.",
        ),
    ]


def workers() -> list[Panel]:
    daemon = "{{role}} {{id}}"
    return [
        figure("Workers", f"fles_daemons{WORKERS}"),
        figure("Threads", "sum(fles_worker_threads)"),
        figure("Workers died", f"fles_daemons_lost_total{WORKERS}"),
        figure("Slices retried", "fles_slices_retried_total"),
        figure("Slices open", "fles_slices_open"),
        figure("Longest silence", "max(fles_daemon_heartbeat_age_seconds)", "s"),
        plot(
            "Load",
            {daemon: rate(f"fles_daemon_busy_seconds_total{WORKERS}")},
            "percentunit",
            "Busy time over wall time. Tracking and selection overlap, and both count.",
        ),
        plot("Tracks by worker", {daemon: rate(f"fles_daemon_tracks_total{WORKERS}")}, "hertz"),
        plot("Workers by back end", {"{{description}}": "count by (description) (fles_worker_threads)"}, "short"),
        plot("Slots in use", {daemon: "fles_daemon_credit_used_slots / fles_daemon_credit_slots"}, "percentunit"),
        plot("Memory credit in use", {daemon: "fles_daemon_credit_used_bytes"}, "decbytes"),
        plot("Time since the last heartbeat", {daemon: "fles_daemon_heartbeat_age_seconds"}, "s"),
        plot("Queues", {"{{queue}}": "fles_queue_slices"}, "short", "Open slices, by what they wait for."),
        plot("Backlog", {"hits": "fles_backlog_hits"}, "short", "The most that a source holds beyond the last cut."),
        plot("Stage times", {"{{stage}}": quantile(0.5, "fles_stage_seconds", "le, stage")}, "s", "A slice's median."),
        plot("Free disk space", {"store {{id}}": "fles_store_disk_free_bytes"}, "decbytes", width=24),
    ]


def data_quality() -> list[Panel]:
    per_collision = f"/ on (instance) group_left {rate('fles_events_total')}"
    station = "station {{station}}"
    offset = "From the centre of the target."
    return [
        plot("Hits by station", {station: rate("fles_station_hits_total")}, "hertz", width=12),
        plot("Hits a collision", {station: f"{rate('fles_station_hits_total')} {per_collision}"}, "short", width=12),
        plot("Tracks a collision", mean("fles_event_tracks") | spread("fles_event_tracks"), "short"),
        plot("Track χ²/ndf", mean("fles_track_chi2_per_ndf") | spread("fles_track_chi2_per_ndf"), "none"),
        plot(
            "Too crowded",
            {"windows": rate("fles_windows_flagged_total"), "events": rate("fles_events_flagged_total")},
            "hertz",
            "They met a budget, and are kept raw.",
        ),
        *(
            plot(f"Vertex {axis}", spread(f'fles_vertex_offset_meters{{axis="{axis}"}}'), "lengthm", offset)
            for axis in "xyz"
        ),
        plot(
            "Candidates a collision",
            {"{{channel}}": f"{rate('fles_channel_candidates_total')} {per_collision}"},
            "none",
            width=24,
        ),
    ]


def detector() -> list[Panel]:
    link, module = "{{link}}", "{{module}}, station {{station}}"
    named = "Of more than 64, only the worst faulty ones are named. The monitor's page has them all."
    return [
        figure("Links", "sum(fles_links)"),
        figure("Silent links", 'fles_links{state="silent"}'),
        figure("Failing links", 'fles_links{state="failing"}'),
        *(figure(f"{state.title()} modules", f'fles_modules{{state="{state}"}}') for state in ("dead", "hot", "low")),
        plot("Rates of all links", {"{{rank}}": "fles_links_bytes_per_second"}, "Bps"),
        plot("Errors of all links", {"errors": rate("fles_links_errors_total")}, "hertz"),
        plot("Data age of all links", {"{{rank}}": "fles_links_data_age_seconds"}, "s"),
        plot("Rate by link", {link: rate("fles_link_bytes_total")}, "Bps", named),
        plot("Errors by link", {link: rate("fles_link_errors_total")}, "hertz", named),
        plot("Data age by link", {link: "fles_link_data_age_seconds"}, "s", named),
        plot("Modules by state", {"{{state}}": "fles_modules"}, "short"),
        plot("Share of the digis by module", {module: "fles_module_digis_ratio"}, "percentunit", named),
        plot("Occupancy against the reference run", {module: "fles_module_occupancy_ratio"}, "none", named),
    ]


def text_of(title: str, name: str, panels: list[Panel]) -> str:
    farm = dashboard.QueryVariable("farm").label("Farm").datasource(SOURCE)
    farm.query("label_values(fles_run_seconds, instance)").refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED)
    board = dashboard.Dashboard(title).uid(f"fles-{name}").tags(["fles"]).with_variable(farm)
    board.refresh("5s").time("now-15m", "now").tooltip(model.DashboardCursorSync.CROSSHAIR)
    board.link(
        dashboard.DashboardLink("fles").type(model.DashboardLinkType.DASHBOARDS).tags(["fles"]).include_vars(True)
    )
    for number, panel in enumerate(panels, 1):
        board.with_panel(panel.id(number))
    return json.dumps(board.build(), cls=JSONEncoder, indent=1, ensure_ascii=False) + "\n"


def dashboards() -> dict[Path, str]:
    boards = {
        "Event rates": event_rates(),
        "Workers": workers(),
        "Data quality": data_quality(),
        "Detector": detector(),
    }
    names = {title: title.lower().replace(" ", "-") for title in boards}
    return {FOLDER / f"{name}.json": text_of(title, name, boards[title]) for title, name in names.items()}


if __name__ == "__main__":
    for path, text in dashboards().items():
        path.write_text(text, encoding="utf-8")
