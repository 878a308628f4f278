# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 30s

tests:
  - name: a worker dies and is not replaced
    interval: 30s
    input_series:
      - {series: 'fles_daemons{role="worker"}', values: 2x3 1x36}
      - {series: 'fles_daemons_configured{role="worker"}', values: 2x40}
      - {series: 'fles_daemons_lost_total{role="worker"}', values: 0x3 1x36}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesWorkerDown}
      - eval_time: 2m
        alertname: FlesWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, role: worker}
            exp_annotations:
              summary: A worker has died. Its slices go to the others; the scheduler's log names it.
      - eval_time: 19m
        alertname: FlesWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, role: worker}
            exp_annotations:
              summary: A worker has died. Its slices go to the others; the scheduler's log names it.

  - name: the digis are read wrongly from the fifth minute on, and the beam stops after ten
    interval: 30s
    input_series:
      - {series: fles_digis_total, values: 0+400000x30}
      - {series: fles_collision_hits_total, values: 0+100000x20 2000000x9}
      - {series: fles_tracks_total, values: 0+7000x20 140000x9}
      - {series: fles_long_tracks_total, values: 0+6000x10 60100+100x9 61000x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: FlesHitsWithoutTracks}
      - eval_time: 8m
        alertname: FlesHitsWithoutTracks
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Collisions leave hits but almost no tracks. Check the sensors' places and axes, the mapping and the field.
      - {eval_time: 14m, alertname: FlesHitsWithoutTracks}

  - name: timeslices go missing and windows are crowded from the fifth minute on, and the input ends after ten
    interval: 30s
    input_series:
      - {series: 'fles_reason_lost_seconds_total{reason="timeslices_missing"}', values: 0x10 1+1x9 10x20}
      - {series: 'fles_reason_lost_seconds_total{reason="window_over_budget"}', values: 0x10 1+1x9 10x20}
      - {series: 'fles_reason_lost_seconds_total{reason="paused"}', values: 0+1x40}
      - {series: 'fles_input_silent_seconds{id="0"}', values: 0x20 30+30x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: FlesInputLost}
      - {eval_time: 4m, alertname: FlesOverBudget}
      - {eval_time: 9m, alertname: FlesInputSilent}
      - eval_time: 7m
        alertname: FlesInputLost
        exp_alerts:
          - exp_labels: {severity: critical, reason: timeslices_missing}
            exp_annotations:
              summary: Data do not arrive whole (timeslices_missing), so beam time is lost.
      - eval_time: 7m
        alertname: FlesOverBudget
        exp_alerts:
          - exp_labels: {severity: warning, reason: window_over_budget}
            exp_annotations:
              summary: Data are too crowded to be searched in full (window_over_budget), so beam time is lost.
      - eval_time: 12m
        alertname: FlesInputSilent
        exp_alerts:
          - exp_labels: {severity: critical, id: "0"}
            exp_annotations:
              summary: The input of source 0 has gone silent.

  - name: a worker dies and is replaced
    interval: 30s
    input_series:
      - {series: 'fles_daemons{role="worker"}', values: 2x40}
      - {series: 'fles_daemons_configured{role="worker"}', values: 2x40}
      - {series: 'fles_daemons_lost_total{role="worker"}', values: 0x3 1x36}
    alert_rule_test:
      - eval_time: 3m
        alertname: FlesWorkerDown
        exp_alerts:
          - exp_labels: {severity: warning, role: worker}
            exp_annotations:
              summary: A worker has died. Its slices go to the others; the scheduler's log names it.
      - {eval_time: 15m, alertname: FlesWorkerDown}

  - name: a worker is drained
    interval: 30s
    input_series:
      - {series: 'fles_daemons{role="worker"}', values: 2x3 1x36}
      - {series: 'fles_daemons_configured{role="worker"}', values: 2x40}
      - {series: 'fles_daemons_lost_total{role="worker"}', values: 0x40}
    alert_rule_test:
      - {eval_time: 5m, alertname: FlesWorkerDown}

  - name: a source and a store join late, and then go
    interval: 30s
    input_series:
      - {series: 'fles_daemons{role="source"}', values: 1x3 2x3 1x9}
      - {series: 'fles_daemons_configured{role="source"}', values: 2x40}
      - {series: 'fles_daemons{role="store"}', values: 1x3 2x3 1x9}
      - {series: 'fles_daemons_configured{role="store"}', values: 2x40}
      - {series: 'fles_run_state{state="waiting"}', values: 1x3 0x20}
      - {series: 'fles_slices_incomplete_total', values: 0x8 1+1x9}
    alert_rule_test:
      - {eval_time: 1m30s, alertname: FlesSourceMissing}
      - {eval_time: 4m, alertname: FlesSourceMissing}
      - {eval_time: 4m, alertname: FlesSlicesIncomplete}
      - eval_time: 5m
        alertname: FlesSourceMissing
        exp_alerts:
          - exp_labels: {severity: critical, role: source}
            exp_annotations:
              summary: A source is missing, and with it a part of the detector.
      - eval_time: 5m
        alertname: FlesDaemonMissing
        exp_alerts:
          - exp_labels: {severity: critical, role: store}
            exp_annotations:
              summary: A store is missing.
      - eval_time: 5m
        alertname: FlesSlicesIncomplete
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Slices go without a source that is dead or late.

  - name: slices are lost, some of them in a pause
    interval: 30s
    input_series:
      - {series: 'fles_slices_total{outcome="done"}', values: 0+9x30}
      - {series: 'fles_slices_total{outcome="dropped", reason="paused"}', values: 0+9x30}
      - {series: 'fles_slices_total{outcome="dropped", reason="overload"}', values: 0x3 4x26}
      - {series: 'fles_slices_total{outcome="failed", reason="worker_died"}', values: 0x3 1x26}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesSlicesDropped}
      - {eval_time: 1m, alertname: FlesSlicesFailed}
      - eval_time: 3m
        alertname: FlesSlicesDropped
        exp_alerts:
          - exp_labels: {severity: warning, outcome: dropped, reason: overload}
            exp_annotations:
              summary: Slices are dropped (overload), so beam time is lost.
      - eval_time: 3m
        alertname: FlesSlicesFailed
        exp_alerts:
          - exp_labels: {severity: critical, outcome: failed, reason: worker_died}
            exp_annotations:
              summary: A slice has failed at every try (worker_died). Its raw hits are stored.
      - {eval_time: 9m, alertname: FlesSlicesDropped}

  - name: station 1 dies, station 2 is masked, and then the beam stops
    interval: 30s
    input_series:
      - {series: 'fles_hits_total', values: 0+200x12 2400x12}
      - {series: 'fles_station_hits_total{station="0"}', values: 0+100x12 1200x12}
      - {series: 'fles_station_hits_total{station="1"}', values: 0+100x4 400x20}
      - {series: 'fles_station_hits_total{station="2"}', values: 0x24}
      - {series: 'fles_station_masked{station="0"}', values: 0x24}
      - {series: 'fles_station_masked{station="1"}', values: 0x24}
      - {series: 'fles_station_masked{station="2"}', values: 1x24}
    alert_rule_test:
      - {eval_time: 2m, alertname: FlesStationSilent}
      - eval_time: 5m
        alertname: FlesStationSilent
        exp_alerts:
          - exp_labels: {severity: critical, station: "1"}
            exp_annotations:
              summary: Station 1 has no hits, while others have.
      - {eval_time: 10m, alertname: FlesStationSilent}

  - name: the backlog swings, then grows, also in a pause
    interval: 30s
    input_series:
      - {series: 'fles_backlog_hits', values: 2e6 6e6 2e6 6e6 2e6 6e6 2e6 6e6 2e6 6e6 2e6 6e6 7000000+2000000x20}
      - {series: 'fles_run_state{state="running"}', values: 1x24 0x8}
    alert_rule_test:
      - {eval_time: 5m30s, alertname: FlesBacklogGrowing}
      - eval_time: 10m
        alertname: FlesBacklogGrowing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: The sources take in more than the farm works off. Add workers, or slices will be dropped.
      - {eval_time: 14m, alertname: FlesBacklogGrowing}

  - name: the scheduler falls silent, and the run fails
    interval: 30s
    input_series:
      - {series: 'fles_scheduler_heartbeat_age_seconds', values: 0x2 30+30x9}
      - {series: 'fles_run_state{state="failed"}', values: 0x7 1 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesSchedulerSilent}
      - eval_time: 2m
        alertname: FlesSchedulerSilent
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: The scheduler is silent, so no slice is handed out and all figures stand still.
      - {eval_time: 2m, alertname: FlesRunFailed}
      - {eval_time: 4m, alertname: FlesSchedulerSilent}
      - eval_time: 9m
        alertname: FlesRunFailed
        exp_alerts:
          - exp_labels: {severity: critical, state: failed}
            exp_annotations:
              summary: The run has failed. The scheduler's last words say why.

  - name: one monitor ends with its run, and one before
    interval: 30s
    input_series:
      - {series: 'up{job="fles", instance="ended"}', values: 1x3 0x9}
      - {series: 'fles_run_state{instance="ended", state="done"}', values: 0x2 1 stale}
      - {series: 'up{job="fles", instance="killed"}', values: 1x3 0x9}
      - {series: 'fles_run_state{instance="killed", state="done"}', values: 0x3 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesMonitorDown}
      - eval_time: 4m
        alertname: FlesMonitorDown
        exp_alerts:
          - exp_labels: {severity: warning, job: fles, instance: killed}
            exp_annotations:
              summary: The monitor has gone in mid-run. The farm runs on, but no other alert can fire.

  - name: one link falls silent and one has errors, then the beam stops, and then the run
    interval: 30s
    input_series:
      - {series: 'fles_link_silent{link="0x1000"}', values: 0x3 1x26}
      - {series: 'fles_link_failing{link="0x1000"}', values: 0x3 1x26}
      - {series: 'fles_link_silent{link="0x1001"}', values: 0x9 1x9 0x10}
      - {series: 'fles_link_failing{link="0x1001"}', values: 0x3 1x26}
      - {series: 'fles_links{state="failing"}', values: 0x3 1x5 0x9 1x10}
      - {series: 'fles_links{state="silent"}', values: 0x3 1x5 2x9 1x10}
      - {series: 'fles_run_state{state="idle"}', values: 0x19 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesLinkSilent}
      - {eval_time: 1m, alertname: FlesLinkErrors}
      - eval_time: 4m
        alertname: FlesLinkSilent
        exp_alerts:
          - exp_labels: {severity: critical, link: "0x1000"}
            exp_annotations: {summary: "Link 0x1000 sends no data, while others do."}
      - eval_time: 4m
        alertname: FlesLinkErrors
        exp_alerts:
          - exp_labels: {severity: warning, link: "0x1001"}
            exp_annotations: {summary: Data of link 0x1001 are missing or damaged.}
      - {eval_time: 8m, alertname: FlesLinkSilent}
      - {eval_time: 14m, alertname: FlesLinkSilent}
      - {eval_time: 14m, alertname: FlesLinkErrors}

  - name: a module is hot for a moment and one dies, and the next run has other modules and fills a disk
    interval: 30s
    input_series:
      - {series: 'fles_module_fault{module="0x10000002", station="0", state="hot"}', values: _ _ 1 stale}
      - {series: 'fles_module_fault{module="0x10000402", station="0", state="dead"}', values: _x4 1x15}
      - {series: 'fles_run_state{state="idle"}', values: 0x9 1x10}
      - {series: fles_reference_fits, values: 1x19 0x10}
      - {series: 'fles_store_disk_low{id="1"}', values: 0x19 1x10}
    alert_rule_test:
      - {eval_time: 1m, alertname: FlesModuleFault}
      - eval_time: 4m
        alertname: FlesModuleFault
        exp_alerts:
          - exp_labels: {severity: warning, module: "0x10000402", station: "0", state: dead}
            exp_annotations: {summary: "Module 0x10000402 of station 0 is dead, against the reference run."}
      - {eval_time: 8m, alertname: FlesModuleFault}
      - {eval_time: 8m, alertname: FlesReferenceMismatch}
      - {eval_time: 8m, alertname: FlesDiskLow}
      - eval_time: 12m
        alertname: FlesReferenceMismatch
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The reference run is of a setup with other modules, so no module is judged."}
      - eval_time: 12m
        alertname: FlesDiskLow
        exp_alerts:
          - exp_labels: {severity: critical, id: "1"}
            exp_annotations:
              summary: The disk of store 1 is running out. Move closed files away before it fails the run.

  - name: a service is idle without its sources, and has a run that fails between two scrapes
    interval: 30s
    input_series:
      - {series: 'fles_run_state{state="idle"}', values: 1x20}
      - {series: 'fles_run_state{state="failed"}', values: 0x20}
      - {series: fles_run_failed, values: 0x9 1x10}
      - {series: 'fles_daemons{role="source"}', values: 0x20}
      - {series: 'fles_daemons_configured{role="source"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: FlesSourceMissing}
      - {eval_time: 4m, alertname: FlesRunFailed}
      - eval_time: 6m
        alertname: FlesRunFailed
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: The run has failed. The scheduler's last words say why.}
