name: a default that is in the way returns before a source is doubted
base: match.yaml
model: |
  defaults: {Rain: {held: absent, reversed: present}}
  sources: {"*": {reliability: 1}}
steps:
  - send: {variable: Rain, state: present}
    expect: [{type: revised-default, trigger: impossible, changes: [{to: reversed}], before: 0, after: 1}, {}]
  - send: {variable: Rain, state: absent}
    expect: [{type: revised-default, trigger: reinstated}, {revised: [], probabilities: {Rain: {absent: 1}}}]
---
name: of two assumptions, the one whose failure is likelier gives way
model: |
  variables:
    A: {states: [up, down], table: [0.99, 0.01]}
    B: {states: [up, down], table: [0.7, 0.3]}
    Link: {states: [up, down], parents: [A, B], table: {up: {up: [1, 0], down: [0, 1]}, down: {"*": [0, 1]}}}
  defaults: {A: up, B: up}
steps:
  - send: {variable: Link, state: down}
    expect:
      - type: revised-default
        changes: [{variable: B}]
        after: 0.3
        alternatives: [{changes: [{variable: A}], value: 0.01, passes: true}]
      - {}
---
name: five assumptions give way together, and the sixth is spared
model: |
  variables:
    A: &part {states: [up, down], table: [0.5, 0.5]}
    B: *part
    C: *part
    D: *part
    E: *part
    F: *part
    Dark:
      states: [yes, no]
      parents: [A, B, C, D, E]
      table:
        up: {"*": {"*": {"*": {"*": [0, 1]}}}}
        down:
          up: {"*": {"*": {"*": [0, 1]}}}
          down:
            up: {"*": {"*": [0, 1]}}
            down: {up: {"*": [0, 1]}, down: {up: [0, 1], down: [1, 0]}}
  defaults: {A: up, B: up, C: up, D: up, E: up, F: up}
steps:
  - send: {variable: Dark, state: yes}
    expect:
      - {type: revised-default, changes: [{variable: A}, {variable: B}, {variable: C}, {variable: D}, {variable: E}]}
      - probabilities: {F: {up: 1}}
---
name: a pair that cannot return together does not hold back a third
model: |
  variables:
    A: {states: [up, down], table: [0.5, 0.5]}
    B: {states: [up, down], table: [0.5, 0.5]}
    C: {states: [up, down], table: [0.5, 0.5]}
    Link: {states: [up, down], parents: [A, B], table: {up: {up: [1, 0], down: [0, 1]}, down: {"*": [0, 1]}}}
  defaults: {A: up, B: up, C: up}
steps:
  - {send: {variable: Link, state: down}, expect: [{type: revised-default, changes: [{variable: A}, {variable: B}]}, {}]}
  - {send: {variable: C, state: down}, expect: [{type: revised-default, changes: [{variable: C}]}, {}]}
  - send: {variable: C, retract: true}
    expect: [{type: revised-default, trigger: reinstated, changes: [{variable: C}]}, {revised: [{variable: A}, {variable: B}]}]
---
name: a revision for distance breaks no constraint
base: match.yaml
model: |
  defaults: {Rain: {held: [0.1, 0.9], reversed: [0.9, 0.1]}}
  constraints: [{variable: Transport, state: yes, at_least: 0.3}]
  policy: eager
steps:
  - {send: {variable: Electricity, state: no}, expect: [{readings: [{surprising: true}], revised: []}]}
---
name: a pinned default is not revised, and a released one is
base: match.yaml
model: |
  defaults: {Rain: absent}
steps:
  - send: {variable: Rain, level: held}
    expect: [{type: revised-default, trigger: override}, {revised: [{level: held, pinned: true}]}]
  - send: {source: gauge, variable: Rain, state: present}
    expect: [{type: revised-default, changes: [{source: gauge, to: discounted}]}, {probabilities: {Rain: {absent: 1}}}]
  - {send: {variable: Rain, level: sideways}, expect: [{type: rejected-report, reason: malformed}]}
  - {send: {variable: Game, level: held}, expect: [{type: rejected-report, reason: malformed}]}
  - send: {variable: Rain, level: auto}
    expect:
      - {type: revised-default, trigger: override}
      - {type: revised-default, trigger: distance, changes: [{source: null, to: retracted}]}
      - {cause: override, probabilities: {Rain: {present: 0.9091}}}
---
name: a bad reading is rejected alone, and contradictory ones together
base: match.yaml
model: |
  sources: {"*": {reliability: 1}}
steps:
  - send: {readings: {Rain: drizzle, Injury: yes}}
    expect: [{type: rejected-report, reason: unknown-state}, {readings: [{variable: Injury}]}]
  - send: {readings: {Game: no, Commentary: yes, Transport: no}}
    expect: [{type: rejected-report, reason: impossible}, {sequence: 2, readings: [{variable: Transport}]}]
  - {send: {readings: {Rain: [1]}}, expect: [{type: rejected-report, reason: malformed}]}
---
name: reports as people type them
base: pump.yaml
model: |2
    Valve: {states: [0, 1], table: [0.5, 0.5]}
    Open: {states: [True, False], table: [0.5, 0.5]}
steps:
  - {send: {pir: CASE, variable: leak, state: " Yes"}, expect: [{pir: case, readings: [{source: Leak}], probabilities: {Leak: {yes: 1}}}]}
  - {send: {Variable: Noise, Value: "85.5", confidence: null, unit: dB}, expect: [{probabilities: {Noise: {high: 1}}}]}
  - {send: {variable: Valve, value: 1.0}, expect: [{probabilities: {Valve: {"1": 1}}}]}
  - {send: {variable: Valve, state: 0, confidence: "0.75"}, expect: [{probabilities: {Valve: {"0": 0.75}}}]}
  - {send: {readings: {OPEN: false, Noise: Low}}, expect: [{probabilities: {Open: {"False": 1}, Noise: {low: 1}}}]}
  - {send: {variable: Leak, likelihood: {NO: "2"}, meta: {batch: [7]}}, expect: [{meta: {batch: [7]}, probabilities: {Leak: {no: 1}}}]}
---
name: an alert waits for its condition to last
base: pump.yaml
model: |
  alerts: [{name: fault, variable: Fault, state: yes, above: 0.55, for: 1m, labels: {severity: page}}]
steps:
  - {send: {time: "2026-01-01T10:00:00Z", variable: Noise, value: 80}, expect: [{firing: []}]}
  - {send: {time: "2026-01-01T10:00:50Z", variable: Noise, value: 10}, expect: [{firing: []}]}
  - {send: {time: "2026-01-01T10:00:55Z", variable: Noise, value: 80}, expect: [{firing: []}]}
  - send: {time: "2026-01-01T10:09:00Z", variable: Noise, value: 10}
    expect:
      - {cause: timer, report: null, time: "2026-01-01T10:01:55Z", firing: [fault]}
      - {type: alert, status: firing, cause: threshold, since: "2026-01-01T10:00:55Z", labels: {severity: page}}
      - {cause: report, firing: []}
      - {type: alert, status: resolved, cause: threshold}
---
name: a health alert names each channel that is silent or ignored
base: pump.yaml
model: |
  sources: {"mic-*": {ttl: 1m}}
  alerts: [{name: broken, health: "mic-*"}]
steps:
  - send: {time: "2026-01-01T10:00:00Z", source: mic-1, variable: Noise, value: 10}
  - send: {time: "2026-01-01T10:01:00Z", source: mic-2, variable: Noise, value: 10}
  - send: {time: "2026-01-01T10:01:30Z", source: mic-2, variable: Noise, level: ignored}
    expect:
      - {cause: expiry, time: "2026-01-01T10:01:00Z", readings: [{source: mic-1, predicted: null}], firing: [broken]}
      - {type: alert, status: firing, source: mic-1, cause: expiry}
      - {type: revised-default, trigger: override}
      - {firing: [broken]}
      - {type: alert, status: firing, source: mic-2, cause: override}
  - send: {time: "2026-01-01T10:00:20Z", source: mic-1, variable: Noise, value: 10}
    expect: [{type: rejected-report, reason: stale}]
  - send: {time: "2026-01-01T10:01:40Z", source: mic-1, variable: Noise, value: 10}
    expect: [{firing: [broken]}, {type: alert, status: resolved, source: mic-1, cause: threshold}]
---
name: a closed PIR resolves its alerts, forgets its reports and keeps its sequence
base: pump.yaml
model: |
  alerts: [{name: fault, variable: Fault, state: yes, above: 0.55}]
  close_after: 1h
steps:
  - {send: {time: "2026-01-01T10:00:00Z", variable: Noise, value: 80}, expect: [{}, {type: alert}]}
  - {send: {time: "2026-01-01T09:00:00Z", close: true}, expect: [{type: rejected-report, reason: stale}]}
  - send: {time: "2026-01-01T10:10:00Z", close: true}
    expect: [{cause: close, firing: [], probabilities: {Fault: {yes: 0.1}}}, {type: alert, status: resolved, cause: close}]
  - send: {time: "2026-01-01T15:00:00Z", variable: Leak, state: yes}
    expect: [{sequence: 5, probabilities: {Fault: {yes: 0.5}}}]
  - send: {time: "2026-01-01T20:00:00Z", variable: Noise, value: 80}
    expect:
      - {cause: close, report: null, time: "2026-01-01T16:00:00Z"}
      - {sequence: 7, probabilities: {Fault: {yes: 0.5714}}}
      - {type: alert, status: firing}
---
name: with publish, small moves add up until they are worth an update
base: pump.yaml
model: |
  watch: [Fault]
  publish: {change: 0.05, every: 1m}
steps:
  - {send: {time: "2026-01-01T10:00:00Z", variable: Leak, state: yes, confidence: 0.5}, expect: [{sequence: 1}]}
  - {send: {time: "2026-01-01T10:00:01Z", variable: Leak, state: yes, confidence: 0.6}, expect: []}
  - {send: {time: "2026-01-01T10:00:02Z", variable: Leak, state: yes, confidence: 0.7}, expect: [{sequence: 2}]}
  - {send: {time: "2026-01-01T10:01:01Z", variable: Leak, state: yes, confidence: 0.7}, expect: []}
  - {send: {time: "2026-01-01T10:01:02Z", variable: Leak, state: yes, confidence: 0.7}, expect: [{sequence: 3}]}
---
name: a certain level is not overturned merely by assuming its opposite
model: |
  variables:
    Pump: {states: [ok, bad], table: [0.85, 0.15]}
    Noise: {states: [loud, quiet], parents: [Pump], table: {ok: [0.25, 0.75], bad: [0.9, 0.1]}}
  defaults: {Pump: {held: ok, retracted: own, reversed: bad}}
steps:
  - {send: {variable: Noise, state: loud}, expect: [{readings: [{surprising: true}], revised: []}]}
---
name: a default does not climb back by a level that it was too sound to stop at
model: |
  variables:
    Pump: {states: [ok, bad], table: [0.85, 0.15]}
    Noise: {states: [loud, quiet], parents: [Pump], table: {ok: [0.25, 0.75], bad: [0.9, 0.1]}}
  defaults: {Pump: {held: ok, retracted: own, reversed: [0.1, 0.9]}}
steps:
  - {send: {variable: Noise, state: loud}, expect: [{type: revised-default, changes: [{to: reversed}]}, {}]}
  - {send: {variable: Noise, state: loud}, expect: [{revised: [{level: reversed}]}]}
  - {send: {variable: Noise, retract: true}, expect: [{type: revised-default, changes: [{to: held}]}, {}]}
---
name: defaults that can return only together do
model: |
  variables: {Pump: {states: [on, off]}, Valve: {states: [open, shut]}}
  rules: [{if: {Pump: on}, then: {Valve: open}}, {if: {Pump: off}, then: {Valve: shut}}]
  defaults: {Pump: {held: on, reversed: off}, Valve: {held: open, reversed: shut}}
steps:
  - {send: {variable: Pump, state: off}, expect: [{type: revised-default, changes: [{variable: Pump}, {variable: Valve}]}, {}]}
  - {send: {variable: Pump, retract: true}, expect: [{type: revised-default, trigger: reinstated}, {revised: []}]}
---
name: a conflict elsewhere in a bundle gets no source doubted
model: |
  variables: {p: {states: [yes, no]}, q: {states: [yes, no]}}
  defaults: {p: {held: yes, reversed: no}, q: yes}
steps:
  - {send: {variable: p, state: no}, expect: [{type: revised-default}, {}]}
  - send: {readings: {p: yes, q: no}}
    expect: [{type: revised-default, trigger: reinstated}, {type: revised-default}, {revised: [{variable: q, source: null}]}]
---
name: a late report does not reopen a closed PIR, and a new one is always published
base: pump.yaml
model: |
  publish: {change: 0.5}
steps:
  - send: {time: "2026-01-01T10:00:00Z", variable: Leak, state: yes}
  - send: {time: "2026-01-01T10:10:00Z", close: true}
  - {send: {time: "2026-01-01T10:00:00Z", variable: Leak, state: yes}, expect: [{type: rejected-report, reason: stale}]}
  - {send: {time: "2026-01-01T10:20:00Z", variable: Leak, state: no}, expect: [{sequence: 3, cause: report}]}
