# Prometheus rules to start from. They assume one job for each store. monitoring.md explains the metrics.
groups:
  - name: tarski
    rules:
      - alert: TarskiAttemptParked
        expr: sum by (job) (tarski_effects_reconcile_required) > 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} writes may or may not have happened"
          action: tarski reconcile inspect

      - alert: TarskiEffectsBlocked
        # Effects that wait for room in a queue go on by themselves.
        expr: sum by (job) (tarski_effects_blocked) > (sum by (job) (tarski_queue_saturated) or sum by (job) (tarski_effects_blocked) * 0)
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Effects are blocked, as by a missing credential or a change of rules
          action: tarski effects list --state blocked

      - alert: TarskiHeld
        expr: sum by (job) (tarski_holds) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: "{{ $value }} holds keep work from going out"
          action: tarski holds list

      - alert: TarskiRestorePending
        expr: max by (job) (tarski_restore_pending) == 1
        for: 15m
        labels: { severity: page }
        annotations:
          summary: The store was restored, and new work is blocked until an operator ends the restore

      - alert: TarskiEffectOpenTooLong
        expr: max by (job, queue) (tarski_oldest_open_effect_age_seconds) > 3600
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "An effect in {{ $labels.queue }} has been open for {{ $value | humanizeDuration }}"
          action: "tarski work-queue inspect {{ $labels.queue }}"

      - alert: TarskiTimersLate
        expr: max by (job) (tarski_timer_overdue_seconds) > 60
        for: 5m
        labels: { severity: ticket }
        annotations:
          summary: "Timers are {{ $value | humanizeDuration }} late"

      - alert: TarskiAttemptsGoingWrong
        expr: |
          sum by (job, queue) (rate(tarski_attempts_total{outcome=~"unknown|not_taken"}[5m]))
            / sum by (job, queue) (rate(tarski_attempts_total[5m])) > 0.2
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value | humanizePercentage }} of attempts in {{ $labels.queue }} get no clear answer"

      - alert: TarskiQueuePaused
        expr: max by (job, queue) (tarski_queue_paused) == 1
        for: 2h
        labels: { severity: ticket }
        annotations:
          summary: "{{ $labels.queue }} is still paused"
          action: "tarski work-queue resume {{ $labels.queue }}"

      - alert: TarskiObservationsQuarantined
        expr: sum by (job) (tarski_observations_quarantined) > 0
        for: 15m
        labels: { severity: ticket }
        annotations:
          summary: "{{ $value }} observations could not be mapped"
          action: tarski holds list

      - alert: TarskiCommitsFailing
        expr: rate(tarski_commit_failures_total[5m]) > 0 or tarski_ready == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot write to its store"

      - alert: TarskiLineageUnreadable
        expr: tarski_lineages_unreadable > 0
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot load {{ $value }} lineages; its log names them"

      - alert: TarskiDown
        expr: up{job="tarski"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped"
