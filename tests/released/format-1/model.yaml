# The parts share no variable, so each PIR in scenario.py depends only on the part that it reports on.
name: plant
variables:
  Fault: {states: [yes, no], table: [0.1, 0.9]}
  Leak: {states: [yes, no], parents: [Fault], table: {yes: [0.9, 0.1], no: [0.05, 0.95]}}

  Feed: {states: [single, dual], table: [0.5, 0.5]}
  Supply: {states: [ok, low], parents: [Feed], table: {single: [0.9, 0.1], dual: [0.95, 0.05]}}

  Weather: {states: [dry, wet], table: [0.5, 0.5]}
  Drain: {states: [running, still], parents: [Weather], table: {dry: [0.02, 0.98], wet: [0.9, 0.1]}}

  Fire: {states: [yes, no], table: [0.5, 0.5]}
  Smoke: &detector {states: [yes, no], parents: [Fire], table: {yes: [0.95, 0.05], no: [0.05, 0.95]}}
  Heat: *detector
  Flame: *detector

  Pressure: {states: [normal, high], bins: [1000], table: [0.9, 0.1]}

  Door: {states: [open, shut]}
defaults:
  Feed: {held: single, reversed: dual}
  Weather: {held: [0.9, 0.1], reversed: [0.1, 0.9]}
constraints:
  - {variable: Supply, state: ok, at_least: 0.85}
sources:
  sensor-stuck: {health: {stuck_after: 8}}
  sensor-frozen: {health: {stuck_after: 50, frozen_after: 6, jitter: 5}}
  sensor-auto: {health: {stuck_after: auto}}
  sensor-noisy: {health: {jitter: 1}}
  "sensor-level*": {health: {jump: 10, window: 2}}
  sensor-vote: {health: {outvoted_after: 8}}
  sensor-brief: {ttl: 5m}
alerts:
  - {name: fault, variable: Fault, state: yes, above: 0.6, clear_below: 0.3, for: 2m, labels: {severity: page}}
  - {name: broken, health: "sensor-*"}
watch: [Fault]
publish: {change: 0.05, every: 30m}
close_after: 1d
