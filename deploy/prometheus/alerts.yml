# promtool test rules alerts_test.yml
groups:
  - name: fles
    rules:
      # For ten minutes after a death, and for as long as the farm is short of workers after one.
      - alert: FlesWorkerDown
        expr: >
          increase(fles_daemons_lost_total{role="worker"}[10m]) > 0
          or (fles_daemons_lost_total{role="worker"} > 0 and fles_daemons < fles_daemons_configured
              unless on (instance) fles_run_state{state=~"done|failed"} == 1)
        labels: {severity: warning}
        annotations:
          summary: A worker has died. Its slices go to the others; the scheduler's log names it.

      - alert: FlesSourceMissing
        expr: >
          fles_daemons{role="source"} < fles_daemons_configured
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: A source is missing, and with it a part of the detector.

      - alert: FlesSlicesIncomplete
        expr: increase(fles_slices_incomplete_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Slices go without a source that is dead or late.

      - alert: FlesDaemonMissing
        expr: >
          fles_daemons{role=~"builder|store"} < fles_daemons_configured
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: A {{ $labels.role }} is missing.

      # What an operator has asked for is no news.
      - alert: FlesSlicesDropped
        expr: increase(fles_slices_total{outcome="dropped", reason!~"paused|stopped"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Slices are dropped ({{ $labels.reason }}), so beam time is lost.

      - alert: FlesInputLost
        expr: >
          increase(fles_reason_lost_seconds_total{reason=~"(timeslices|components|microslices|digis|input)_.*"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: Data do not arrive whole ({{ $labels.reason }}), so beam time is lost.

      - alert: FlesOverBudget
        expr: increase(fles_reason_lost_seconds_total{reason=~".*_over_budget"}[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Data are too crowded to be searched in full ({{ $labels.reason }}), so beam time is lost.

      - alert: FlesInputSilent
        expr: >
          fles_input_silent_seconds > 30
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: The input of source {{ $labels.id }} has gone silent.

      - alert: FlesSlicesFailed
        expr: increase(fles_slices_total{outcome="failed"}[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A slice has failed at every try ({{ $labels.reason }}). Its raw hits are stored.

      - alert: FlesStationSilent
        expr: >
          rate(fles_station_hits_total[1m]) == 0 and fles_station_masked == 0
          and on (instance) rate(fles_hits_total[1m]) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Station {{ $labels.station }} has no hits, while others have.

      # If all links are silent, so is the beam or the input.
      - alert: FlesLinkSilent
        expr: >
          fles_link_silent == 1 and on (instance) fles_links{state!="silent"} > 0
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: Link {{ $labels.link }} sends no data, while others do.

      - alert: FlesLinkErrors
        expr: >
          fles_link_failing == 1 and fles_link_silent == 0
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        labels: {severity: warning}
        annotations:
          summary: Data of link {{ $labels.link }} are missing or damaged.

      - alert: FlesModuleFault
        expr: >
          fles_module_fault == 1
          unless on (instance) fles_run_state{state=~"idle|waiting|done|failed"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: Module {{ $labels.module }} of station {{ $labels.station }} is {{ $labels.state }}, against the reference run.

      - alert: FlesReferenceMismatch
        expr: fles_reference_fits == 0
        labels: {severity: warning}
        annotations:
          summary: The reference run is of a setup with other modules, so no module is judged.

      - alert: FlesDiskLow
        expr: fles_store_disk_low == 1
        labels: {severity: critical}
        annotations:
          summary: The disk of store {{ $labels.id }} is running out. Move closed files away before it fails the run.

      # Digis that are read wrongly still make short tracks by chance, so only long ones count for them.
      - alert: FlesHitsWithoutTracks
        expr: >
          increase(fles_collision_hits_total[2m]) >= 20000
          and (increase(fles_collision_hits_total[2m]) > 300 * increase(fles_tracks_total[2m])
               or increase(fles_collision_hits_total[2m]) > 300 * increase(fles_long_tracks_total[2m])
               and increase(fles_digis_total[2m]) > 0)
        labels: {severity: critical}
        annotations:
          summary: Collisions leave hits but almost no tracks. Check the sensors' places and axes, the mapping and the field.

      # The backlog rises and falls with every slice, so its troughs are compared with its earlier peaks.
      - alert: FlesBacklogGrowing
        expr: >
          min_over_time(fles_backlog_hits[1m]) > 1.2 * max_over_time(fles_backlog_hits[1m] offset 3m)
          and fles_backlog_hits > 1e6
          and on (instance) fles_run_state{state="running"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The sources take in more than the farm works off. Add workers, or slices will be dropped.

      - alert: FlesSchedulerSilent
        expr: >
          fles_scheduler_heartbeat_age_seconds > 10
          unless on (instance) fles_run_state{state=~"waiting|done|failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: The scheduler is silent, so no slice is handed out and all figures stand still.

      # A service may be idle again before its failed state has been scraped.
      - alert: FlesRunFailed
        expr: max_over_time(fles_run_state{state="failed"}[15m]) == 1 or on (instance) fles_run_failed == 1
        labels: {severity: critical}
        annotations:
          summary: The run has failed. The scheduler's last words say why.

      # A monitor ends with its run, which is no fault.
      - alert: FlesMonitorDown
        expr: >
          up{job="fles"} == 0
          and on (instance) sum by (instance) (last_over_time(fles_run_state{state=~"done|failed"}[1h])) == 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The monitor has gone in mid-run. The farm runs on, but no other alert can fire.
